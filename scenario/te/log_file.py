"""The file of a TE log: its text in pieces, whether or not it is compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from xml.parsers import expat

from scenario.core.findings import Finding, Refusal

_PIECE = 2**16
_BY_MAGIC: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_NO_LOG = (
    "this is not the XML of a TE log, plain or compressed with gzip, bzip2 or xz; "
    "make that with: rgt-proc-raw-log --raw-log=tmp_raw_log --no-sniff-log --xml=log.xml"
)


class CutOff(Exception):
    """The compressed stream ends early, or is damaged."""


def pieces_of(file: BufferedReader, path: Path) -> Iterator[bytes]:
    """Give the text of a log. Raises a Refusal for any other file, before it gives an element."""
    text = _BY_MAGIC.get(file.peek(2)[:2], lambda plain: plain)(file)
    opening = _Opening(path)
    try:
        while piece := text.read1(_PIECE):
            opening.check(piece)
            yield piece
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        if opening.is_log:
            raise CutOff(str(error)) from error
    if not opening.is_log:
        raise Refusal(Finding("unreadable", _NO_LOG, path))


class _Opening:
    """Reads up to the first element, which is as far as XML may declare entities."""

    def __init__(self, path: Path) -> None:
        self.is_log = False
        self._path = path
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._doctype
        self._parser.StartElementHandler = self._element

    def check(self, piece: bytes) -> None:
        try:
            if not self.is_log:
                self._parser.Parse(piece)
        except (expat.ExpatError, LookupError, ValueError):  # the last two: an unknown encoding
            if not self.is_log:
                raise self._refusal(_NO_LOG) from None

    def _doctype(self, *_: object) -> None:
        raise self._refusal("TE writes no DOCTYPE, and its entities are not expanded; remove it")

    def _element(self, name: str, _: object) -> None:
        if not (self.is_log or name.endswith("log_report")):
            raise self._refusal(_NO_LOG)
        self.is_log = True

    def _refusal(self, message: str) -> Refusal:
        return Refusal(Finding("unreadable", message, self._path, self._parser.CurrentLineNumber))
