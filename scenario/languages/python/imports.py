"""Finding the modules of the suite that a procedure imports, for `run`, `check` and `move`.

A module is given by its path: a `.py` file, or the folder of a package.
"""

import ast
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import exists, is_directory
from scenario.languages.interface import Need, Source
from scenario.languages.python.syntax import blocks, parse


class Import(NamedTuple):
    """One module that an import statement names."""

    name: str  # dotted, and empty in `from . import rig`
    level: int  # how many dots stand before it
    members: tuple[str, ...]  # the names after `import` in a `from` statement
    line: int


def imports_in(block: Iterable[ast.stmt]) -> Iterator[Import]:
    """Yield the imports of these statements and of all inside them."""
    for node in block:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield Import(alias.name, 0, (), node.lineno)
        elif isinstance(node, ast.ImportFrom):
            members = tuple(alias.name for alias in node.names)
            yield Import(node.module or "", node.level, members, node.lineno)
        for inner in blocks(node):
            yield from imports_in(inner)


def locate(name: str, level: int, importer: Path, root: Path) -> list[Path]:
    """List the modules that an import goes through, outermost first; none if not the suite's."""
    parts = name.split(".") if name else []
    if level:
        module = _package_above(level, importer, root)
    else:
        module = _top_level(parts.pop(0), importer, root)
    if module is None:
        return []
    chain = [module]
    for part in parts:
        module = module_in(chain[-1], part)
        if module is None:
            return []
        chain.append(module)
    return chain


def module_in(folder: Path, name: str) -> Path | None:
    """Find the module of that name in a folder. A file comes before a folder."""
    file = folder / f"{name}.py"
    if exists(file) and not is_directory(file):
        return file
    return folder / name if is_directory(folder / name) else None


def file_of(module: Path) -> Path:
    """Give the file with a module's code. That of a folder need not exist."""
    return module if module.suffix == ".py" else module / "__init__.py"


def helpers_of(
    path: Path, root: Path, imports_of: Callable[[Path], Iterable[Import]]
) -> list[Path]:
    """List all files that a file's imports lead to, sorted. `imports_of` is asked once for each."""
    found, waiting = {path}, [path]
    while waiting:
        importer = waiting.pop()
        for statement in imports_of(importer):
            for file in map(file_of, _modules_of(statement, importer, root)):
                if file not in found and exists(file):
                    found.add(file)
                    waiting.append(file)
    return sorted(found - {path})


def local_modules(source: Source) -> Iterator[Need]:
    """Yield the modules that a procedure finds by where it lies itself."""
    for statement in imports_in(parse(source.data, source.path).body):
        modules = _modules_of(statement, source.path, source.root)
        if statement.level:
            del modules[:1]  # the folder that the dots stand for
        if statement.name:
            del modules[1:]  # the others lie inside the first
        for module in modules:
            yield Need(f"module {module.stem}", module, statement.line)


def _modules_of(statement: Import, importer: Path, root: Path) -> list[Path]:
    """List the modules that an import goes through, and then its members that are modules."""
    chain = locate(statement.name, statement.level, importer, root)
    if not chain:
        return []
    members = (module_in(chain[-1], member) for member in statement.members)
    return [*chain, *filter(None, members)]


def _package_above(level: int, importer: Path, root: Path) -> Path | None:
    """Find the folder that the dots of a relative import stand for."""
    if level > len(importer.parents):
        return None
    folder = importer.parents[level - 1]
    return folder if folder.is_relative_to(root) else None


def _top_level(name: str, importer: Path, root: Path) -> Path | None:
    """Find the nearest module of that name, from the importer's folder up to the root."""
    if name in sys.stdlib_module_names or name == "scenario":
        return None
    for folder in importer.parents:
        if not folder.is_relative_to(root):
            break
        found = module_in(folder, name)
        # As in Python, a folder with no __init__.py yields to an installed package.
        if found and found != importer and (exists(file_of(found)) or not find_spec(name)):
            return found
    return None
