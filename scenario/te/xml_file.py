"""One of TE's XML files as a tree, with the place of each element for messages and edits."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex

UNKNOWN = "$"  # marks an entity, whose text is in some file that is not read

# The file is wrapped, since one that another includes may hold several elements.
_OPENING, _CLOSING = b"<file>", b"</file>"
_PROLOG = regex(rb"\A\xef\xbb\xbf|<\?xml\s[^>]*>|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>", re.DOTALL)
_ENTITY = regex(rb"&(?!(?:amp|lt|gt|quot|apos);)([\w.-]+);")
_TAG = regex(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")


class Extent(NamedTuple):
    """Where an element is in the file's bytes."""

    start: int
    end_tag: int  # the same as `end` in an element that is one tag
    end: int


class XmlFile:
    def __init__(self, data: bytes, path: Path) -> None:
        """Parse a file. One that is not well-formed is a Refusal."""
        self.data = data
        self.path = path
        # Each change keeps the length, so that offsets hold.
        plain = _PROLOG.sub(lambda found: re.sub(rb"[^\r\n]", b" ", found[0]), data)
        plain = _ENTITY.sub(rb"$\1$", plain).replace(b"xi:", b"xi_")
        self._plain = _OPENING + plain + _CLOSING
        try:
            self.top = fromstring(self._plain.decode(errors="replace"))
        except ParseError as error:
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            line = min(error.position[0], len(data.splitlines()) or 1)
            raise Refusal(Finding("register", message, path, line)) from error

    @cached_property
    def parents(self) -> dict[Element, Element]:
        return {child: parent for parent in self.top.iter() for child in parent}

    def above(self, element: Element) -> list[Element]:
        """List the elements around one, the nearest first."""
        chain = []
        while element in self.parents:
            chain.append(element := self.parents[element])
        return chain

    def line_of(self, element: Element) -> int:
        return self.data.count(b"\n", 0, self.extent(element).start) + 1

    def extent(self, element: Element) -> Extent:
        start, stop = (offset - len(_OPENING) for offset in self._offsets[element])
        opening, closing = _TAG.match(self.data, start), _TAG.match(self.data, stop)
        if opening and opening[0].endswith(b"/>"):
            return Extent(start, opening.end(), opening.end())
        return Extent(start, stop, closing.end() if closing else stop)

    def start_tag(self, element: Element) -> re.Match[bytes]:
        tag = _TAG.match(self.data, self.extent(element).start)
        assert tag is not None
        return tag

    @cached_property
    def _offsets(self) -> dict[Element, list[int]]:
        """Parse once more, since ElementTree keeps no offsets and few callers need any."""
        parser, offsets, stack = expat.ParserCreate("latin-1"), [], list[list[int]]()

        def start(name: str, attributes: object) -> None:
            stack.append([parser.CurrentByteIndex])
            offsets.append(stack[-1])

        parser.StartElementHandler = start
        parser.EndElementHandler = lambda name: stack.pop().append(parser.CurrentByteIndex)
        parser.Parse(re.sub(rb"[\x80-\xff]", b"_", self._plain), True)
        return dict(zip(self.top.iter(), offsets, strict=True))
