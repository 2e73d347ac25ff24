"""The ids of the requirements that a test verifies, as people write them."""

import re
from collections.abc import Iterable, Iterator

from scenario.spec.wording import rendered

_LINK = re.compile(r"\[([^][]+)\](?:\([^()]*\)|\[[^][]*\])?")
_PARENTHESES = re.compile(r"\s+\([^()]*\)")
_COMMENT = re.compile(r":\s| [-\u2013\u2014] ")
_SEPARATOR = re.compile("[,;\uff0c\u3001]")


def requirement_ids(items: Iterable[str]) -> tuple[str, ...]:
    """Split lines such as `REQ-17, [REQ-18](url)` or `REQ-19: what it says` into their ids."""
    ids: list[str] = []
    for item in items:
        text = rendered(_LINK.sub(r"\1", item))
        ids += _ids_in(_PARENTHESES.sub("", text).replace("`", ""))
    return tuple(dict.fromkeys(ids))


def _ids_in(line: str) -> Iterator[str]:
    commented = False
    for part in _SEPARATOR.split(line):
        name, *comment = _COMMENT.split(part.strip().rstrip("."), maxsplit=1)
        words = [word for word in name.split() if word not in ("and", "&")]
        if all(re.search(r"\d", word) for word in words):  # these need no commas between them
            yield from words
        elif not commented:  # or else the comma was the comment's
            yield " ".join(name.split())
        if comment:
            commented = True
