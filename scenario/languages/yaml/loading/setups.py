"""Reading a `package.yaml`, and what the setups above a file leave open for it."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal
from scenario.languages.setups import setups_of
from scenario.languages.yaml.loading.actions import ActionReader
from scenario.languages.yaml.loading.document import read_table
from scenario.languages.yaml.loading.merging import Merger
from scenario.languages.yaml.loading.pruning import prune
from scenario.languages.yaml.sniff import SHARED_STEPS, sharing_folders
from scenario.steps.command import Context
from scenario.steps.model import Action
from scenario.steps.validation import faults_of, unknowing


class SetupState(NamedTuple):
    """What is known, ahead of a run, of the state that setups leave: which ports are open."""

    states: Mapping[type, Any] = {}
    certain: bool = True

    def context(self, values: Mapping[str, str]) -> Context:
        """Make a context in which to validate the actions that come next."""
        context = unknowing(values)
        context.states, context.certain = deepcopy(dict(self.states)), self.certain
        return context


class SetupFile(NamedTuple):
    """All that a `package.yaml` says."""

    setup: tuple[Action, ...] = ()
    teardown: tuple[Action, ...] = ()
    findings: tuple[Finding, ...] = ()
    leaves: SetupState = SetupState(certain=False)


def load_setup(path: Path, root: Path) -> SetupFile:
    """Read one of the files that `setups_of` gives, with its faults as findings."""
    files = setups_of(path.parent, root)
    return _last_of(files[: files.index(path) + 1], root)


def surroundings_of(folder: Path, root: Path) -> SetupState:
    """Work out what the setups of a folder leave for its case files."""
    files = setups_of(folder, root)
    return _last_of(files, root).leaves if files else SetupState()


def _last_of(files: list[Path], root: Path) -> SetupFile:
    shared = (folder / SHARED_STEPS for folder in sharing_folders(files[-1].parent, root))
    try:
        contents = tuple(map(read_bytes, (*files, *filter(exists, shared))))
    except Refusal as refusal:
        return SetupFile(findings=tuple(refusal.findings))
    return _read(tuple(files), root, contents)


@lru_cache(maxsize=32)
def _read(files: tuple[Path, ...], root: Path, contents: tuple[bytes, ...]) -> SetupFile:
    """Read the last file after those before it. `contents` are of all that this depends on."""
    if (path := files[-1]).suffix == ".py":
        return SetupFile()
    around = _last_of(list(files[:-1]), root).leaves if files[:-1] else SetupState()
    findings: list[Finding] = []
    try:
        table = read_table(contents[len(files) - 1], path, findings)
    except Refusal as refusal:
        return SetupFile(findings=(*findings, *refusal.findings))
    findings += prune(table, "package")
    merger = Merger(root, findings)

    def actions(key: str, around: SetupState) -> tuple[Action, ...]:
        reader = ActionReader(root, merger, findings, around.context)
        merged = merger.steps(table.get(key, []), None)
        for layers in filter(reader.is_todo, merged.values()):
            findings.append(layers.finding(f"a step of {key} cannot be left to do", "todo"))
        return reader.actions(merged)

    setup, context = actions("setup", around), around.context({})
    sound = not [*faults_of(setup, {}, context)] and not findings
    leaves = SetupState(context.states, context.certain and sound)
    teardown = actions("teardown", leaves)
    return SetupFile(setup, teardown, tuple(dict.fromkeys(findings)), leaves)
