"""The code of a step, in a form that stays the same when only comments or layout change."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple


class OutlineCode(NamedTuple):
    steps: list[str]  # for each row, less the code of its sub-steps. Empty for a placeholder
    rest: str  # the code that lies under no step
    divided: bool = True  # false if the steps are only listed, so that `rest` is all the code


class Fragment(NamedTuple):
    text: str
    names: frozenset[str] = frozenset()  # those that it mentions


class Helpers:
    """A file's own functions and constants, which are part of whatever code mentions them."""

    def __init__(self, definitions: Mapping[str, Fragment]) -> None:
        self._names = {name: fragment.names for name, fragment in definitions.items()}
        self._digests = {name: _digest([fragment.text]) for name, fragment in definitions.items()}

    def joined_to(self, code: Fragment) -> str:
        """The code's text, with a digest of all the helpers that it reaches."""
        reached: set[str] = set()
        new = set(code.names)
        while new := (new & self._names.keys()) - reached:
            reached |= new
            new = {name for helper in new for name in self._names[helper]}
        return code.text + (_digest(self._digests[n] for n in sorted(reached)) if reached else "")


def _digest(texts: Iterable[str]) -> str:
    return sha256(ascii(list(texts)).encode()).hexdigest()
