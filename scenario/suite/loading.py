"""Loading case files, procedures and package setups as variants that can be run.

All that comes out is plain data, so that it can be pickled and no syntax tree stays in memory.
Each language is imported when its first file is met.
"""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position
from scenario.languages.file_kinds import setups_of
from scenario.languages.interface import Implementation, Outline
from scenario.languages.marks import marks_in
from scenario.spec.model import Row, Spec, Step, StepPath, flatten, nest
from scenario.steps.actions import captured_by, keys_of, needs_of
from scenario.steps.model import Action, KnownFailure, Secret
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import Target
from scenario.suite.root import Suite, as_reason, position_in

if TYPE_CHECKING:
    from scenario.languages.python.imports import Import
    from scenario.languages.python.reading import Module

# A test's steps in order, each with its line in the markdown.
DescribedSteps = tuple[tuple[StepPath, Position[str]], ...]


Compiler = Callable[[ast.Module, Path], bytes]  # may change the tree


class Program(NamedTuple):
    """A Python procedure with the modules that it imports from under the root."""

    path: Path
    root: Path
    sources: Mapping[Path, bytes]
    listing: str  # their syntax trees, written out. Stored hashes cover this text
    bytecode: bytes = b""  # of its own file, if it was loaded for a run


class Variant(NamedTuple):
    """One way of doing a test, or one half of a package setup, in either language."""

    id: str
    target: Target
    source: Position[str]
    body: tuple[Action, ...] | Program
    needs: tuple[str, ...]  # the parameters that it cannot start without
    names: frozenset[str] | None  # those that it could use; None for any
    parameters: Mapping[str, str | Secret] = {}
    unfinished: bool = False
    drift: str = ""  # how it differs from the markdown
    outline: DescribedSteps = ()  # the steps that it must carry out, as it words them
    marks: str = ""  # those of `sync` that are left in it, and keep it from running
    known_failure: KnownFailure | None = None
    functions: tuple[str, ...] = ()  # those of a Program to call, in order

    def could_use(self, name: str) -> bool:
        """Whether the value of a parameter can have any effect on it."""
        if self.names is None or name in self.names:
            return True
        if name not in PORT_PARAMETERS:
            return False
        return isinstance(self.body, Program) or any(map(_may_open_a_port, self.body))


class PackageSetup(NamedTuple):
    """A `package.yaml` or `package.py`."""

    setup: Variant
    teardown: Variant | None
    gives: frozenset[str] | None  # the names of the values that it captures; None if not known
    error: str = ""  # why it cannot run


class RunnableFile(NamedTuple):
    """All that a case file or a procedure says. The default is that of a test with neither."""

    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()
    capability: Mapping[str, Any] = {}  # the fields that a case file gives
    legible: bool = True  # those fields could be read, whatever else is wrong
    defaults: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    steps: tuple[Step, ...] = ()  # those that its variants name, if it has no markdown


def load_file(
    suite: Suite, path: Path, reference: str, spec: Spec | None, compiler: Compiler | None = None
) -> RunnableFile:
    """Load a test's case file or procedure. Whatever is wrong with it is in the findings.

    A run gives a `compiler`, which spares its workers parsing each procedure a second time.
    """
    try:
        if path.suffix == ".py":
            return _load_procedure(suite, path, spec, compiler)
        return _load_case_file(suite, path, reference, spec)
    except Refusal as refusal:
        return RunnableFile(findings=refusal.findings, legible=spec is not None)


def described_steps(root: Path, spec: Spec) -> DescribedSteps:
    """List the markdown's steps, each before its sub-steps."""
    return tuple(_with_paths(flatten(spec.steps), position_in(root, spec.path).path))


def _with_paths(rows: Iterable[Row], file: str) -> Iterator[tuple[StepPath, Position[str]]]:
    path = StepPath()
    for row in rows:
        path = (*path[: row.depth - 1], row.text)
        yield path, Position(file, row.line)


def _may_open_a_port(action: Action) -> bool:
    """Whether its command is a serial one, or one that is not known until it is filled in."""
    keys = keys_of(action)
    return "command" in action.fields and (not keys or "port" in keys or "baudrate" in keys)


class _Markdown:
    """Holds the variants of one file against their markdown, if they have any."""

    def __init__(self, suite: Suite, spec: Spec | None, implementation: Path) -> None:
        self._suite, self._spec, self._implementation = suite, spec, implementation
        self._steps = described_steps(suite.root, spec) if spec else ()
        self._shape = [(path[-1], len(path)) for path, _ in self._steps]

    def compare(self, rows: tuple[Row, ...]) -> tuple[str, DescribedSteps]:
        """Give the first difference that `check` would report, and the steps to carry out.

        Where the texts differ only in ways that do not count, those are as the code words them.
        """
        spec, suite = self._spec, self._suite
        if spec is None or [(row.text, row.depth) for row in rows] == self._shape:
            return "", self._steps
        from scenario.suite.drift import align_as_read, drift_of, wanted_rows

        for finding in drift_of(spec, self._implementation, Implementation((Outline(rows),))):
            if finding.rule not in suite.settings.ignore:
                return as_reason(suite.root, [finding]), self._steps
        markdown_lines = {
            (pair.found.text, pair.found.depth, pair.found.line): pair.wanted.line
            for pair in align_as_read(wanted_rows(spec, self._implementation), rows)
            if pair.found and pair.wanted
        }
        steps, path = [], StepPath()
        for row in rows:
            path = (*path[: row.depth - 1], row.text)
            line = markdown_lines.get((row.text, row.depth, row.line))
            if line is not None:
                steps.append((path, position_in(suite.root, spec.path, line)))
        return "", tuple(steps)


# Case files


def _load_case_file(suite: Suite, path: Path, reference: str, spec: Spec | None) -> RunnableFile:
    from scenario.languages.yaml.reading import capability_drift, load, rows_of, variant_marks

    source = suite.source(path)
    case = load(source, spec)
    file = RunnableFile(
        (), case.findings, case.capability, case.legible, case.parameters, case.matrix
    )
    if case.findings:  # so its variants may not be the intended ones
        return file
    drift = ""
    if spec and "capability-drift" not in suite.settings.ignore:
        drift = as_reason(suite.root, [*capability_drift(case, spec, reference)])
    markdown, marks = _Markdown(suite, spec, path), marks_in(source.data, path)
    variants, outlines = [], []
    for written in case.variants:
        actions = _for_a_run(written.steps)
        needs = needs_of(actions)
        outlines.append(rows_of(written))
        step_drift, outline = markdown.compare(outlines[-1])
        own_marks = variant_marks(marks, case, written) if marks else ()
        variants.append(
            Variant(
                written.id,
                written.target,
                position_in(suite.root, path, written.origin.line),
                actions,
                needs=needs,
                names=frozenset(needs),
                parameters=written.parameters,
                unfinished=written.unfinished,
                drift=drift or step_drift,
                outline=outline,
                marks=as_reason(suite.root, own_marks),
                known_failure=written.known_failure,
            )
        )
    return file._replace(variants=tuple(variants), steps=() if spec else _merged(outlines))


def _for_a_run(actions: Iterable[Action]) -> tuple[Action, ...]:
    """Mark the actions of a sound file as validated, and cut them loose from its YAML nodes."""
    return tuple(replace(action, origins=(), is_validated=True) for action in actions)


def _merged(outlines: Iterable[Sequence[Row]]) -> tuple[Step, ...]:
    """Make one tree of the steps of several variants, in the order in which they first come."""
    # A step's number is the order of its first appearance, after the numbers of its parents.
    numbers: dict[tuple[tuple[int, ...], str, int], tuple[int, ...]] = {}
    merged: dict[tuple[int, ...], Row] = {}
    for rows in outlines:
        seen = Counter[tuple[tuple[int, ...], str]]()  # a step that a variant repeats is a new one
        number: tuple[int, ...] = ()
        for row in rows:
            parent = number[: row.depth - 1]
            seen[parent, row.text] += 1
            step = parent, row.text, seen[parent, row.text]
            number = numbers.setdefault(step, (*parent, len(numbers)))
            merged.setdefault(number, row)
    return nest(merged[number] for number in sorted(merged))


# Procedures


def _load_procedure(
    suite: Suite, path: Path, spec: Spec | None, compiler: Compiler | None
) -> RunnableFile:
    from scenario.languages.python.reading import read_module

    data = read_bytes(path)
    described = tuple(parameter.name for parameter in spec.parameters) if spec else ()
    module = read_module(data, path, suite.settings.protocols, described)
    try:
        program, names = _load_program(suite.root, path, data, module)
    except Refusal as refusal:
        raise Refusal(*module.findings, *refusal.findings) from refusal
    if compiler:
        program = program._replace(bytecode=compiler(module.tree, path))
    markdown = _Markdown(suite, spec, path)
    variants = []
    for function in module.variants:
        drift, outline = markdown.compare(function.rows)
        variants.append(
            Variant(
                function.id,
                function.target,
                position_in(suite.root, path, function.line),
                program,
                needs=described + function.parameters,
                names=None if names is None else names.union(described),
                unfinished=function.unfinished,
                drift=drift,
                outline=outline,
                marks=as_reason(suite.root, function.marks),
                known_failure=function.known_failure,
                functions=(function.id,),
            )
        )
    return RunnableFile(tuple(variants), module.findings)


class _PythonFile(NamedTuple):
    """What is kept of a Python file once its syntax tree is gone."""

    listing: str
    imports: list["Import"]
    names: frozenset[str] | None  # of the parameters that it could use; None for any


def _load_program(
    root: Path, path: Path, data: bytes, module: "Module"
) -> tuple[Program, frozenset[str] | None]:
    """Load a file with its helpers, and name the parameters that they could use; None for any."""
    from scenario.languages.python.imports import helpers_of

    sources = {path: data}
    files = {path: _python_file(module.tree, module.names, path)}

    def imports_of(file: Path) -> list["Import"]:
        if file not in files:
            sources[file] = read_bytes(file)
            files[file] = _helper(sources[file], file)
        return files[file].imports

    in_order = [path, *helpers_of(path, root, imports_of)]
    listing = "\n".join(f"# {position_in(root, file)}\n{files[file].listing}" for file in in_order)
    named = [file.names for file in files.values()]
    names = None if None in named else frozenset().union(*filter(None, named))
    return Program(path, root, sources, listing), names


@lru_cache(maxsize=64)
def _helper(data: bytes, path: Path) -> _PythonFile:
    from scenario.languages.python.survey import Survey, usable_names
    from scenario.languages.python.syntax import parse, refusing_deep_code

    tree = parse(data, path)
    with refusing_deep_code(path):
        return _python_file(tree, usable_names(Survey(tree)), path)


def _python_file(tree: ast.Module, names: frozenset[str] | None, path: Path) -> _PythonFile:
    from scenario.languages.python.imports import imports_in
    from scenario.languages.python.syntax import refusing_deep_code

    with refusing_deep_code(path):
        return _PythonFile(ast.unparse(tree), list(imports_in(tree.body)), names)


# Package setups


class SetupLoader:
    """Loads the setups of a suite's packages, each once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_file: dict[Path, PackageSetup] = {}
        self._by_directory: dict[Path, tuple[PackageSetup, ...]] = {}

    def setups_in(self, directory: Path) -> tuple[PackageSetup, ...]:
        """Give the setups that serve the tests of a directory, the outermost first."""
        if directory not in self._by_directory:
            files = setups_of(directory, self._root)
            self._by_directory[directory] = tuple(map(self._load, files))
        return self._by_directory[directory]

    def _load(self, path: Path) -> PackageSetup:
        if path not in self._by_file:
            blank = Variant("", Target(), position_in(self._root, path, 1), (), (), frozenset())
            load = self._from_python if path.suffix == ".py" else self._from_yaml
            try:
                self._by_file[path] = load(path, blank)
            except Refusal as refusal:
                error = as_reason(self._root, refusal.findings)
                self._by_file[path] = PackageSetup(blank, None, None, error)
        return self._by_file[path]

    def _from_yaml(self, path: Path, blank: Variant) -> PackageSetup:
        from scenario.languages.yaml.loading import load_setup

        file = load_setup(path, self._root)
        if file.findings:
            raise Refusal(*file.findings)
        opening = _for_a_run(file.setup)
        closing = tuple(
            replace(action, fields={**action.fields, "kind": "cleanup"})
            for action in _for_a_run(file.teardown)
        )
        needs = needs_of((*opening, *closing))  # the teardown's too, before the setup begins
        setup = blank._replace(body=opening, needs=needs, names=frozenset(needs))
        teardown = blank._replace(body=closing, names=frozenset(needs_of(closing)))
        gives = frozenset().union(*map(captured_by, opening))
        return PackageSetup(setup, teardown if closing else None, gives)

    def _from_python(self, path: Path, blank: Variant) -> PackageSetup:
        from scenario.languages.python.reading import read_setup

        data = read_bytes(path)
        file = read_setup(data, path)
        if file.module.findings:
            raise Refusal(*file.module.findings)
        program, names = _load_program(self._root, path, data, file.module)
        either = blank._replace(body=program, names=names)
        setup = either._replace(id=" ".join(file.setup), functions=file.setup, needs=file.needs)
        # With no function for it there is still a teardown: the module and its threads end there.
        teardown = either._replace(id=" ".join(file.teardown), functions=file.teardown)
        return PackageSetup(setup, teardown, file.gives)
