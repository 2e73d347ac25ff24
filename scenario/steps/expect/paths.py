"""The path from a reply to one value, such as `reply.hex[0:2]`. It is never evaluated as code."""

import re
from functools import lru_cache

from msgspec import Struct

from scenario.bench.driver import RawReply
from scenario.core.tables import NotInTable
from scenario.steps.expect.extractors import EXTRACTORS, Extractor
from scenario.steps.expect.values import Hex, Missing, as_text, regex, search, without_line_end
from scenario.steps.placeholders import Unusable

_INDEX = r"\s*(-?[0-9]{1,12})\s*"
_PART = re.compile(
    rf"""\.tlv\[([^\]]*)\]|\.([\w-]+)|\["([^"]*)"\]|\['([^']*)'\]|\[{_INDEX}\]|\[(?:{_INDEX})?:(?:{_INDEX})?\]"""
)
Tags = tuple[bytes, ...]  # of BER-TLV, the outermost first
Part = str | int | slice | Tags


class ValuePath(Struct, frozen=True):
    """An extractor, and the parts and the pattern that narrow what it gives."""

    field: str
    extractor: Extractor
    parts: tuple[Part, ...]
    pattern: re.Pattern[str] | None

    @property
    def on_hex(self) -> bool:
        return isinstance(self.extractor.sample, Hex)

    @property
    def width(self) -> int | None:
        """How many characters or hex digits the value has, where the reply has no say in that."""
        width = None
        for part in self.parts:
            if isinstance(part, tuple):
                width = None
            elif not isinstance(part, slice):
                width = 1
            elif width:
                start, stop = _bounds(part, width) or (0, 0)
                width = stop - start
            elif (part.start < 0) == (part.stop is None or part.stop < 0):
                width = (part.stop or 0) - part.start
        return None if self.pattern else width or None

    @property
    def splits_a_byte(self) -> bool:
        """Whether the positions take an odd number of hex digits from any whole bytes."""
        odd = False
        for part in self.parts:
            if isinstance(part, slice):
                ends = (part.start, part.stop or 0)
                from_the_end = (part.start < 0) + (part.stop is None or part.stop < 0)
                odd = bool((sum(ends) + odd * from_the_end) % 2)
            else:
                odd = not isinstance(part, tuple)
        return odd and not self.pattern


class Extracted(Struct, frozen=True):
    """A value that was read from a reply."""

    value: object  # Hex, text, a number, anything from JSON, or Missing
    span: tuple[int, int] | None = None  # the bytes that it was read from, for hex and text
    # Had the output gone on, the value would be the `same`, would be `longer`, or might be `other`.
    if_longer: str = "same"


@lru_cache(maxsize=1024)
def parse_extractor(path: str, pattern: str = "") -> ValuePath:
    """Read the `extractor` and the `pattern` of an assertion. Raises Unusable."""
    path = path.strip()
    if not path.startswith("reply."):
        raise Unusable("an extractor starts with reply., as in reply.hex[0:2]", "extractor")
    parts: list[Part] = []
    position = len("reply")
    while position < len(path):
        if not (match := _PART.match(path, position)):
            message = f"the extractor needs .field, [index] or [start:end] at column {position + 1}"
            raise Unusable(message, "extractor")
        if match[1] is not None and parts[:1] in ([], ["json"]):  # there it is a key like any other
            match = _PART.match(path, position, position + len(".tlv"))
            assert match is not None
        parts.append(_part(match))
        position = match.end()
    field, rest = str(parts[0]), tuple(parts[1:])
    try:
        extractor = EXTRACTORS[field]
    except NotInTable as error:
        raise Unusable(str(error), "extractor") from None
    if rest and isinstance(extractor.sample, int | float):
        raise Unusable(f"reply.{field} is a number, and has no parts", "extractor")
    if isinstance(extractor.sample, str | list) and any(isinstance(part, str) for part in rest):
        raise Unusable(f"reply.{field} has no fields, as reply.json has", "extractor")
    on_hex = isinstance(extractor.sample, Hex)
    if not on_hex and any(isinstance(part, tuple) for part in rest):
        raise Unusable("tlv reads hex, as in reply.hex[:-4].tlv[7f49/86]", "extractor")
    return ValuePath(field, extractor, rest, regex(pattern, "pattern", on_hex) if pattern else None)


def _part(match: re.Match[str]) -> Part:
    tags, *keys, index, start, stop = match.groups()
    if tags is not None:
        return _tags(tags)
    for key in keys:
        if key is not None:
            return str(key)
    if index:
        return int(index)
    part = slice(int(start or 0), int(stop) if stop else None)
    if stop and part.stop <= part.start and not part.stop < 0 <= part.start:
        raise Unusable(f"the slice {match[0]} is always empty", "extractor")
    return part


def _tags(text: str) -> Tags:
    from scenario.steps.expect.tlv import is_tag

    try:
        tags = tuple(bytes.fromhex(tag.strip().removeprefix("0x")) for tag in text.split("/"))
    except ValueError:
        tags = (b"",)
    if not all(map(is_tag, tags)):
        raise Unusable("tlv needs whole tags in hex, as in .tlv[7f49/86]", "extractor")
    return tags


def extract(path: ValuePath, reply: RawReply) -> Extracted:
    """Read a value from a reply. Raises Unusable if the extractor is at fault."""
    extractor = path.extractor
    try:
        whole = extractor.read(reply)
    except Exception as error:
        raise Unusable(f"reply.{path.field} raised {error!r}", "extractor") from error
    if not (extractor.locate and isinstance(whole, str)):
        return Extracted(_inside(whole, path), None, "other" if extractor.source else "same")
    if not (path.parts or path.pattern):
        return Extracted(whole, extractor.locate(reply, whole, 0, len(whole)), "longer")
    part = _narrow(whole, path.parts, path.pattern)
    span = extractor.locate(reply, whole, *part.span) if part.span else None
    return Extracted(part.value, span, part.if_longer)


def _inside(value: object, path: ValuePath) -> object:
    """Follow a path into a value such as JSON has."""
    if isinstance(value, Missing):
        return value
    for done, part in enumerate(path.parts):
        assert not isinstance(part, tuple)
        if isinstance(part, str):
            if not isinstance(value, dict) or part not in value:
                return Missing(f"there is no key {part}")
            value = value[part]
        elif isinstance(value, str) and not any(type(p) is str for p in path.parts[done:]):
            return _narrow(value, path.parts[done:], path.pattern).value
        elif not isinstance(value, list):
            return Missing(f"{_spelt(part)} is taken of a value that is no list")
        elif _bounds(part, len(value)) is None:
            return Missing(f"{_spelt(part)} is past the end of {len(value)} item(s)")
        else:
            value = value[part]
    return _narrow(as_text(value), (), path.pattern).value if path.pattern else value


def _narrow(text: str, parts: tuple[Part, ...], pattern: re.Pattern[str] | None) -> Extracted:
    """Cut out part of a text, with its span in characters."""
    start, stop, if_longer = 0, len(text), "longer"
    for part in parts:
        assert not isinstance(part, str)
        if isinstance(part, tuple):
            from scenario.steps.expect.tlv import find_value

            if_longer = "same" if if_longer == "same" else "other"
            if (stop - start) % 2:
                return Extracted(Missing("tlv is taken of half a byte"), None, if_longer)
            if isinstance(found := find_value(bytes.fromhex(text[start:stop]), part), Missing):
                return Extracted(found, None, if_longer)
            start, stop = start + 2 * found[0], start + 2 * found[1]
            continue
        ends = (part,) if isinstance(part, int) else (part.start, part.stop)
        if any(end is not None and end < 0 for end in ends):
            stop = _compared(text, start, stop)[1]
            if_longer = "same" if if_longer == "same" else "other"
        if (bounds := _bounds(part, stop - start)) is None:
            unit = "hex digit" if isinstance(text, Hex) else "character"
            reason = f"{_spelt(part)} is past the end of {stop - start} {unit}(s)"
            return Extracted(Missing(reason), None, "same" if if_longer == "same" else "other")
        if if_longer == "longer" and ends[-1] is not None:
            if_longer = "same"
        start, stop = start + bounds[0], start + bounds[1]
    if pattern:
        if_longer = "same" if if_longer == "same" else "other"
        group, (first, last) = min(pattern.groups, 1), _compared(text, start, stop)
        if match := search(pattern, text[first:last]):
            start = first
        else:
            match = search(pattern, text[start:stop])
        if match is None or match[group] is None:
            return Extracted(Missing("the pattern does not match"), None, if_longer)
        start, stop = start + match.start(group), start + match.end(group)
    return Extracted(type(text)(text[start:stop]), (start, stop), if_longer)


def _compared(text: str, start: int, stop: int) -> tuple[int, int]:
    """Narrow a stretch of a text to what lies inside the line ends that are not compared."""
    stretch = type(text)(text[start:stop])
    inner = without_line_end(stretch)
    start += stretch.find(inner)
    return start, start + len(inner)


def _bounds(part: int | slice, size: int) -> tuple[int, int] | None:
    """Give where a part begins and ends, or None if it is empty or reaches past either end."""
    if isinstance(part, int):
        part = slice(part, part + 1 or None)
    ends = (part.start, size if part.stop is None else part.stop)
    start, stop = (end + size if end < 0 else end for end in ends)
    return (start, stop) if 0 <= start < stop <= size else None


def _spelt(part: int | slice) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return f"[{part.start}:{'' if part.stop is None else part.stop}]"
