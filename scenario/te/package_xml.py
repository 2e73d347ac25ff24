"""A package.xml: the tests that TE's Tester runs from it, and the arguments that they get."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.text import TextBuffer
from scenario.spec.model import collapse

UNKNOWN = "$"  # marks an entity, whose text is in some file that is not read

_NO_TAG = regex(rb"<(?:!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>)", re.DOTALL)
_START_TAG = regex(rb"<[^/]")
_ALL_BUT_LINE_ENDS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_PROLOG = regex(rb"<(?:\?xml\s[^>]*|!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?)>", re.DOTALL)
_ENTITY = regex(rb"&(?!(?:amp|lt|gt|quot|apos);)([\w.-]+);")
_TAG = regex(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")

ENVIRONMENT = "env"  # the argument that says which hosts and networks a test needs

_SERVICES = ("prologue", "epilogue", "keepalive", "exception")


class Extent(NamedTuple):
    """Where an element is in the file's bytes."""

    start: int
    end_tag: int  # the same as `end` in an element that is one tag
    end: int


class XmlFile:
    """One of TE's XML files as a tree, with the place of each element for messages and edits."""

    def __init__(self, data: bytes, path: Path) -> None:
        """Parse a file. One that is not well-formed is a Refusal."""
        if b"\0" in data:
            raise Refusal(Finding("unreadable", "this is not UTF-8; save it as UTF-8", path))
        self.data = data
        self.path = path
        self.buffer = TextBuffer(data)
        # Each change keeps the length, so that offsets hold.
        plain = b"   " + data.removeprefix(BOM_UTF8) if data.startswith(BOM_UTF8) else data
        plain = _ENTITY.sub(rb"$\1$", _PROLOG.sub(_blanked, plain))
        # The Tester goes by the names of elements, whatever their namespace.
        self._plain = (
            plain.replace(b"<xi:", b"<xi_")
            .replace(b"</xi:", b"</xi_")
            .replace(b"xmlns=", b"xmln_=")
        )
        try:
            # The file is wrapped, since one that another includes may hold several elements.
            self.top = fromstring(f"<file>{self._plain.decode(errors='replace')}</file>")
        except ParseError as error:
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            line, _ = error.position
            line = min(line, len(self.buffer.lines) or 1)
            raise Refusal(Finding("register", message, path, line)) from error

    @cached_property
    def parents(self) -> dict[Element, Element]:
        return {child: parent for parent in self.top.iter() for child in parent}

    def above(self, element: Element) -> list[Element]:
        """List the elements around one, the nearest first."""
        chain = []
        while element in self.parents:
            element = self.parents[element]
            chain.append(element)
        return chain

    def line_of(self, element: Element) -> int:
        return self.buffer.line_at(self.start_of(element))

    def start_of(self, element: Element) -> int:
        """Find the offset of an element's start tag. ElementTree keeps none."""
        return self._starts[element]

    def start_tag(self, element: Element) -> re.Match[bytes]:
        tag = _TAG.match(self.data, self.start_of(element))
        assert tag is not None
        return tag

    def extent(self, element: Element) -> Extent:
        last, open_elements = element, 0
        while len(last):
            last, open_elements = last[-1], open_elements + 1
        tag = self.start_tag(last)
        if not tag[0].endswith(b"/>"):
            open_elements += 1
        end_tag = end = tag.end()
        for _ in range(open_elements):  # only their end tags follow the last start tag
            end_tag = self._only_tags.index(b"</", end)
            end = self._only_tags.index(b">", end_tag) + 1
        return Extent(self.start_of(element), end_tag, end)

    @cached_property
    def _only_tags(self) -> bytes:
        """The file with all else blanked that may hold a `<`."""
        return _NO_TAG.sub(_blanked, self._plain)

    @cached_property
    def _starts(self) -> dict[Element, int]:
        starts = map(re.Match.start, _START_TAG.finditer(self._only_tags))
        return dict(zip(islice(self.top.iter(), 1, None), starts, strict=True))


def _blanked(found: re.Match[bytes]) -> bytes:
    return found[0].translate(_ALL_BUT_LINE_ENDS)


class ScriptRun(NamedTuple):
    """One use of a test: a `<run>`, or a prologue or another service of a session."""

    script: str  # a path from the package, which is mostly a bare name
    element: Element
    parts: tuple[Element, ...]  # that element, and then the templates that it builds on

    @property
    def is_service(self) -> bool:
        return self.element.tag in _SERVICES

    @property
    def runs_another_program(self) -> bool:
        return any(part.find("script/execute") is not None for part in self.parts)


class LiteralValues(NamedTuple):
    texts: list[str]
    complete: bool  # no other value comes from a type, a variable or an entity


class PackageXml(XmlFile):
    """A package.xml, or a file that one includes."""

    @property
    def summary(self) -> str:
        description = self.top.find("package/description")
        return "" if description is None else collapse("".join(description.itertext()))

    @property
    def session(self) -> Element | None:
        """The package's own session."""
        return self.top.find("package/session")

    @cached_property
    def runs(self) -> list[ScriptRun]:
        """Every use of a test, with the `<run>`s before the services."""
        templates = {one.get("name"): one for one in self.top.iter("run-template")}
        runs = []
        for tag in ("run", *_SERVICES):
            for element in self.top.iter(tag):
                if element.find("session") is not None or element.find("package") is not None:
                    continue
                parts = [element]
                base = templates.get(element.get("template", ""))
                while base is not None and base not in parts:
                    parts.append(base)
                    base = templates.get(base.get("template", ""))
                names = [script.get("name") for part in parts for script in part.findall("script")]
                if name := next(filter(None, names), None):
                    runs.append(ScriptRun(name, element, tuple(parts)))
        return runs

    def runs_of_only(self, name: str) -> list[Element]:
        """Find the outermost runs that run this test and no other, be it in a session."""
        runs = [run for run in self.runs if not run.is_service]
        others = [*(run.element for run in runs if run.script != name), *self.top.iter("package")]
        shared = {up for one in (*others, *includes(self.top)) for up in self.above(one)}
        chains = ([run.element, *self.above(run.element)] for run in runs if run.script == name)
        own = ([up for up in chain if up.tag == "run" and up not in shared] for chain in chains)
        return list(dict.fromkeys(chain[-1] for chain in own if chain))

    def argument(self, run: ScriptRun, name: str) -> Element | None:
        """Find what gives a run an argument: its own `<arg>`, a template's or its session's."""
        for part in run.parts:
            for argument in part.findall("arg"):
                if argument.get("name") == name:
                    return argument
        return self._handed_down.get(run.element, {}).get(name)

    @cached_property
    def _handed_down(self) -> dict[Element, dict[str, Element]]:
        """The arguments that each child of a session gets from it."""
        by_child: dict[Element, dict[str, Element]] = {}
        for session in self.top.iter("session"):
            by_child.update(dict.fromkeys(session, handed_down(session)))
        return by_child

    def variables_around(self, package: str | None = None) -> set[str]:
        """Name the variables in reach where a sub-package is run, or else in the own session."""
        uses = [one for one in self.top.iter("package") if one.get("name", "") == package]
        own = [] if self.session is None else [self.session]
        places = [self.above(use) for use in uses] or [own]
        return set.intersection(*(set(_declared_in(sessions)) for sessions in places))

    @property
    def references(self) -> set[str]:
        """The variables that the runs of the own session take their environments from."""
        values = self.top.findall(f"package/session/run/arg[@name='{ENVIRONMENT}']/value[@ref]")
        named = {value.get("name") for value in self.top.iter("value")}
        return {value.attrib["ref"] for value in values} - named


def includes(element: Element) -> list[Element]:
    """Find the places in an element at which another file is included."""
    return [one for one in element.iter() if one.tag.endswith("include")]


def handed_down(session: Element | None) -> dict[str, Element]:
    """Give the arguments that a session passes to each of its own runs. A `<var>` is not passed."""
    declared = _declared_in([] if session is None else [session])
    return {name: one for name, one in declared.items() if one.tag == "arg"}


def _declared_in(sessions: Iterable[Element]) -> dict[str, Element]:
    """Give the variables and arguments of some sessions, of which the first has the last word."""
    found: dict[str, Element] = {}
    for session in sessions:
        if session.tag == "session":
            found = {one.get("name", ""): one for one in _declarations(session)} | found
    return found


def _declarations(session: Element) -> Iterator[Element]:
    for child in session:
        if child.tag == "vars":
            yield from _declarations(child)
        elif child.tag in ("arg", "var"):
            yield child


def literal_values(argument: Element) -> LiteralValues:
    """Read the values that an argument spells out."""
    only = argument.get("value")
    if only is not None:
        return (
            LiteralValues([], False) if UNKNOWN in only else LiteralValues([collapse(only)], True)
        )
    values = argument.findall("value")
    plain = [value.text for value in values if value.text and len(value) == 0]
    texts = [collapse(text) for text in plain if UNKNOWN not in text]
    return LiteralValues(texts, complete=len(texts) == len(values) > 0)
