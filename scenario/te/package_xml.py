"""A package.xml: the tests that TE's Tester runs from it, and the arguments that they get."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.spec.model import collapse

UNKNOWN = "$"  # marks an entity, whose text is in some file that is not read

# The file is wrapped, since one that another includes may hold several elements.
_OPENING, _CLOSING = b"<file>", b"</file>"
_PROLOG = regex(rb"\A\xef\xbb\xbf|<\?xml\s[^>]*>|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>", re.DOTALL)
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
        templates = {one.get("name"): one for one in self.top.iter("run-template")}
        runs = []
        for tag in ("run", *_SERVICES):
            for element in self.top.iter(tag):
                parts = [element]
                while (base := templates.get(parts[-1].get("template", ""))) is not None:
                    if base in parts:
                        break
                    parts.append(base)
                names = (script.get("name") for part in parts for script in part.findall("script"))
                holds_others = any(child.tag in ("session", "package") for child in element)
                if not holds_others and (name := next(filter(None, names), None)):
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
        own = (arg for part in run.parts for arg in part.findall("arg") if arg.get("name") == name)
        if (found := next(own, None)) is not None:
            return found
        return handed_down(self.parents[run.element]).get(name)

    def variables_around(self, package: str | None = None) -> set[str]:
        """Name the variables in reach where a sub-package is run, or else in the own session."""
        uses = [one for one in self.top.iter("package") if one.get("name", "") == package]
        own = [] if self.session is None else [self.session]
        places = [self.above(use) for use in uses] or [own]
        return set.intersection(*(set(declared_in(sessions)) for sessions in places))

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
    declared = declared_in([] if session is None else [session])
    return {name: one for name, one in declared.items() if one.tag == "arg"}


def declared_in(sessions: Iterable[Element]) -> dict[str, Element]:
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
    values = argument.findall("value")
    plain = [value.text or "" for value in values if len(value) == 0 and value.text]
    if (only := argument.get("value")) is not None:
        return LiteralValues([] if UNKNOWN in only else [collapse(only)], UNKNOWN not in only)
    texts = [collapse(text) for text in plain if UNKNOWN not in text]
    return LiteralValues(texts, len(texts) == len(values) > 0)
