"""The modules under the root that a Python procedure imports."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.run.model import Import, Program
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


def is_current(program: Program) -> bool:
    """Whether its imports still lead to the same files, with the same contents."""
    helpers = helpers_of(program.path, program.root, lambda file: program.imports.get(file, ()))
    with suppress(Refusal):
        now = {file: read_bytes(file) for file in helpers}
        return now == {file: data for file, data in program.sources.items() if file != program.path}
    return False
