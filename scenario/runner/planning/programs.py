"""A Python procedure's own modules: found when a run is planned, and loaded afresh for each case.

They do not go through `sys.path`, so two packages may each have a `helpers.py`, no state passes
from one case to the next, and what runs is exactly what was hashed.
"""

import ast
import builtins
import marshal
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, cast

from scenario.cases.placeholders import NAME, names_in
from scenario.files import read_bytes
from scenario.languages.python.syntax import parse, too_deep
from scenario.runner.model import Program, position

Import = tuple[str, int, tuple[str, ...]]  # the name, the level and the members

_QUOTED_NAME = re.compile(rf"""(?<=['"]){NAME}(?=['"])""")
_NAMED_PARAMETER = re.compile(
    rf"""\.params(\[|\.get\()['"]{NAME}['"][]),]|['"]{NAME}['"] (not )?in \w+\.params\b"""
)


class _Facts(NamedTuple):
    listing: str
    imports: list[Import]
    names: frozenset[str] | None
    bytecode: bytes


def read_program(
    path: Path, data: bytes, tree: ast.Module, root: Path
) -> tuple[Program, frozenset[str] | None]:
    """The program, and the names of the parameters that it could use; None for any."""
    sources, facts = {path: data}, {path: _facts(tree, path)}
    waiting = [path]
    while waiting:
        importer = waiting.pop()
        for name, level, members in facts[importer].imports:
            chain = _locate(name, level, importer, root)
            inner = [_module_in(chain[-1], member) for member in members] if chain else []
            for file in map(_file_of, filter(None, (*chain, *inner))):
                if file not in sources and file.exists():
                    sources[file] = read_bytes(file)
                    facts[file] = _facts_of_helper(sources[file], file)
                    waiting.append(file)
    files = [path, *sorted(facts.keys() - {path})]
    listing = "\n".join(f"# {position(root, f, 0)}\n{facts[f].listing}" for f in files)
    named = [fact.names for fact in facts.values()]
    names = None if None in named else frozenset().union(*filter(None, named))
    bytecode = {(file, sys.version): facts[file].bytecode for file in files}
    return Program(path, root, sources, listing, bytecode), names


@lru_cache(maxsize=64)
def _facts_of_helper(data: bytes, path: Path) -> _Facts:
    return _facts(parse(data, path), path)


def _facts(tree: ast.Module, path: Path) -> _Facts:
    try:
        listing = ast.unparse(tree)
    except RecursionError as error:
        raise too_deep(path) from error
    # The listing spells everything one way, and searching it is far quicker than walking the tree.
    names = frozenset((*_QUOTED_NAME.findall(listing), *names_in(listing)))
    any_name = ".params" in _NAMED_PARAMETER.sub("", listing)
    imports = list(_imports(tree.body))
    return _Facts(listing, imports, None if any_name else names, _bytecode(tree, path))


def _bytecode(tree: ast.Module, path: Path) -> bytes:
    """Empty if the compiler has anything to say, which it then does when the case runs."""
    try:
        with warnings.catch_warnings(action="error"):
            return marshal.dumps(_compiled(tree, path))
    except (SyntaxError, ValueError, RecursionError):
        return b""


def _imports(block: Sequence[ast.AST]) -> Iterator[Import]:
    for node in block:
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0, ()) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or "", node.level, tuple(alias.name for alias in node.names)
        elif not isinstance(node, ast.Expr):
            for inner in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imports(getattr(node, inner, ()))


def _locate(name: str, level: int, importer: Path, root: Path) -> list[Path]:
    """The folders and the file that an import goes through, or none if it is not the suite's."""
    parts = name.split(".") if name else []
    if level:
        chain = [folder for folder in importer.parents[level - 1 : level] if _under(folder, root)]
    else:
        chain = _top_level(parts.pop(0), importer, root)
    for part in parts:
        inner = _module_in(chain[-1], part) if chain else None
        chain = [*chain, inner] if inner else []
    return chain


def _top_level(name: str, importer: Path, root: Path) -> list[Path]:
    """The nearest module of that name, from the importer's folder up to the root."""
    if name in sys.stdlib_module_names or name == "scenario":
        return []
    for folder in importer.parents:
        found = _module_in(folder, name) if _under(folder, root) else None
        # As in Python, a folder with no __init__.py yields to an installed package.
        if found and found != importer and (_file_of(found).exists() or not find_spec(name)):
            return [found]
    return []


def _under(folder: Path, root: Path) -> bool:
    return folder.is_relative_to(root)


def _module_in(folder: Path, name: str) -> Path | None:
    if (file := folder / f"{name}.py").is_file():
        return file
    return folder / name if (folder / name).is_dir() else None


def _file_of(module: Path) -> Path:
    return module if module.suffix == ".py" else module / "__init__.py"


def _compiled(source: bytes | ast.Module, file: Path) -> CodeType:
    # Under `python -O` a procedure's asserts would vanish, and it would pass.
    return compile(source, file, "exec", dont_inherit=True, optimize=0)


@contextmanager
def loaded(program: Program, printer: Callable[..., None]) -> Iterator[ModuleType]:
    importer = _Importer(program, printer)
    try:
        yield importer.load(program.path)
    finally:
        for module in importer.modules.values():
            sys.modules.pop(module.__name__, None)


class _Importer:
    def __init__(self, program: Program, printer: Callable[..., None]) -> None:
        self._program = program
        self._builtins = vars(builtins) | {"__import__": self._import, "print": printer}
        self.modules: dict[Path, ModuleType] = {}

    def load(self, path: Path) -> ModuleType:
        if path not in self.modules:
            name, file = f"{path.stem}_{id(self):x}_{len(self.modules)}", _file_of(path)
            # Dataclasses and pickle look a class's module up in sys.modules.
            self.modules[path] = sys.modules[name] = module = ModuleType(name)
            vars(module).update(__file__=str(file), __builtins__=self._builtins)
            exec(self._code(file), vars(module))
        return self.modules[path]

    def _code(self, file: Path) -> CodeType:
        if bytecode := self._program.bytecode.get((file, sys.version)):
            return cast(CodeType, marshal.loads(bytecode))
        return _compiled(self._program.sources.get(file, b""), file)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        importer = Path((globals or {}).get("__file__", self._program.path))
        chain = _locate(name, level, importer, self._program.root)
        if not chain:
            return builtins.__import__(name, globals, locals, fromlist, level)
        modules = [self.load(path) for path in chain]
        for parent, path, child in zip(modules, chain[1:], modules[1:], strict=False):
            setattr(parent, path.stem, child)
        for member in fromlist or ():
            if not hasattr(modules[-1], member) and (inner := _module_in(chain[-1], member)):
                setattr(modules[-1], member, self.load(inner))
        return modules[-1] if fromlist else modules[0]
