"""Which shell runs a script: `sh`, or the one that its `#!` line names."""

import re
from pathlib import PurePosixPath

from scenario.bench.shell.tree import Unreadable

SHELLS = ("sh", "bash", "dash", "ash", "ksh", "mksh")  # whose scripts we can read

_FIRST_LINE = re.compile(r"\s*#!(.*)")  # in Python, a script often begins with a line end


def shell_of(script: str) -> tuple[str, ...]:
    """Give the program that is to run a script, with its options. Raises Unreadable."""
    if not (line := _FIRST_LINE.match(script)):
        return ("sh",)
    words = [word for word in line[1].split() if word not in ("-S", "-", "--")]
    names = [PurePosixPath(word).name for word in words]
    if names[:1] == ["env"]:
        del words[0], names[0]
    if names[:1] == ["busybox"]:
        del names[0]
    if not (names and names[0] in SHELLS):
        raise Unreadable(
            f"a script's #! line must name one of {', '.join(SHELLS)}; "
            "call any other program from the script, as in python3 - <<'END'"
        )
    return tuple(words)
