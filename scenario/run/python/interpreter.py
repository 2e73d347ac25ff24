"""What a Python procedure shares with the whole process: streams, threads, folder and modules.

Benches run side by side on threads, so the first procedure to begin takes these over, and the last
one to end gives them back.
"""

import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from scenario.run.execute.masking import Masker


class Guest(NamedTuple):
    """A procedure under way."""

    masker: Masker
    modules: Mapping[Path, ModuleType]  # its own
    thread_raised: Callable[[BaseException], None]


class _Interpreter:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._guests: tuple[Guest, ...] = ()
        self._undo = ExitStack()
        self._known: set[str] = set()  # the modules that no procedure imported
        self._masking = False

    @contextmanager
    def hosting(self, guest: Guest, root: Path) -> Iterator[None]:
        with self._turn:
            if not self._guests:
                self._take_over(root)
            if guest.masker and not self._masking:
                self._mask_output()
            self._guests += (guest,)
        try:
            yield
        finally:
            with self._turn:
                try:
                    if len(self._guests) == 1:
                        self._undo.close()
                finally:
                    self._guests = tuple(other for other in self._guests if other is not guest)

    def strays(self, root: Path) -> dict[str, Path]:
        """The suite's files that Python's own importer has loaded for a procedure, by module."""
        found = {}
        for name in set(sys.modules) - self._known:
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if spec and spec.has_location and not _is_installed(name, Path(spec.origin)):
                found[name] = Path(spec.origin).resolve()
        return {name: file for name, file in found.items() if file.is_relative_to(root)}

    def _take_over(self, root: Path) -> None:
        self._known = set(sys.modules)
        self._undo.enter_context(chdir("."))
        self._undo.callback(setattr, sys, "path", sys.path.copy())
        self._undo.callback(self._forget_strays, root)
        self._undo.callback(setattr, threading, "excepthook", usual := threading.excepthook)
        threading.excepthook = lambda raised: self._tell_owner(raised) or usual(raised)

    def _forget_strays(self, root: Path) -> None:
        """So that the next procedure to import one is found out too."""
        for name in self.strays(root):
            del sys.modules[name]

    def _tell_owner(self, raised: threading.ExceptHookArgs) -> bool:
        spaces = {id(frame.f_globals) for frame, _ in traceback.walk_tb(raised.exc_traceback)}
        for guest in self._guests:
            own = (id(vars(module)) for module in list(guest.modules.values()))
            if isinstance(raised.exc_value, Exception) and not spaces.isdisjoint(own):
                guest.thread_raised(raised.exc_value)
                return True
        return False

    def _mask_output(self) -> None:
        from scenario.run.python.output import masked_output

        self._undo.enter_context(masked_output(self._masked))
        self._undo.callback(setattr, self, "_masking", False)
        self._masking = True

    def _masked(self, text: str) -> str:
        for guest in self._guests:
            text = guest.masker.text(text)
        return text


def _is_installed(name: str, file: Path) -> bool:
    """A virtual environment may lie under the root."""
    if name.partition(".")[0] in {"scenario", *sys.stdlib_module_names}:
        return True
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


INTERPRETER = _Interpreter()
