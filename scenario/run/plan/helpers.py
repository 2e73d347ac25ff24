"""The modules under the root that a Python procedure imports."""

from collections.abc import Callable, Iterable
from pathlib import Path

from scenario.run.model import Import
from scenario.run.python.importing import file_of, locate, module_in


def helpers_of(
    path: Path, root: Path, imports_of: Callable[[Path], Iterable[Import]]
) -> list[Path]:
    """All that the file's imports lead to, sorted. `imports_of` is asked once about each."""
    found, waiting = {path}, [path]
    while waiting:
        importer = waiting.pop()
        for name, level, members in imports_of(importer):
            chain = locate(name, level, importer, root)
            inner = [module_in(chain[-1], member) for member in members] if chain else []
            for file in map(file_of, filter(None, (*chain, *inner))):
                if file not in found and file.exists():
                    found.add(file)
                    waiting.append(file)
    return sorted(found - {path})
