"""Edits of a package.xml. Each gives new contents, in which all other lines are as they were."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from scenario.core.findings import Finding, Refusal
from scenario.core.splices import spliced
from scenario.te.package_xml import PackageXml, declared_in

_INDENT = 4  # of one level, in an entry that is on its way into a file
_BLANK_LINE_LAST = re.compile(rb"\n[ \t\r]*\n\Z")


def with_runs(xml: PackageXml, entries: Iterable[bytes]) -> bytes:
    """Add `<run>` elements at the end of the package's session, indented as the file is."""
    data, extent = xml.data, None if xml.session is None else xml.extent(xml.session)
    if extent is None or extent.end_tag == extent.end:
        raise Refusal(Finding("register", "there is no <session>...</session> to add to", xml.path))
    offset, margin, indent = _layout(xml)
    unit = indent[len(margin) :] or b" " * _INDENT
    lines = []
    for entry in entries:
        lines.append(b"")
        for line in entry.splitlines():
            levels, rest = divmod(len(line) - len(line.lstrip(b" ")), _INDENT)
            lines.append(line and indent + unit * levels + b" " * rest + line.lstrip(b" "))
    if _BLANK_LINE_LAST.search(data, 0, offset):  # the blank line before the end tag stays
        lines = [*lines[1:], b""]
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    added = b"".join(line + newline for line in lines)
    return PackageXml(data[:offset] + added + data[offset:], xml.path).data


def renamed(xml: PackageXml, old: str, new: str) -> bytes:
    """Give a script another name wherever it is run."""
    attribute = re.compile(rb"""\sname\s*=\s*(["'])(.*?)\1""")
    tags = (xml.start_tag(one) for one in xml.top.iter("script") if one.get("name") == old)
    names = (attribute.search(xml.data, *tag.span()) for tag in tags)
    return spliced(xml.data, [(*name.span(2), new.encode()) for name in names if name])


def cut(xml: PackageXml, name: str) -> tuple[bytes, list[bytes]]:
    """Take a test's runs out, each with the comment above it. Gives them ready for `with_runs`."""
    data, splices, entries = xml.data, [], []
    _, margin, indent = _layout(xml)
    unit = indent[len(margin) :] or b" " * _INDENT
    for element in _own_runs(xml, name):
        start, _, end = xml.extent(element)
        own_indent = data[data.rfind(b"\n", 0, start) + 1 : start]
        rest = re.compile(rb"[ \t]*\r?\n").match(data, end)
        if own_indent.strip() or not rest:
            own_indent = b""
        else:
            start, end = _above_comments(data, start - len(own_indent)), rest.end()
        entries.append(_dedented(data[start:end], own_indent, unit))
        if blank := _BLANK_LINE_LAST.search(data, max(start - 80, 0), start):
            start = blank.start() + 1
        elif rest and (blank := re.compile(rb"[ \t]*\r?\n").match(data, end)):
            end = blank.end()
        splices.append((start, end, b""))
    return spliced(data, splices), entries


def _own_runs(xml: PackageXml, name: str) -> list[Element]:
    """Find the outermost runs that run this test and no other, be it in a session of their own."""
    runs = [run for run in xml.runs if not run.is_service]
    others = [*(run.element for run in runs if run.script != name), *xml.top.iter("package")]
    others += (one for one in xml.top.iter() if one.tag.endswith("include"))
    shared = {up for element in others for up in xml.above(element)}
    chains = ([run.element, *xml.above(run.element)] for run in runs if run.script == name)
    own = ([up for up in chain if up.tag == "run" and up not in shared] for chain in chains)
    return list(dict.fromkeys(chain[-1] for chain in own if chain))


def borrowed(xml: PackageXml, name: str, outer: Sequence[Element] = ()) -> list[str]:
    """Name what a test's runs take from their sessions, and so would lose elsewhere.

    `outer` are the sessions of the packages above this one that the test would leave too.
    """
    found: list[str] = []
    for run in _own_runs(xml, name):
        above = [*xml.above(run), *outer]
        known = declared_in(above).keys() - {one.get("name") for one in run.iter("var")}
        types = {one.get("name") for session in above for one in session.findall("enum")}
        types -= {one.get("name") for one in run.iter("enum")}
        own = {argument.get("name") for argument in run.findall("arg")}
        handed = declared_in(above[:1]).items()
        found += (f"argument {key}" for key, one in handed if one.tag == "arg" and key not in own)
        templates = {one.get("template") for one in run.iter()} - {None}
        templates -= {one.get("name") for one in run.iter("run-template")}
        found += sorted(f"template {template}" for template in templates)
        for one in run.iter():
            found += [f"variable {_reference(one)}"] * (_reference(one) in known)
            found += [f"type {one.get('type')}"] * (one.get("type", "") in types)
        for up in above:
            found += (f"requirement {req.get('id')}" for req in up.findall("req"))
            for service in ("prologue", "epilogue"):
                found += (f"{service} {one.get('name')}" for one in up.findall(f"{service}/script"))
    return list(dict.fromkeys(found))


def _reference(element: Element) -> str | None:
    """Give the variable that an element stands for. To TE a bare `<arg name="x"/>` is one."""
    bare = element.tag == "arg" and len(element) == 0 and not {"type", "value"} & {*element.keys()}
    return element.get("ref") or (element.get("name") if bare else None)


def _layout(xml: PackageXml) -> tuple[int, bytes, bytes]:
    """Find where a new run goes, with the indents of the package's session and of its runs."""
    if xml.session is None:
        return 0, b"", b""
    start, offset, _ = xml.extent(xml.session)
    line_start = xml.data.rfind(b"\n", 0, offset) + 1
    margin = xml.data[line_start:offset]
    child = re.compile(rb"\n([ \t]*)<(?:run|prologue)\b").search(xml.data, start, offset)
    offset, margin = (offset, b"") if margin.strip() else (line_start, margin)
    return offset, margin, child[1] if child else margin + b" " * _INDENT


def _above_comments(data: bytes, start: int) -> int:
    """Move from the start of a line up over the comments that stand right above it."""
    while start and data[data.rfind(b"\n", 0, start - 1) + 1 : start].rstrip().endswith(b"-->"):
        opening = data.rfind(b"<!--", 0, start)
        line_start = data.rfind(b"\n", 0, max(opening, 0)) + 1
        # A comment with a run in it is some other test, switched off.
        if data[line_start:opening].strip() or b"<run" in data[opening:start]:
            break
        start = line_start
    return start


def _dedented(entry: bytes, indent: bytes, unit: bytes) -> bytes:
    lines = []
    for line in entry.splitlines():
        line, levels = line.removeprefix(indent), 0
        while line.startswith(unit):
            line, levels = line[len(unit) :], levels + 1
        lines.append(b" " * _INDENT * levels + line)
    return b"\n".join(lines)
