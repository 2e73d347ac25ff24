"""Pipes between two processes, and all that differs about them between POSIX and Windows."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from io import FileIO
from typing import Any

from scenario.bench.processes import close_in_children


def own_end(descriptor: int, mode: str) -> FileIO:
    """Open one end of a pipe that no child inherits, so that it closes when this process ends."""
    os.set_inheritable(descriptor, False)
    close_in_children(end := FileIO(descriptor, mode))
    return end


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def pass_on(descriptors: Sequence[int]) -> tuple[list[int], dict[str, Any]]:
        """Give the numbers by which a new process knows descriptors, and Popen's options."""
        handles = list(map(msvcrt.get_osfhandle, descriptors))
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        info = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return handles, {"startupinfo": info}

    def take_over(number: int) -> int:
        return msvcrt.open_osfhandle(number, 0)

    def is_readable(pipe: FileIO, seconds: float) -> bool:
        try:
            if _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0]:
                return True
        except BrokenPipeError:
            return True
        time.sleep(seconds)
        return False

else:
    import select

    def pass_on(descriptors: Sequence[int]) -> tuple[list[int], dict[str, Any]]:
        return list(descriptors), {"pass_fds": descriptors}

    def take_over(number: int) -> int:
        return number

    def is_readable(pipe: FileIO, seconds: float) -> bool:
        return bool(select.select([pipe], [], [], seconds)[0])
