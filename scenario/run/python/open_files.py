"""Files that a procedure leaves open are written out, as at the end of a plain Python program.

Left alone, the garbage collector may close a file before the buffer that is in front of it.
"""

import atexit
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

_open: WeakValueDictionary[int, io.IOBase] = WeakValueDictionary()


@contextmanager
def written_at_the_end() -> Iterator[None]:
    """At the end, flush the files opened in the block, and close those that nothing holds."""
    gc.freeze()  # so that only the block's own objects are looked through
    try:
        yield
    finally:
        _note_new_files()
        _collect_garbage()
        gc.unfreeze()


def close_all() -> None:
    """Do what Python does as it exits. A worker's process skips that."""
    atexit._run_exitfuncs()
    if _still_open():
        _collect_garbage()
    files = _still_open()
    wrapped = {id(part) for file in files for part in _parts_of(file)}
    for file in sorted(files, key=lambda file: id(file) in wrapped):
        with suppress(Exception):
            file.close()
    with suppress(Exception):  # a library in C has buffers of its own
        import ctypes

        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def _note_new_files() -> None:
    young = gc.get_objects()
    buffered = io.BufferedIOBase | io.TextIOBase
    kinds = {kind for kind in set(map(type, young)) if issubclass(kind, buffered)}
    if not kinds:
        return
    for file in young:
        if type(file) in kinds:
            with suppress(Exception):
                if file.writable():  # a reader's lock may be held by a thread that waits for data
                    _open[id(file)] = file


def _collect_garbage() -> None:
    """Free what holds the files while they are held here, so that they close in the right order."""
    files = _still_open()
    for file in files:
        with suppress(Exception):
            file.flush()
    gc.collect()


def _still_open() -> list[io.IOBase]:
    files = []
    for file in _open.values():
        with suppress(Exception):  # a wrapper that was detached cannot even say
            if not file.closed:
                files.append(file)
    return files


def _parts_of(file: io.IOBase) -> list[object]:
    return [*gc.get_referents(file), *getattr(file, "__dict__", {}).values()]
