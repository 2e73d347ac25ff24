"""Masking the secrets inside a compressed file that is attached."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Iterator, Mapping
from io import BytesIO
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from msgspec.structs import replace

from scenario.results.record import Attachment
from scenario.run.execute.masking import ANY_END, Masker, starred

_MOST_UNPACKED = 128 * 2**20
_MOST_NESTED = 8
_FORMATS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_ZIP, _TAR = b"PK\3\4", b"ustar"


def masked_inside(attached: Attachment, masker: Masker) -> Attachment:
    """Pack an archive anew if it holds a secret. What cannot be searched is left out."""
    search = _Search(masker)
    data = search.masked(attached.data, 0) if _is_packed(attached.data) else attached.data
    return replace(attached, data=data, truncated=attached.truncated or search.is_cut)


def _is_packed(data: bytes) -> bool:
    return data.startswith((*_FORMATS, _ZIP)) or data.startswith(_TAR, 257)


class _Search:
    """Goes through an archive and those inside it, which share one limit."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._room, self.is_cut = masker, _MOST_UNPACKED, False

    def masked(self, data: bytes, depth: int) -> bytes:
        if not _is_packed(data):
            return starred(data, self._masker.spans(data, ANY_END if self.is_cut else 0))
        members = self._unpacked(data) if depth < _MOST_NESTED else {}
        self.is_cut |= depth == _MOST_NESTED
        masked = {
            self._masker.text(name): self.masked(member, depth + 1)
            for name, member in members.items()
        }
        is_whole = masked == members and not self.is_cut
        # A secret may also stand in a tar's own headers, as a link's target.
        return data if is_whole and not self._masker.spans(data) else _packed_like(data, masked)

    def _unpacked(self, data: bytes) -> dict[str, bytes]:
        """Give the members by name, as far as they can be read."""
        members = dict[str, bytearray]()
        try:
            for name, file in _files(data):
                member = members.setdefault(name, bytearray())
                while self._room > 0 and (part := file.read1(2**16)):
                    member += part
                    self._room -= len(part)
        except Exception:  # each library has errors of its own for a cut or damaged file
            self.is_cut = True
        self.is_cut |= self._room <= 0
        return {name: bytes(member) for name, member in members.items()}


def _compression_of(data: bytes) -> ModuleType | None:
    return next((one for magic, one in _FORMATS.items() if data.startswith(magic)), None)


def _files(data: bytes) -> Iterator[tuple[str, Any]]:
    if form := _compression_of(data):
        yield "", form.open(BytesIO(data))
    elif data.startswith(_ZIP):
        archive = ZipFile(BytesIO(data))
        yield from ((member.filename, archive.open(member)) for member in archive.infolist())
    else:
        with tarfile.open(fileobj=BytesIO(data), mode="r:") as tar:
            yield from ((one.name, tar.extractfile(one)) for one in tar if one.isfile())


def _packed_like(original: bytes, members: Mapping[str, bytes]) -> bytes:
    if form := _compression_of(original):
        return bytes(form.compress(b"".join(members.values())))
    packed = BytesIO()
    if original.startswith(_ZIP):
        with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    else:
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for name, data in members.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                tar.addfile(header, BytesIO(data))
    return packed.getvalue()
