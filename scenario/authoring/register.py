"""Adding a C test to meson.build and package.xml, by inserting lines and touching no others."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from scenario.authoring.changes import Change
from scenario.core.findings import Finding, Refusal
from scenario.core.templating import render
from scenario.languages.edits import Splice, spliced
from scenario.spec.model import Spec
from scenario.suite.folders import Folder
from scenario.te import manifests


def registrations(
    directory: Path, specs: list[Spec], templates: Path | None
) -> Iterator[Change | Finding]:
    folder = Folder(directory, "", frozenset(path.name for path in directory.iterdir()))
    for name, known in (("meson.build", manifests.built), ("package.xml", manifests.scripts)):
        path = directory / name
        try:
            if name not in folder.names:
                raise Refusal(Finding("register", f"there is no {name} to add the test to", path))
            listed, before = known(folder) or set(), folder.read(name)
            if new := [spec for spec in specs if spec.name not in listed]:
                if name == "meson.build":
                    after = _with_names(before, manifests.live_text(folder, name), new, path)
                else:
                    after = _with_runs(before, new, path, templates)
                yield Change(path, before, after)
        except Refusal as refusal:
            yield from refusal.findings


def _with_names(data: bytes, live: str, specs: list[Spec], path: Path) -> bytes:
    text = data.decode(errors="surrogateescape")
    if not (found := manifests.TESTS_LIST.search(live)):
        raise Refusal(Finding("register", "there is no list `tests = [...]` to add to", path))
    entries = list(re.compile(r"'([^']*)'(\s*,)?").finditer(live, *found.span(1)))
    newline = "\r\n" if "\r\n" in text else "\n"
    ordered = [entry[1] for entry in entries] == sorted(entry[1] for entry in entries)
    insertions = []
    for name in sorted(spec.name for spec in specs):
        later = (entry for entry in entries if ordered and entry[1] > name)
        # A last entry with no comma would need one, so the new one goes before it.
        unclosed = (entry for entry in entries[-1:] if not entry[2])
        offset = next((entry.start() for entry in (*later, *unclosed)), found.end(1))
        start = text.rfind("\n", 0, offset) + 1
        if text[start:offset].strip():
            entry = f" '{name}'," if offset == found.end(1) and entries else f"'{name}', "
        else:
            model = text[text.rfind("\n", 0, entries[0].start()) + 1 :] if entries else ""
            indent = model[: len(model) - len(model.lstrip())] or "    "
            offset, entry = start, f"{indent}'{name}',{newline}"
        insertions.append(Splice(offset, offset, entry))
    return spliced(text, insertions).encode(errors="surrogateescape")


def _with_runs(data: bytes, specs: list[Spec], path: Path, templates: Path | None) -> bytes:
    opening, closing, handed_down = _session_of(data, path)
    line_start = data.rfind(b"\n", 0, closing) + 1
    margin = data[line_start:closing]
    child = re.compile(rb"\n([ \t]*)<(?:run|prologue)\b").search(data, opening, closing)
    offset, margin = (closing, b"") if margin.strip() else (line_start, margin)
    indent = child[1] if child else margin + b"    "
    unit = indent[len(margin) :] or b"    "

    lines = []
    for spec in specs:
        inherited = [p for p in spec.parameters if not p.values and p.name in handed_down]
        parameters = [parameter for parameter in spec.parameters if parameter not in inherited]
        run = render("run.xml.j2", templates, scenario=spec, parameters=parameters)
        lines.append(b"")
        for line in run.encode("ascii", "xmlcharrefreplace").splitlines():
            lines.append(indent + unit * ((len(line) - len(line.lstrip())) // 4) + line.lstrip())
    if re.search(rb"\n[ \t\r]*\n\Z", data[:offset]):  # the blank line before the end tag stays
        lines = [*lines[1:], b""]
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    after = data[:offset] + b"".join(line + newline for line in lines) + data[offset:]
    _session_of(after, path)
    return after


def _session_of(data: bytes, path: Path) -> tuple[int, int, set[str]]:
    """Where the package's own session opens and closes, and the arguments that it hands down."""
    parser = expat.ParserCreate()
    parser.UseForeignDTD(True)  # entities may be defined in files that are not read here
    stack: list[str] = []
    marks: list[int] = []
    arguments: set[str] = set()

    def start(name: str, attributes: dict[str, str]) -> None:
        stack.append(name)
        if stack == ["package", "session"]:
            marks.append(parser.CurrentByteIndex)
        elif stack == ["package", "session", "arg"]:
            arguments.add(attributes.get("name", ""))

    def end(name: str) -> None:
        if stack == ["package", "session"]:
            marks.append(parser.CurrentByteIndex)
        stack.pop()

    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        # Only offsets matter, so the encoding and all that is not ASCII are left out.
        parser.Parse(re.sub(rb"[\x80-\xff]", b" ", data.replace(b"<?xml", b"<?any", 1)), True)
    except expat.ExpatError as error:
        message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
        raise Refusal(Finding("register", message, path, error.lineno)) from error
    if len(marks) != 2 or not data.startswith(b"</session", marks[1]):
        raise Refusal(Finding("register", "there is no <session>...</session> to add to", path))
    return marks[0], marks[1], arguments
