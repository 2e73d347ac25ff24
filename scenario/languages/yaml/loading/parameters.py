"""Parameters, matrices and projects as files give them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall, suggestion
from scenario.languages.yaml.loading.document import Table, read_table
from scenario.languages.yaml.loading.pruning import prune
from scenario.languages.yaml.sniff import PROJECTS, YAML_SUFFIXES, project_files
from scenario.steps.model import Parameters, Project, Secret
from scenario.steps.placeholders import NAME
from scenario.steps.targets import parse_target


def read_parameters(holder: Table, findings: list[Finding]) -> Parameters:
    return {
        name: value if isinstance(value, str) else Secret(value["env"])
        for name, value in _named(holder, "parameters", findings).items()
    }


def read_matrix(case: Table, findings: list[Finding]) -> Mapping[str, tuple[str, ...]]:
    matrix = _named(case, "matrix", findings)
    for name, values in matrix.items():
        if not values and not matrix.faulty:
            findings.append(matrix.finding(f"{name} has no values, so nothing would run", name))
    return {name: tuple(dict.fromkeys(values)) for name, values in matrix.items()}


def _named(holder: Table, key: str, findings: list[Finding]) -> Table:
    table: Table = holder.get(key, Table())
    for name in table:
        if not re.fullmatch(NAME, name):
            message = f'"{name}" cannot name a parameter: use letters, digits, _ and -'
            findings.append(table.finding(message, name))
        if table[name] == "" or (isinstance(table[name], list) and "" in table[name]):
            findings += table.blanks(name)
    return table


def load_project(root: Path, name: str, protocols: Sequence[str] = ()) -> Project:
    """Load a project by its name, or by its file's path as the shell completes it."""
    files, typed = project_files(root), Path(name)
    if name not in files and (root / PROJECTS).resolve() in (
        (start / typed.parent).resolve() for start in (Path.cwd(), root, root / PROJECTS)
    ):
        name = typed.stem if typed.suffix in YAML_SUFFIXES else typed.name
    if name not in files:
        if name.endswith(YAML_SUFFIXES):
            raise WrongCall(f"{name} is no project: those are the files in {root / PROJECTS}")
        raise WrongCall(f"there is no {PROJECTS}/{name}.yaml in {root}{suggestion(name, files)}")
    findings: list[Finding] = []
    table = read_table(read_bytes(files[name]), files[name], findings)
    findings += prune(table, "project")
    parameters, targets = read_parameters(table, findings), []
    written = table.get("targets", [])
    for text in [written] if isinstance(written, str) else written:
        try:
            targets.append(parse_target(text, protocols))
        except WrongCall as error:
            findings.append(table.finding(str(error), "targets"))
    if findings:
        raise Refusal(*sorted(findings, key=lambda finding: finding.line))
    return Project(name, parameters, tuple(targets))
