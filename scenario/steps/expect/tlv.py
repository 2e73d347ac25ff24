"""Finding a value in BER-TLV, the encoding of smart cards and digital keys, by its nested tags."""

from collections.abc import Iterator, Sequence

from scenario.core.position import Span
from scenario.steps.expect.values import Missing


def find_value(data: bytes, tags: Sequence[bytes]) -> Span | Missing:
    """Give the bytes of the value under these tags, the outermost first.

    Each level that is searched must be sound to its end. Where a tag repeats, the first counts.
    """
    span = 0, len(data)
    for tag in tags:
        try:
            found = [value for own, value in _objects(data, *span) if own == tag]
        except ValueError as error:
            return Missing(f"this is not BER-TLV: {error}")
        if not found:
            return Missing(f"there is no tag {tag.hex()}")
        span = found[0]
    return span


def is_tag(tag: bytes) -> bool:
    """Whether some bytes are exactly one tag."""
    return bool(tag) and tag[0] not in (0x00, 0xFF) and _tag_end(tag, 0, len(tag)) == len(tag)


def _objects(data: bytes, at: int, end: int) -> Iterator[tuple[bytes, Span]]:
    while at < end:
        if data[at] in (0x00, 0xFF):  # ISO/IEC 7816-4 allows these as padding between objects
            at += 1
            continue
        start, length_at = at, _tag_end(data, at, end)
        if length_at >= end:
            raise ValueError(f"the object at byte {start} has no length")
        at, length = length_at + 1, data[length_at]
        if length == 0x80 or length > 0x84:
            raise ValueError(f"the length of the object at byte {start} has no definite form")
        if length > 0x80:
            at, length = at + length - 0x80, int.from_bytes(data[at : at + length - 0x80])
        if at + length > end:
            raise ValueError(f"the object at byte {start} runs past the end")
        yield data[start:length_at], (at, at + length)
        at += length


def _tag_end(data: bytes, at: int, end: int) -> int:
    """Find the end of a tag, which lies past `end` if it is cut short."""
    goes_on = data[at] & 0x1F == 0x1F
    while goes_on:
        at += 1
        goes_on = at < end and data[at] >= 0x80
    return at + 1
