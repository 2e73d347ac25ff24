"""Regular expressions that are compiled when they are first used.

The readers have over a hundred, and most are for cases that a given file does not hold. Compiling
them all would take a tenth of the time of a check after one edit.
"""

import re
from typing import Any, AnyStr, cast


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Stand in for `re.compile`. Call the result's methods; `re`'s functions do not take it."""
    return cast(re.Pattern[AnyStr], _Uncompiled(pattern, flags))


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # so that this method is not called for it again
        return value
