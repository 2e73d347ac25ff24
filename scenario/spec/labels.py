"""Reading a test's fields as people write them, in markdown and in case files alike."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scenario.core.patterns import regex
from scenario.spec.model import Label, Spec

_LINK = regex(r"\[([^][]+)\](?:\([^()]*\)|\[[^][]*\])?")
_PARENTHESES = regex(r"\s+\([^()]*\)")
_COMMENT = regex(r":\s| [-\u2013\u2014] ")
_SEPARATOR = regex("[,;\uff0c\u3001]")
_ID = r"[\w./-]{0,99}?\d{1,9}"
_UP_TO = r"(?: ?(?:[\u2013\u2014\u2026~]|\.{2,3}) ?| (?:--?|to|through) )"
_RANGE = regex(
    # After another id it needs a letter, since a comment may have bare numbers.
    rf"(?:^|(?:(?<=[,;\uff0c\u3001])|(?<=[,;\d] )|(?<=\d and ))(?=[A-Za-z]))(?P<first>{_ID})"
    rf"{_UP_TO}(?P<last>{_ID})(?=\.?$|[,;:\uff0c\u3001]| [-\u2013\u2014] | and )",
    re.ASCII,
)
# After a dash, only an id of the same family is no comment.
_LIKE_A_RANGE = regex(
    r"(?:^|[,;] ?)(?P<range>(?P<family>[A-Za-z]++)[-_. ]?\d[\w.]*+"
    rf"(?:{_UP_TO}(?P=family)[-_. ]?| (?:to|through) [A-Za-z]*+[-_. ]?)\d[\w.]*+)"
)
_LONGEST_RANGE = 1000


def described_capability(spec: Spec, reference: str) -> dict[str, Any]:
    """Give the fields that the markdown has, with the keys and types that a case file gives."""
    fields: dict[str, Any] = {"id": reference, "title": spec.summary, "description": spec.objective}
    for label in spec.labels:
        if label.name == "suites":
            is_clear = not is_ambiguous(",".join(label.items))
            fields["suite"] = suite_names(label.items) if is_clear else ()
        elif label.name == "requirements":
            fields[label.name] = requirement_ids(label.items)
        elif label.name == "targets":
            fields[label.name] = target_names(label.items)
        elif label.name == "preconditions":
            fields[label.name] = label.items
        elif label.name == "acceptance":
            fields[label.name] = "\n".join(label.items)
        else:
            fields[label.name] = spec.label(label.name)
    return {key: value for key, value in fields.items() if value}


def with_case_fields(spec: Spec, reference: str, fields: Mapping[str, Any]) -> Spec:
    """Give a spec a label for each field that its case file has and its markdown lacks."""
    if not fields:
        return spec
    described, labels = described_capability(spec, reference), list(spec.labels)
    for key, value in fields.items():
        if key not in described:
            name = "suites" if key == "suite" else key
            labels.append(Label(name, value if isinstance(value, tuple) else (value,), 0))
    return spec._replace(labels=tuple(labels))


def suite_names(items: Iterable[str]) -> tuple[str, ...]:
    """Split lines such as `smoke, nightly` into the names of suites."""
    parts = (part.strip() for item in items for part in re.split("[,;`\uff0c\u3001]", item))
    return tuple(dict.fromkeys(filter(None, (part.rstrip(".") for part in parts))))


def target_names(items: Iterable[str]) -> tuple[str, ...]:
    """Split lines such as `CCC/*, nucleo` into targets. A formatter may have respelt a `*`."""
    names = suite_names(item.replace("\\", "") for item in items)
    return tuple(re.sub(r"(?<![^/])_(?![^/])", "*", name) for name in names)


def is_ambiguous(text: str) -> bool:
    """Tell whether a text may be one suite's name with spaces, or several that lack commas."""
    names = suite_names([text])
    return len(names) == 1 and len(names[0].split()) > 1 and "`" not in text


def requirement_ids(items: Iterable[str]) -> tuple[str, ...]:
    """Split lines such as `REQ-17, [REQ-18](url)` or `REQ-19: what it says` into their ids."""
    return tuple(dict.fromkeys(name for line in _plain_lines(items) for name in _ids_in(line)))


def fault_in_requirements(items: Iterable[str]) -> str:
    """Say what looks like a range of requirements and cannot be counted out, if anything."""
    for line in _plain_lines(items):
        if found := _LIKE_A_RANGE.search(line):
            return f"{found['range']} cannot be read as a range; list its ids with commas"
    return ""


def _plain_lines(items: Iterable[str]) -> Iterator[str]:
    """Take the markup out of some lines, and spell out each range that can be counted."""
    from scenario.spec.wording import rendered  # which most runs never need

    for item in items:
        line = _PARENTHESES.sub("", rendered(_LINK.sub(r"\1", item))).replace("`", "")
        yield _RANGE.sub(lambda found: " ".join(_ids_of_range(found)) or found[0], line)


def _ids_of_range(found: re.Match[str]) -> list[str]:
    """List the ids from one to another, if they differ only in a last number that rises."""
    stem, last_stem = (found[end].rstrip("0123456789") for end in ("first", "last"))
    first, last = found["first"][len(stem) :], found["last"][len(last_stem) :]
    if (
        last_stem.lower() not in ("", stem.lower())
        or not 0 < int(last) - int(first) < _LONGEST_RANGE
    ):
        return []
    return [f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]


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
