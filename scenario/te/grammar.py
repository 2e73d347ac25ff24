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
_ORDER = {
    "package": ("description", "author", "req", "session"),
    "session": (
        "objective",
        "command_monitor",
        " ".join(DECLARATIONS),
        "req",
        "run-template",
        *RUNS,
    ),
    "script": ("objective req execute",),
    "vars": (" ".join(DECLARATIONS),),
    **dict.fromkeys((*RUNS, "run-template"), ("command_monitor", "script session package", "arg")),
}
_RANKS = {
    parent: {tag: rank for rank, tags in enumerate(order) for tag in tags.split()}
    for parent, order in _ORDER.items()
}
_REPEATABLE = {"author", "req", "command_monitor", "run-template", "run", *DECLARATIONS}

_NUMBER, _TRUTH = r"\s*[-+]?\d.*", "true|false"
_TRACKING = r"(?:(?:(?:yes|barf|silent)(?:_nohistory)?|no|nohistory|sync)?(?:\||$))*"
_OF_A_RUN = {"iterate": _NUMBER, "loglevel": _NUMBER, "handdown": "none|children|descendants"}
_OF_A_TEST = {"timeout": _NUMBER, "track_conf": _TRACKING}
_ATTRIBUTES = {
    "run": _OF_A_RUN,
    "script": _OF_A_TEST,
    "session": {**_OF_A_TEST, "simultaneous": _TRUTH},
    "req": {"sticky": _TRUTH},
}
_COMMENT = re.compile(rb"\s*<!--")


class Rejected(Exception):
    """The Tester does not accept an element, and so runs no test at all."""

    def __init__(self, message: str, element: Element) -> None:
        super().__init__(message)
        self.element = element


def faults_of_file(file: XmlFile) -> Iterator[Finding]:
    """Find what stops the Tester in a package's own file, though we can read that."""
    try:
        with suppress(LookupError, ValueError):  # an encoding that only libxml2 may know
            expat.ParserCreate().Parse(file.data, True)
    except expat.ExpatError as error:
        message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
        yield Finding("package-xml", message, file.path, error.lineno)
    for package in file.top.iter("package"):
        tag = file.start_tag(package)
        if not tag[0].endswith(b"/>") and _COMMENT.match(file.data, tag.end()):
            message = "a <package> cannot begin with a comment"
            yield Finding("package-xml", message, file.path, file.line_of(package))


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
    for name, pattern in _ATTRIBUTES.get(tag, {}).items():
        if name in attributes and not re.fullmatch(pattern, attributes[name]):
            return f'{name} cannot be "{attributes[name]}"'
    if tag == "description" and (len(element) or not element.text):
        return "<description> must be a plain text"
    if tag == "author" and "mailto" not in attributes:
        return "this <author> has no mailto="
    if tag == "req" and ("id" in attributes) == ("ref" in attributes):
        return "a <req> needs one of id= and ref="
    if tag == "req" and "sticky" in attributes and parent.tag == "script":
        return "the <req> of a script cannot be sticky"
    return ""
