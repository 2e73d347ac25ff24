"""Edits of a package.xml. Each gives new contents, in which all other lines are as they were."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from scenario.core.findings import Finding, Refusal
from scenario.core.splices import spliced
from scenario.te.package_xml import PackageXml, declared_in

_INDENT = 4  # of one level, in an entry that is on its way into a file
_BLANK_LINE_LAST = re.compile(rb"\n[ \t\r]*\n\Z")


def with_runs(xml: PackageXml, entries: Iterable[str]) -> bytes:
    """Add `<run>` elements at the end of the package's session, indented as the file is."""
    data, extent = xml.data, None if xml.session is None else xml.extent(xml.session)
    if extent is None or extent.end_tag == extent.end:
        raise Refusal(Finding("register", "there is no <session>...</session> to add to", xml.path))
    offset, margin, indent = _layout(xml)
    unit = indent[len(margin) :] or b" " * _INDENT
    lines = []
    for entry in entries:
        lines.append(b"")
        for line in entry.encode("ascii", "xmlcharrefreplace").splitlines():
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


def cut(xml: PackageXml, name: str) -> tuple[bytes, list[str]]:
    """Take a test's runs out, each with the comment above it. Gives them ready for `with_runs`."""
    data, splices, entries = xml.data, [], []
    _, margin, indent = _layout(xml)
    unit = indent[len(margin) :] or b" " * _INDENT
    for run in (run for run in xml.runs if run.script == name and not run.is_service):
        start, _, end = xml.extent(run.element)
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


def borrowed(xml: PackageXml, name: str) -> list[str]:
    """Name what a test's runs take from this file's sessions, and so would lose elsewhere."""
    found: list[str] = []
    for run in (run for run in xml.runs if run.script == name):
        above = xml.above(run.element)
        own = {argument.get("name") for argument in run.element.findall("arg")}
        known = declared_in(above)
        types = {one.get("name") for session in above for one in session.findall("enum")}
        handed = declared_in(above[:1]).items()
        found += (f"argument {key}" for key, one in handed if one.tag == "arg" and key not in own)
        found += (f"template {template.get('name')}" for template in run.parts[1:])
        for one in run.element.iter():
            found += [f"variable {_reference(one)}"] * (_reference(one) in known)
            found += [f"type {one.get('type')}"] * (one.get("type", "") in types)
        found += (f"requirement {req.get('id')}" for up in above for req in up.findall("req"))
        found += (
            f"prologue {s.get('name')}" for up in above for s in up.findall("prologue/script")
        )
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


def _dedented(entry: bytes, indent: bytes, unit: bytes) -> str:
    lines = []
    for line in entry.splitlines():
        line, levels = line.removeprefix(indent), 0
        while line.startswith(unit):
            line, levels = line[len(unit) :], levels + 1
        lines.append(b" " * _INDENT * levels + line)
    return b"\n".join(lines).decode(errors="replace")
