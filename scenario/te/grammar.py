"""The form that TE's Tester demands of a package.xml. It stops at the first fault of any file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element
from xml.parsers import expat

from scenario.core.findings import Finding
from scenario.te.package_xml import XmlFile

HANDLERS = ("exception", "keepalive")  # unlike a prologue, they are numbered in the log
RUNS = (*HANDLERS, "prologue", "epilogue", "run")
DECLARATIONS = ("enum", "var", "arg", "vars")

# The elements that each may hold, in the only order that the Tester takes.
_ORDER: dict[str, tuple[tuple[str, ...], ...]] = {
    "package": (("description",), ("author",), ("req",), ("session",)),
    "session": (
        ("objective",),
        ("command_monitor",),
        DECLARATIONS,
        ("req",),
        ("run-template",),
        *((tag,) for tag in RUNS),
    ),
    "script": (("objective", "req", "execute"),),
    "vars": (DECLARATIONS,),
    **dict.fromkeys(
        (*RUNS, "run-template"), (("command_monitor",), ("script", "session", "package"), ("arg",))
    ),
}
_RANKS = {
    parent: {tag: rank for rank, tags in enumerate(order) for tag in tags}
    for parent, order in _ORDER.items()
}
_REPEATABLE = {"author", "req", "command_monitor", "run-template", "run", *DECLARATIONS}

_NUMBER, _TRUTH = r"\s*[-+]?\d.*", "true|false"
_TRACKING = r"(?:(?:(?:yes|barf|silent)(?:_nohistory)?|no|nohistory|sync)?(?:\||$))*"
_REACH = "none|children|descendants"
_OF_A_RUN = {
    "iterate": _NUMBER,
    "loglevel": _NUMBER,
    "dial_coef": r"[-+.\d]+.*",
    "handdown": _REACH,
}
_OF_A_TEST = {"timeout": _NUMBER, "track_conf": _TRACKING}
_ATTRIBUTES = {
    "run": _OF_A_RUN,
    "script": _OF_A_TEST,
    "session": {**_OF_A_TEST, "simultaneous": _TRUTH},
    "req": {"sticky": _TRUTH},
}
# What a comment must not follow: the start tag of one of these, and any text of theirs.
_BEFORE_NO_COMMENT = re.compile(rb"<(package|description|objective|author|req)\b[^<>]*(?<!/)>[^<]*")
_CHARACTER = re.compile(r"&(?:#\w+|amp|lt|gt|quot|apos);")


class Rejected(Exception):
    """The Tester does not accept an element, and so runs no test at all."""

    def __init__(self, message: str, element: Element) -> None:
        super().__init__(message)
        self.element = element


def faults_of_file(file: XmlFile) -> list[Finding]:
    """Find what stops the Tester in a package's own file, though we can read that."""
    parser, data = expat.ParserCreate(namespace_separator=" "), file.data
    faults: list[Finding] = []

    def note(message: str) -> None:
        faults.append(Finding("package-xml", message, file.path, parser.CurrentLineNumber))

    def comment(_: str) -> None:
        at = parser.CurrentByteIndex
        if before := _BEFORE_NO_COMMENT.fullmatch(data, max(data.rfind(b"<", 0, at), 0), at):
            verb = "begin with" if before[1] == b"package" else "hold"
            note(f"a <{before[1].decode()}> cannot {verb} a comment")

    def is_in_the_package() -> bool:
        return data.find(b"<package") < parser.CurrentByteIndex < data.rfind(b"</package")

    def instruction(*_: str) -> None:
        if is_in_the_package():
            note("a <package> cannot hold a processing instruction")

    def other(text: str) -> None:
        if text.startswith("&") and not _CHARACTER.fullmatch(text) and is_in_the_package():
            note("an entity can stand only in an attribute")

    parser.CommentHandler, parser.ProcessingInstructionHandler = comment, instruction
    parser.StartCdataSectionHandler = lambda: note("a text cannot be CDATA")
    if b"<!ENTITY" in data:
        parser.DefaultHandler = (
            other  # with which expat hands on entities, and does not expand them
        )
    try:
        with suppress(LookupError, ValueError):  # an encoding that only libxml2 may know
            parser.Parse(data, True)
    except expat.ExpatError as error:
        note(f"this is not well-formed XML: {expat.ErrorString(error.code)}")
    return faults


def faults_of_package(package: Element, children: Sequence[Element]) -> Iterator[Rejected]:
    """Find what a file's `<package>` lacks."""
    for tag in sorted({"description", "author", "session"} - {child.tag for child in children}):
        yield Rejected(f"this <package> has no <{tag}>", package)
    if package.get("version") != "1.0":
        yield Rejected('this <package> needs version="1.0"', package)


def faults_among(parent: Element, children: Sequence[Element]) -> Iterator[Rejected]:
    """Find the children of an element that are out of place, or wrong in themselves."""
    ranks, before = _RANKS[parent.tag], None
    for child in children:
        if child.tag not in ranks:
            yield Rejected(f"<{parent.tag}> cannot hold <{child.tag}>", child)
            continue
        if before is not None:
            may_repeat = child.tag in _REPEATABLE or parent.tag == "script"
            step = ranks[child.tag] - ranks[before.tag]
            if step < 0 or (step == 0 and not may_repeat):
                yield Rejected(f"<{child.tag}> cannot follow <{before.tag}>", child)
        if fault := _own_fault(child, parent):
            yield Rejected(fault, child)
        before = child


def _own_fault(element: Element, parent: Element) -> str:
    tag, attributes = element.tag, element.attrib
    patterns = _ATTRIBUTES.get(tag, {})
    if "track_conf" in attributes and "track_conf" in patterns:
        patterns = {**patterns, "track_conf_handdown": _REACH}
    for name, pattern in patterns.items():
        if name in attributes and not re.fullmatch(pattern, attributes[name]):
            return f'{name} cannot be "{attributes[name]}"'
    if tag == "description" and (len(element) or not element.text):
        return "<description> must be a plain text"
    if tag in ("author", "req") and (len(element) or element.text):
        return f"<{tag}> must be empty"
    if tag == "author" and "mailto" not in attributes:
        return "this <author> has no mailto="
    if tag == "req" and ("id" in attributes) == ("ref" in attributes):
        return "a <req> needs one of id= and ref="
    if tag == "req" and "sticky" in attributes and parent.tag == "script":
        return "the <req> of a script cannot be sticky"
    return ""
