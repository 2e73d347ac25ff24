"""What TE's Tester would run of a suite: its package.xml files, read from the top as it does."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal
from scenario.te.arguments import (
    MAX_VALUES,
    Argument,
    SessionScope,
    Undeclared,
    found_in,
    required,
)
from scenario.te.factors import Factor, PlannedRun, PlannedTest, TooManyRounds, factors_of
from scenario.te.grammar import (
    DECLARATIONS,
    HANDLERS,
    RUNS,
    Rejected,
    faults_among,
    faults_of_file,
    faults_of_package,
)
from scenario.te.manifests import PACKAGE_XML, runs_nothing
from scenario.te.package_xml import XmlFile

_MAX_FAULTS = 100
_MAX_RUNS = 200_000
_MAX_ITERATIONS = 2**32 - 1  # the Tester's own limit


@dataclass
class TesterPlan:
    """The iterations of the tests below one top package. A test goes by its path less `.c`."""

    runs: dict[Path, list[PlannedRun]] = field(default_factory=lambda: defaultdict(list))
    scripts: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by log name
    handlers: dict[str, Path] = field(default_factory=dict)  # keep-alives and the like, likewise
    faults: list[Finding] = field(default_factory=list)  # with any, the Tester runs nothing
    doubts: list[Finding] = field(default_factory=list)  # the same, unless unseen files mend them
    unknown: set[Path] = field(default_factory=set)  # tests and folders that those touch

    def of(self, test: Path) -> PlannedTest | None:
        """Give a test's iterations, or None if they cannot be told."""
        if self.unknown and not self.unknown.isdisjoint((test, *test.parents)):
            return None
        return PlannedTest(self.runs.get(test, ()))


def plan_of(top: Path, is_whole: bool) -> TesterPlan:
    """Read a top package. Unless it `is_whole`, another may run it and declare what it lacks."""
    reader = _PackageReader(is_whole)
    reader.read_package(top / PACKAGE_XML, _Surroundings(top, SessionScope()))
    return reader.plan


class _Call(NamedTuple):
    """A script with its arguments, as a `<run>` or a `<run-template>` gives them."""

    script: str = ""
    program: str = ""  # that is run under the name of that script, if it is another
    requirements: tuple[Element, ...] = ()
    arguments: Mapping[str, Argument] = {}


@dataclass(frozen=True)
class _Surroundings:
    """What a run gets from all that it stands in."""

    folder: Path  # of its package
    scope: SessionScope
    templates: tuple[dict[str, _Call], ...] = ()  # the nearest session's first
    factors: tuple[Factor, ...] = ()
    packages: tuple[str, ...] = ()  # as the log names them, less the top one
    handlers: tuple[tuple[str, Path], ...] = ()
    sticky: tuple[Element, ...] = ()  # requirements
    around: frozenset[str] = frozenset()  # the requirements of its packages and sessions
    files: tuple[Path, ...] = ()  # of its packages

    def with_requirements(
        self, elements: Iterable[Element], filters: bool = True
    ) -> "_Surroundings":
        """Add a group's requirements. If it `filters`, the Tester may skip it whole for any."""
        own = [element for element in elements if element.tag == "req"]
        sticky = (element for element in own if element.get("sticky") == "true")
        around = self.around | _ids(own) if filters else self.around
        return replace(self, sticky=(*self.sticky, *sticky), around=around)


class _PackageReader:
    """Notes each fault and goes on, so that the other tests keep their iterations."""

    def __init__(self, is_whole: bool) -> None:
        self.plan, self._is_whole = TesterPlan(), is_whole
        self._files: dict[Path, XmlFile] = {}
        self._includes: dict[Element, Element] = {}  # by the element that has their contents
        self._runs = 0

    def read_package(self, path: Path, place: _Surroundings) -> None:
        try:
            file = self._parsed(path)
            package = file.top.find("package")
            if package is None:
                raise Refusal(Finding("package-xml", "there is no <package> here", path))
        except Refusal as refusal:
            self._add(refusal.findings[0], self.plan.faults)
            self.plan.unknown.add(path.parent)
            return
        for fault in faults_of_file(file):
            self._add(fault, self.plan.faults)
        children = self._children(package)
        for rejected in faults_of_package(package, children):
            self._note(rejected)
        place = replace(place, folder=path.parent, files=(*place.files, path)).with_requirements(
            children
        )
        for session in _tagged(children, "session"):
            self._read_session(session, place, filters=False)

    def _read_session(self, session: Element, outer: _Surroundings, filters: bool) -> None:
        children, templates = self._children(session), dict[str, _Call]()
        place = replace(
            outer.with_requirements(children, filters),
            scope=SessionScope(outer.scope),
            templates=(templates, *outer.templates),
        )
        for child in children:
            with self._noting(child, place.folder):
                if child.tag in DECLARATIONS:
                    self._declare(child, place)
                elif child.tag == "run-template":
                    own = self._children(child)
                    templates[required(child, "name")] = self._with_template(child, own, place)
                elif child.tag in HANDLERS:
                    names = (script.get("name", "") for script in child.iter("script"))
                    handlers = ((name, _normal(place.folder / name)) for name in names)
                    place = replace(place, handlers=(*place.handlers, *handlers))
        for name, path in place.handlers:
            self.plan.handlers["/".join((*place.packages, name))] = path
        for run in _tagged(children, *RUNS):
            script = run.find("script[@name]")
            touched = place.folder if script is None else place.folder / script.attrib["name"]
            with self._noting(run, _normal(touched)):
                self._read_run(run, place)

    def _declare(self, element: Element, place: _Surroundings) -> None:
        if element.tag == "vars":
            for child in _tagged(self._children(element), *DECLARATIONS):
                self._declare(child, place)
        else:
            place.scope.declare(element)

    def _read_run(self, run: Element, place: _Surroundings) -> None:
        self._runs += 1
        if self._runs > _MAX_RUNS:
            raise Rejected(f"the suite has over {_MAX_RUNS:,} runs", run)
        children = self._children(run)
        own = self._with_template(run, children, place)
        group = next(_tagged(children, "session", "package"), None)
        requirements = own.requirements + place.sticky if group is None else group.findall("req")
        handed_down = {n: one for n, one in place.scope.variables.items() if n not in own.arguments}
        references = {element.attrib["ref"] for element in requirements if "ref" in element.attrib}
        arguments = [*handed_down.values(), *own.arguments.values()]
        try:
            factors = factors_of(arguments, place.scope, place.factors, references)
        except TooManyRounds:
            raise Rejected(f"this ties over {MAX_VALUES:,} values together", run) from None
        planned = PlannedRun(factors, _ids(requirements), place.around)
        if planned.size > _MAX_ITERATIONS:
            raise Rejected(f"this has over {_MAX_ITERATIONS:,} iterations", run)
        if group is None and not own.script:
            raise Rejected(f"this <{run.tag}> names no script", run)
        if run.tag != "run":  # a service is no test, and nor is anything in it
            return
        if group is None:
            name = "/".join((*place.packages, run.get("name", own.script)))
            for script in {own.script, own.program} - {""}:  # either may be the test's source
                self.plan.runs[_normal(place.folder / script)].append(planned)
                self.plan.scripts[name].append(_normal(place.folder / script))
            return
        within = replace(place, factors=tuple(factors))
        if group.tag == "session":
            self._read_session(group, within, filters=True)
        else:
            self._read_subpackage(group, run.get("name"), within)

    def _read_subpackage(self, element: Element, alias: str | None, place: _Surroundings) -> None:
        name = required(element, "name")
        path = _normal(place.folder / element.get("src", f"{name}/{PACKAGE_XML}"))
        if path in place.files:
            self._note(Rejected("this package runs itself", element))
        elif exists(path):
            self.read_package(path, replace(place, packages=(*place.packages, alias or name)))
        else:
            self._note(Rejected(f"there is no {os.path.relpath(path, place.folder)}", element))

    def _with_template(self, run: Element, children: list[Element], place: _Surroundings) -> _Call:
        """Read a run's script and arguments, over those of its template."""
        base = _Call()
        if (name := run.get("template")) is not None:
            base = found_in(place.templates, "template", name, run)
        script, program, requirements = base.script, base.program, base.requirements
        for element in _tagged(children, "script"):
            script, program = element.get("name", script), element.findtext("execute", program)
            requirements += tuple(_tagged(self._children(element), "req"))
        arguments = map(place.scope.argument, _tagged(children, "arg"))
        return _Call(
            script,
            program,
            requirements,
            {**base.arguments, **{one.name: one for one in arguments}},
        )

    def _children(self, parent: Element) -> list[Element]:
        """List an element's children, and note the faults of each."""
        children = [self._included(c) if c.tag.endswith("include") else c for c in parent]
        for rejected in faults_among(parent, children):
            self._note(rejected)
        return children

    def _included(self, include: Element) -> Element:
        """Give the contents of an included file as `<vars>`, for the Tester takes no others."""
        contents, file = Element("vars"), self._file_of(include)
        self._includes[contents] = include
        try:
            contents[:] = self._parsed(_normal(file.path.parent / include.get("href", ""))).top
        except Refusal:  # the build may make it, and the Tester passes over one that it lacks
            self._is_whole = False
        return contents

    def _parsed(self, path: Path) -> XmlFile:
        if path not in self._files:
            self._files[path] = XmlFile(read_bytes(path), path)
        return self._files[path]

    def _file_of(self, element: Element) -> XmlFile:
        return next(file for file in reversed(self._files.values()) if element in file.parents)

    @contextmanager
    def _noting(self, element: Element, touched: Path) -> Iterator[None]:
        """Note a fault in reading an element, and that a test or a folder is `touched` by it."""
        try:
            yield
        except Rejected as rejected:
            self._note(rejected)
            self.plan.unknown.add(touched)
        except RecursionError:
            self._note(Rejected("this refers to itself, or is nested too deep", element))
            self.plan.unknown.add(touched)

    def _note(self, rejected: Rejected) -> None:
        element = self._includes.get(rejected.element, rejected.element)
        file = self._file_of(element)
        fault = Finding("package-xml", str(rejected), file.path, file.line_of(element))
        is_certain = self._is_whole or not isinstance(rejected, Undeclared)
        self._add(fault, self.plan.faults if is_certain else self.plan.doubts)

    def _add(self, fault: Finding, faults: list[Finding]) -> None:
        fault = runs_nothing(fault)
        if len(faults) < _MAX_FAULTS and fault not in faults:
            faults.append(fault)


def _tagged(elements: Iterable[Element], *tags: str) -> Iterator[Element]:
    return (element for element in elements if element.tag in tags)


def _ids(requirements: Iterable[Element]) -> frozenset[str]:
    return frozenset(element.attrib["id"] for element in requirements if "id" in element.attrib)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
