"""Loading case files, setups, shared steps and projects, with every fault that they have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall, suggestion
from scenario.core.patterns import regex
from scenario.languages.file_kinds import (
    PROJECTS,
    SHARED_STEPS,
    YAML_SUFFIXES,
    project_files,
    setups_of,
    sharing_folders,
)
from scenario.languages.yaml.actions import ActionReader, Layers, StepMerger
from scenario.languages.yaml.document import Table, WrittenMapping, read_table
from scenario.languages.yaml.schema import prune
from scenario.spec.labels import (
    fault_in_requirements,
    is_ambiguous,
    requirement_ids,
    suite_names,
    target_names,
)
from scenario.steps.command import CommandState
from scenario.steps.model import (
    STATUSES,
    Action,
    KnownFailure,
    Parameters,
    Project,
    Secret,
    read_known_failure,
)
from scenario.steps.placeholders import NAME
from scenario.steps.targets import Target, fault_in_targets, identity, parse_target
from scenario.steps.validation import context_before_a_run, validate

MAX_STEPS = 1_000_000  # in all the variants of a file, after inheritance

_WRITTEN_SECRET = regex(  # as in `TOKEN: {env: MY_TOKEN}`, on one line or two
    r"""(?<![\w-])([\w-]++)["']?[ \t]*:(?:\s|&\S+|#.*)*+\{?\s*+["']?env["']?[ \t]*:\W*+(\w+)"""
)
_TEXT_FIELDS = ("id", "title", "description", "category", "priority", "status", "acceptance")
_LIST_FIELDS = ("preconditions", "suite", "requirements", "targets")


class WrittenVariant(NamedTuple):
    """One entry of `variants`, with all that it inherits.

    The origins of each action are the mappings that it was merged from.
    """

    id: str
    target: Target
    parameters: Parameters
    steps: tuple[Action, ...]
    extends: str
    origin: WrittenMapping
    unfinished: bool = False  # one of its steps says `todo: true`
    known_failure: KnownFailure | None = None


class CaseFile(NamedTuple):
    """All that a case file says, after `extends` and `use`."""

    path: Path
    capability: Mapping[str, Any] = {}  # the fields given; preconditions and suite are tuples
    parameters: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    variants: tuple[WrittenVariant, ...] = ()
    findings: tuple[Finding, ...] = ()  # with any, the variants may not be the intended ones
    legible: bool = False  # whatever else is wrong, the capability is the intended one
    origin: WrittenMapping | None = None

    def lineage(self, variant: WrittenVariant) -> list[WrittenVariant]:
        """List a variant, its parent, and so on."""
        by_id = {one.id: one for one in self.variants if one.origin.entry("id")}
        lineage = [variant]
        while lineage[-1].extends in by_id:
            lineage.append(by_id[lineage[-1].extends])
        return lineage


def load_case(
    data: bytes, path: Path, root: Path, protocols: Sequence[str] = (), described: bool = False
) -> CaseFile:
    """Read a case file, with its faults as findings. A `described` one needs no id or title."""
    findings: list[Finding] = []
    try:
        table = read_table(data, path, findings)
        findings += prune(table, "case")
        case = CaseFile(
            path,
            _capability(table, described, protocols, findings),
            _parameters(table, findings),
            _matrix(table, findings),
            _VariantReader(path.parent, root, protocols, findings).read(table),
            legible=not table.faulty,
            origin=table.origin,
        )
    except Refusal as refusal:
        case = CaseFile(path)
        findings += refusal.findings
    in_order = sorted(dict.fromkeys(findings), key=lambda f: (f.path != path, f.path, f.line))
    return case._replace(findings=tuple(in_order))


def secrets_in(data: bytes, path: Path) -> Iterator[Parameters]:
    """Yield the secrets that a case file declares, whatever is wrong with it."""
    try:
        case = read_table(data, path, [])
    except Refusal:  # so its text is all that there is
        for name, variable in _WRITTEN_SECRET.findall(data.decode(errors="replace")):
            yield {name: Secret(variable)}
        return
    prune(case, "case")
    for holder in (case, *case.get("variants", ())):
        yield _parameters(holder, [])


def _capability(
    table: Table, described: bool, protocols: Sequence[str], findings: list[Finding]
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key in (*_TEXT_FIELDS, *_LIST_FIELDS):
        if key in table:
            texts = tuple(item.strip() for item in _as_list(table[key]) if item.strip())
            if texts:
                given[key] = texts if key in _LIST_FIELDS else "\n".join(texts)
    for key in ("id", "title"):
        if not (key in given or described or table.faulty):
            findings.append(table.finding(f"{key} is missing, and no markdown gives it", key))
    if "targets" in given:
        given["targets"] = target_names(given["targets"])
        if fault := fault_in_targets(given["targets"], protocols):
            findings.append(table.finding(fault, "targets"))
    if "requirements" in given:
        if fault := fault_in_requirements(given["requirements"]):
            findings.append(table.finding(fault, "requirements"))
        given["requirements"] = requirement_ids(given["requirements"])
    if "suite" in given:
        given["suite"] = suite_names(given["suite"])
        if isinstance(table["suite"], str) and is_ambiguous(table["suite"]):
            message = "put commas between suites, or [brackets] around one name with spaces"
            findings.append(table.finding(message, "suite"))
            table.faulty = True
            del given["suite"]
    if "status" in given:
        given["status"] = status = given["status"].lower()
        if status not in STATUSES:
            message = f"status must be one of {', '.join(STATUSES)}{suggestion(status, STATUSES)}"
            findings.append(table.finding(message, "status"))
    return given


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _parameters(holder: Table, findings: list[Finding]) -> Parameters:
    if "parameters" not in holder:
        return {}
    table: Table = holder["parameters"]
    _check_names_and_values(table, findings)
    return {
        name: value if isinstance(value, str) else Secret(value["env"])
        for name, value in table.items()
    }


def _matrix(case: Table, findings: list[Finding]) -> Mapping[str, tuple[str, ...]]:
    if "matrix" not in case:
        return {}
    matrix: Table = case["matrix"]
    _check_names_and_values(matrix, findings)
    for name, values in matrix.items():
        if not values and not matrix.faulty:
            findings.append(matrix.finding(f"{name} has no values, so nothing would run", name))
    return {name: tuple(dict.fromkeys(values)) for name, values in matrix.items()}


def _check_names_and_values(parameters: Table, findings: list[Finding]) -> None:
    for name, value in parameters.items():
        if not re.fullmatch(NAME, name):
            message = f'"{name}" cannot name a parameter: use letters, digits, _ and -'
            findings.append(parameters.finding(message, name))
        if value == "" or (isinstance(value, list) and "" in value):
            findings += parameters.blanks(name)


class _ResolvedVariant(NamedTuple):
    variant: WrittenVariant
    steps: Mapping[int, Layers]  # for its heirs to build on
    sound: bool  # its target is the intended one


class _VariantReader:
    """Reads the variants of one case file, each after the one that it extends."""

    def __init__(
        self, folder: Path, root: Path, protocols: Sequence[str], findings: list[Finding]
    ) -> None:
        self._protocols, self._findings = protocols, findings
        self._merger = StepMerger(root, findings)
        self._reader = ActionReader(root, findings, state_after_setups(folder, root))
        self._tables: list[Table] = []
        self._index_by_id: dict[str, int] = {}
        self._resolved: dict[int, _ResolvedVariant | None] = {}  # None if a parent is broken
        self._hints: dict[str, str] = {}  # by an unknown id, which many variants may extend
        self._step_count = 0

    def read(self, case: Table) -> tuple[WrittenVariant, ...]:
        self._tables = tables = case.get("variants", [])
        if not (tables or case.faulty):
            self._report(case, "there must be at least one variant", "variants")
        for index, table in enumerate(tables):
            if "id" in table:
                first = tables[self._index_by_id.setdefault(table["id"], index)]
                if first is not table:
                    message = f"the id {table['id']} is also on line {first.origin.line}"
                    self._report(table, message, "id")
        results = [self._resolve(index) for index in range(len(tables))]
        by_target: dict[Target, WrittenVariant] = {}
        for table, result in zip(tables, results, strict=True):
            if result and result.sound:
                other = by_target.setdefault(result.variant.target, result.variant)
                if other is not result.variant:
                    where = f"the variant on line {other.origin.line}"
                    self._report(table, f"{where} serves the same target, {other.target}")
        return tuple(result.variant for result in results if result)

    def _resolve(self, index: int) -> _ResolvedVariant | None:
        """Resolve a variant and its ancestors, in a loop since the chain may be long."""
        chain: dict[int, Table] = {}
        current: int | None = index
        while current is not None and current not in self._resolved:
            table = self._tables[current]
            if current in chain:
                names = " > ".join(link.get("id", "") for link in (*chain.values(), table))
                self._report(table, f"variants extend each other in a cycle: {names}", "extends")
                break
            chain[current] = table
            current = self._index_by_id.get(table["extends"]) if "extends" in table else None
        for link in reversed(chain):
            self._resolved[link] = self._with_parent(chain[link])
        return self._resolved[index]

    def _with_parent(self, table: Table) -> _ResolvedVariant | None:
        if "extends" not in table:
            return self._variant(table, None)
        name = table["extends"]
        if name in self._index_by_id:
            parent = self._resolved.get(self._index_by_id[name])
            return self._variant(table, parent) if parent else None
        if name not in self._hints:
            self._hints[name] = suggestion(name, self._index_by_id)
        message = f"there is no variant {name} in this file{self._hints[name]}"
        self._report(table, message, "extends")
        return None

    def _variant(self, table: Table, parent: _ResolvedVariant | None) -> _ResolvedVariant:
        target, sound = self._target(table, parent)
        own_steps = table.get("steps", [])
        steps = self._merger.steps(own_steps, parent.steps if parent else None)
        self._step_count += len(steps)
        if self._step_count > MAX_STEPS:
            message = f"the variants have more than {MAX_STEPS:,} steps between them"
            raise Refusal(Finding.at(table.origin.place(), "limit", message))
        if sound and not steps and not any(step.faulty for step in own_steps):
            self._report(table, "the variant has no steps", "steps")
        inherited = parent.variant.parameters if parent else {}
        variant = WrittenVariant(
            id=table.get("id") or str(target),
            target=target,
            parameters={**inherited, **_parameters(table, self._findings)},
            steps=self._reader.actions(steps),
            extends=table.get("extends", ""),
            origin=table.origin,
            unfinished=any(map(self._reader.is_todo, steps.values())),
            known_failure=self._known_failure(table),
        )
        return _ResolvedVariant(variant, steps, sound)

    def _known_failure(self, table: Table) -> KnownFailure | None:
        try:
            return read_known_failure(table["known_failure"]) if "known_failure" in table else None
        except ValueError as error:
            self._report(table, str(error), "known_failure")
            return None

    def _target(self, table: Table, parent: _ResolvedVariant | None) -> tuple[Target, bool]:
        """Give a variant's target, and whether it is the intended one."""
        target = parent.variant.target if parent else Target()
        sound = not table.faulty and (parent is None or parent.sound)
        for key in Target._fields:
            if key in table:
                try:
                    target = identity(*target._replace(**{key: table[key]}), self._protocols)
                except ValueError as error:
                    self._report(table, str(error), key)
                    sound = False
        return target, sound

    def _report(self, table: Table, message: str, key: str = "") -> None:
        self._findings.append(table.finding(message, key))


# Setups.


class SetupFile(NamedTuple):
    """All that a `package.yaml` says."""

    setup: tuple[Action, ...] = ()
    teardown: tuple[Action, ...] = ()
    findings: tuple[Finding, ...] = ()
    leaves: CommandState = CommandState(is_known=False)


def load_setup(path: Path, root: Path) -> SetupFile:
    """Read one of the files that `setups_of` gives, with its faults as findings."""
    files = setups_of(path.parent, root)
    return _innermost_setup(files[: files.index(path) + 1], root)


def state_after_setups(folder: Path, root: Path) -> CommandState:
    """Work out what the setups of a folder leave for its case files."""
    return _state_after(setups_of(folder, root), root)


def _state_after(files: Sequence[Path], root: Path) -> CommandState:
    return _innermost_setup(files, root).leaves if files else CommandState()


def _innermost_setup(files: Sequence[Path], root: Path) -> SetupFile:
    """Read the last of some setups, after those before it."""
    shared = (folder / SHARED_STEPS for folder in sharing_folders(files[-1].parent, root))
    try:
        contents = tuple(map(read_bytes, (*files, *filter(exists, shared))))
    except Refusal as refusal:
        return SetupFile(findings=refusal.findings)
    return _read_setup(tuple(files), root, contents)


@lru_cache(maxsize=32)
def _read_setup(files: tuple[Path, ...], root: Path, contents: tuple[bytes, ...]) -> SetupFile:
    """`contents` are those of the files, and then of all else that the result depends on."""
    *outer, path = files
    if path.suffix == ".py":
        return SetupFile()
    before = _state_after(outer, root)
    findings: list[Finding] = []
    try:
        table = read_table(contents[len(outer)], path, findings)
    except Refusal as refusal:
        return SetupFile(findings=(*findings, *refusal.findings))
    findings += prune(table, "package")
    merger = StepMerger(root, findings)

    def actions(key: str, state: CommandState) -> tuple[Action, ...]:
        reader = ActionReader(root, findings, state)
        steps = merger.steps(table.get(key, []))
        for step in filter(reader.is_todo, steps.values()):
            findings.append(step.finding(f"a step of {key} cannot be left to do", "todo"))
        return reader.actions(steps)

    setup, context = actions("setup", before), context_before_a_run({}, before)
    faults = validate(setup, {}, context).faults  # which leaves its state in the context
    after = context.for_next_case()._replace(is_known=context.is_known and not (faults or findings))
    teardown = actions("teardown", after)
    return SetupFile(setup, teardown, tuple(dict.fromkeys(findings)), after)


# Shared steps and projects.


def check_shared_steps(folder: Path, root: Path) -> list[Finding]:
    """Find the faults of a folder's shared steps, whether or not any case uses them."""
    findings: list[Finding] = []
    merger = StepMerger(root, findings)
    for table in merger.shared_in(folder).values():
        for step in merger.steps([table]).values():
            step.faulty = True  # what it leaves out, its users may give
            ActionReader(root, findings, CommandState()).actions({0: step})
    return list(dict.fromkeys(findings))


def load_project(root: Path, name: str, protocols: Sequence[str] = ()) -> Project:
    """Load a project by its name, or by its file's path as the shell completes it."""
    path = _project_file(root, name)
    findings: list[Finding] = []
    table = read_table(read_bytes(path), path, findings)
    findings += prune(table, "project")
    parameters, targets = _parameters(table, findings), []
    for text in _as_list(table.get("targets", [])):
        try:
            targets.append(parse_target(text, protocols))
        except WrongCall as error:
            findings.append(table.finding(str(error), "targets"))
    if findings:
        raise Refusal(*sorted(findings, key=lambda finding: finding.line))
    return Project(path.stem, parameters, tuple(targets))


def _project_file(root: Path, name: str) -> Path:
    files, folder, typed = project_files(root), root / PROJECTS, Path(name)
    if name not in files:
        meant = ((start / typed.parent).resolve() for start in (Path.cwd(), root, folder))
        if folder.resolve() in meant:
            name = typed.stem if typed.suffix in YAML_SUFFIXES else typed.name
    if name in files:
        return files[name]
    if name.endswith(YAML_SUFFIXES):
        raise WrongCall(f"{name} is no project: those are the files in {folder}")
    raise WrongCall(f"there is no {PROJECTS}/{name}.yaml in {root}{suggestion(name, files)}")
