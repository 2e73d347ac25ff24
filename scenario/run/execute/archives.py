"""Masking the secrets inside a compressed file that is attached."""

import bz2
import gzip
import lzma
from collections.abc import Iterator, Mapping
from io import BytesIO
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from msgspec.structs import replace

from scenario.results.record import Attachment
from scenario.run.execute.masking import ANY_END, Masker, starred

_MOST_UNPACKED = 128 * 2**20
_FORMATS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_ZIP = b"PK\3\4"


def masked_inside(attached: Attachment, masker: Masker) -> Attachment:
    """Pack a compressed file anew if it holds a secret. What cannot be searched is left out."""
    form = next((one for magic, one in _FORMATS.items() if attached.data.startswith(magic)), None)
    if not (form or attached.data.startswith(_ZIP)):
        return attached
    members, is_cut = _unpacked(attached.data, form)
    head = ANY_END if is_cut else 0
    spans = {name: masker.spans(data, head) for name, data in members.items()}
    if not (is_cut or any(spans.values()) or any(map(masker.holds_secret, members))):
        return attached
    masked = {masker.text(name): starred(data, spans[name]) for name, data in members.items()}
    data = form.compress(b"".join(masked.values())) if form else _zipped(masked)
    return replace(attached, data=data, truncated=attached.truncated or is_cut)


def _unpacked(data: bytes, form: ModuleType | None) -> tuple[dict[str, bytes], bool]:
    """Give the members by name, as far as they can be read, and whether anything is missing."""
    members, room = dict[str, bytearray](), _MOST_UNPACKED
    try:
        for name, file in _files(BytesIO(data), form):
            members[name] = bytearray()
            while room > 0 and (part := file.read1(2**16)):
                members[name] += part
                room -= len(part)
    except Exception:  # each library has errors of its own for a cut or damaged file
        room = 0
    return {name: bytes(member) for name, member in members.items()}, room <= 0


def _files(packed: BytesIO, form: ModuleType | None) -> Iterator[tuple[str, Any]]:
    if form:
        yield "", form.open(packed)
    else:
        archive = ZipFile(packed)
        yield from ((member.filename, archive.open(member)) for member in archive.infolist())


def _zipped(members: Mapping[str, bytes]) -> bytes:
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()
