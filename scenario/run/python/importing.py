"""A Python procedure's own modules, loaded afresh for each case.

They do not go through `sys.path`, so two packages may each have a `helpers.py`, no state passes
from one case to the next, and what runs is exactly what was hashed.
"""

import builtins
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from scenario.languages.python.imports import file_of, locate, module_in
from scenario.run.python.compiling import compiled
from scenario.steps.placeholders import Unusable
from scenario.suite.loading import Program
from scenario.suite.root import position_in


@contextmanager
def refusing_unhashed_modules(root: Path) -> Iterator[None]:
    """Raise Unusable if Python's own importer loads one of the suite's files in the block."""
    known, unhashed = set(sys.modules), []
    try:
        yield
    finally:
        for name in sys.modules.keys() - known:
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if spec and spec.has_location and _is_of_suite(name, Path(spec.origin), root):
                unhashed.append(Path(spec.origin).resolve())
                del sys.modules[name]  # so that the next procedure to import it is found out too
    if unhashed:
        raise _unhashed(min(unhashed), root)


def _is_of_suite(name: str, file: Path, root: Path) -> bool:
    """Whether a module is under the root, and not in a virtual environment that lies there."""
    if name.partition(".")[0] in ("scenario", *sys.stdlib_module_names):
        return False
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not installed and file.resolve().is_relative_to(root)


def _unhashed(file: Path, root: Path) -> Unusable:
    return Unusable(
        f"{position_in(root, file)} was imported in a way that the hash cannot follow; "
        "use an import statement, by its path from the root, and leave sys.path alone"
    )


class Importer:
    """Loads a program's modules. They share `builtins`, by which their code can be told."""

    def __init__(self, program: Program, names: Mapping[Path, str] = {}) -> None:
        """`names` are those that the modules have in the process that has started this one."""
        self.program, self._names = program, names
        self.builtins: dict[str, Any] = vars(builtins) | {"__import__": self._import}
        self.modules: dict[Path, ModuleType] = {}
        self.on_import: Callable[[str], None] = lambda name: None  # of a module that is not ours

    def close(self) -> None:
        while self.modules:
            _, module = self.modules.popitem()
            sys.modules.pop(module.__name__, None)

    def load(self, path: Path) -> ModuleType:
        if path not in self.modules:
            name = self._names.get(path) or f"{path.stem}_{id(self):x}_{len(self.modules)}"
            file = file_of(path)
            # Dataclasses and pickle look a class's module up in sys.modules.
            self.modules[path] = sys.modules[name] = module = ModuleType(name)
            vars(module).update(__file__=str(file), __builtins__=self.builtins)
            exec(self._code(file), vars(module))
        return self.modules[path]

    def _code(self, file: Path) -> CodeType:
        if file not in self.program.sources and file.exists():
            raise _unhashed(file, self.program.root)
        bytecode = self.program.bytecode if file == self.program.path else b""
        return compiled(self.program.sources.get(file, b""), file, bytecode)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        importer = Path((globals or {}).get("__file__", self.program.path))
        chain = locate(name, level, importer, self.program.root)
        if not chain:
            self.on_import(name)
            return builtins.__import__(name, globals, locals, fromlist, level)
        modules = [self.load(path) for path in chain]
        for parent, path, child in zip(modules, chain[1:], modules[1:], strict=False):
            setattr(parent, path.stem, child)
        for member in fromlist or ():
            if not hasattr(modules[-1], member) and (inner := module_in(chain[-1], member)):
                setattr(modules[-1], member, self.load(inner))
        return modules[-1] if fromlist else modules[0]
