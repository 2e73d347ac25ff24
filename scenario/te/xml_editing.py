"""Edits of a package.xml. Each gives new contents, in which all other lines are as they were.

An entry is a `<run>` on its way into a file, with the comments and the blank line above it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scenario.core.findings import Finding, Refusal, suggestion
from scenario.core.text import Splice, TextBuffer, spliced
from scenario.spec.model import Parameter, Spec, Value
from scenario.te.package_xml import ENVIRONMENT, PackageXml, handed_down, includes
from scenario.te.values import variable_for

_BLANK_LINE = re.compile(rb"[ \t]*\r?\n")
_NAME_ATTRIBUTE = re.compile(rb"""\sname\s*=\s*(["'])(?P<value>.*?)\1""")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:<!--(?:(?!-->).)*-->[ \t]*)?\r?\n")


class Indentation(NamedTuple):
    """How the runs of a session are indented."""

    first: bytes = b""  # before a run's own tag
    unit: bytes = b"    "  # for each level below it


def with_runs(xml: PackageXml, entries: Iterable[bytes], written: Indentation) -> bytes:
    """Add entries at the end of the package's session, indented as the file is.

    If one is a session that the file has too, with other runs, its runs are added to that one.
    """
    own = indentation_of(xml)
    parts = [PackageXml(_reindented(entry, written, own), xml.path) for entry in entries]
    return _with_entries(xml, [], parts).data


def renamed(xml: PackageXml, old: str, new: str) -> bytes:
    """Give a script another name wherever it is run."""
    tags = (xml.start_tag(one) for one in xml.top.iter("script") if one.get("name") == old)
    names = (_NAME_ATTRIBUTE.search(xml.data, *tag.span()) for tag in tags)
    return xml.buffer.spliced(Splice(*name.span("value"), new.encode()) for name in names if name)


def cut(xml: PackageXml, name: str) -> tuple[bytes, list[bytes]]:
    """Take a test's runs out. Gives the rest of the file, and the runs as entries.

    A run in a session that it shares with other tests comes in a copy of that session.
    """
    own = xml.runs_of_only(name)
    kept = {up for run in own for up in (run, *xml.above(run))}

    def is_of_another_test(run: Element) -> bool:
        is_beside = run not in kept and xml.parents[run] in kept
        return is_beside and set(own).isdisjoint(xml.above(run))

    entries = [
        _text(xml, outer, without=filter(is_of_another_test, outer.iter("run")))
        for outer in carried(xml, name)
    ]
    return xml.buffer.spliced(Splice(*_span(xml, run), b"") for run in own), entries


def carried(xml: PackageXml, name: str) -> list[Element]:
    """Find the outermost runs of which `cut` gives all or a part."""
    outermost = []
    for run in xml.runs_of_only(name):
        # What a session includes may hold other tests' runs, so that session is not copied.
        around = (up for up in xml.above(run) if up.tag == "run" and not includes(up))
        outermost.append([run, *around][-1])
    return list(dict.fromkeys(outermost))


def indentation_of(xml: PackageXml) -> Indentation:
    session = xml.session
    if session is None:
        return Indentation()
    margin = _indent(xml, session)
    indents = Counter(_indent(xml, child) for child in session)
    first = max(filter(None, indents), key=indents.__getitem__, default=margin + b"    ")
    return Indentation(first, first[len(margin) :] or Indentation().unit)


def _with_entries(xml: PackageXml, trail: list[int], entries: list[PackageXml]) -> PackageXml:
    """Add entries to a session. The `trail` has the index of each run that leads down to it."""
    runs = enumerate(_session_at(xml, trail).findall("run"))
    sessions = {_session_words(xml, run): n for n, run in runs if run.find("session") is not None}
    for entry in entries:
        run = entry.top.find("run[session]")
        same = None if run is None else sessions.get(_session_words(entry, run))
        if run is None or same is None:
            xml = PackageXml(_appended(xml, _session_at(xml, trail), entry.data), xml.path)
        else:
            inner = [PackageXml(_text(entry, one), xml.path) for one in run.findall("session/run")]
            xml = _with_entries(xml, [*trail, same], inner)
    return xml


def _session_at(xml: PackageXml, trail: list[int]) -> Element:
    session = xml.session
    for place in trail:
        if session is not None:
            session = session.findall("run")[place].find("session")
    if session is None or xml.start_tag(session)[0].endswith(b"/>"):
        raise Refusal(Finding("register", "there is no <session>...</session> to add to", xml.path))
    return session


def _appended(xml: PackageXml, session: Element, entry: bytes) -> bytes:
    added = xml.buffer.as_lines(entry.splitlines())
    # After the last line that has words, so that blank lines before the end tag stay there.
    offset = len(xml.data[: xml.extent(session).end_tag].rstrip())
    if line_end := _BLANK_LINE.match(xml.data, offset):
        offset = line_end.end()
    elif not _BLANK_LINE.match(added):
        added = xml.buffer.newline + added
    return xml.buffer.spliced([Splice(offset, offset, added)])


def _session_words(xml: PackageXml, run: Element) -> tuple[bytes, ...]:
    """Give the words of a run that is a session, less those of the runs in it."""
    return tuple(_text(xml, run, without=run.findall("session/run")).split())


def _text(xml: PackageXml, run: Element, without: Iterable[Element] = ()) -> bytes:
    start, end = _span(xml, run)
    spans = (_span(xml, other) for other in without)
    return spliced(xml.data[start:end], [Splice(a - start, b - start, b"") for a, b in spans])


def _span(xml: PackageXml, run: Element) -> tuple[int, int]:
    """Find a run's lines, with the comments and the blank line above it."""
    buffer, extent = xml.buffer, xml.extent(run)
    rest = _REST_OF_LINE.match(xml.data, extent.end)
    if not rest or not buffer.opens_line(extent.start):
        return extent.start, extent.end
    start = _above_comments(buffer, buffer.line_start(extent.start))
    if start and _BLANK_LINE.match(xml.data, buffer.line_start(start - 1)):
        start = buffer.line_start(start - 1)
    return start, rest.end()


def _above_comments(buffer: TextBuffer[bytes], start: int) -> int:
    """Move from the start of a line up over the comments that stand right above it."""
    while start and buffer.before(start - 1).rstrip().endswith(b"-->"):
        opening = max(buffer.text.rfind(b"<!--", 0, start), 0)
        # A comment with a run in it is some other test, switched off.
        if not buffer.opens_line(opening) or b"<run" in buffer.text[opening:start]:
            break
        start = buffer.line_start(opening)
    return start


def _indent(xml: PackageXml, element: Element) -> bytes:
    start = xml.start_of(element)
    return xml.buffer.before(start) if xml.buffer.opens_line(start) else b""


def _reindented(entry: bytes, old: Indentation, new: Indentation) -> bytes:
    """Indent an entry in another way. One that could not be given its own way back stays as is."""

    def converted(line: bytes, old: Indentation, new: Indentation) -> bytes:
        if not (line.strip() and line.startswith(old.first)):
            return line
        line, levels = line[len(old.first) :], 0
        while line.startswith(old.unit):
            line, levels = line[len(old.unit) :], levels + 1
        return new.first + new.unit * levels + line

    before = entry.splitlines(keepends=True)
    after = [converted(line, old, new) for line in before]
    if not old.first:  # a new entry, which has no way back to keep
        return b"".join(after)
    is_regular = next(filter(bytes.strip, before)).startswith(old.first + b"<")
    can_return = [converted(line, new, old) for line in after] == before
    return b"".join(after) if is_regular and can_return else entry


class NewRun(NamedTuple):
    """The `<run>` that registers a new test. It holds only what TE's Tester accepts."""

    text: str
    warnings: list[Finding]  # of the values and parameters that are left for a person to add


def new_run(
    spec: Spec, xml: PackageXml, variables: Collection[str], templates: Path | None
) -> NewRun:
    """Write a test's run for a package's own session, where `variables` can be referred to."""
    from scenario.core.templating import render  # `move` has no need of Jinja2

    inherited = handed_down(xml.session)
    parameters, warnings = list[Parameter](), list[Finding]()
    for parameter in spec.parameters:
        name = parameter.name
        if "*" in name:  # a family of names is only documented
            continue
        values, problems = _accepted(parameter, variables)
        if values or name not in inherited:
            parameters.append(parameter._replace(values=values))
        if not (values or name in inherited or name in variables):
            problems.append(
                f"{name} has no value, so {spec.name} fails under TE until you add "
                f'<arg name="{name}"> to {xml.path.name}'
            )
        warnings += (
            Finding("register", one, spec.path, parameter.line, "warning") for one in problems
        )
    if ENVIRONMENT not in (one.name for one in spec.parameters) and _needs_environment(xml):
        problem = (
            f"the package's other tests have an {ENVIRONMENT}, and {spec.name} has none; if it "
            f'needs one, it fails under TE until you add <arg name="{ENVIRONMENT}">'
        )
        warnings.append(Finding("register", problem, spec.path, spec.line, "warning"))
    text = render(
        "run.xml.j2", templates, scenario=spec, parameters=parameters, variables=variables
    )
    return NewRun(text, warnings)


def _needs_environment(xml: PackageXml) -> bool:
    """Whether every test of a package is given an environment that a new one would not inherit."""
    runs = [run for run in xml.runs if not run.is_service]
    given = all(xml.argument(run, ENVIRONMENT) is not None for run in runs)
    return bool(runs) and given and ENVIRONMENT not in handed_down(xml.session)


def _accepted(
    parameter: Parameter, variables: Collection[str]
) -> tuple[tuple[Value, ...], list[str]]:
    """Give the values as the Tester must have them, and why any other is left out."""
    is_boolean = all(value.text.upper() in ("TRUE", "FALSE") for value in parameter.values)
    values, problems = {}, []
    for value in parameter.values:
        text = value.text.upper() if is_boolean else value.text
        if not text:
            problems.append(f"TE passes no empty value, so that of {parameter.name} is left out")
        elif parameter.name != ENVIRONMENT or "{" in text:
            values[text] = value._replace(text=text)
        elif variable := variable_for(text, variables):
            values[variable] = value._replace(text=variable)
        else:  # with a reference to no variable, the Tester runs no test at all
            near = suggestion(text, variables)
            problems.append(f"no package.xml defines the variable {text}, so it is left out{near}")
    return tuple(values.values()), problems
