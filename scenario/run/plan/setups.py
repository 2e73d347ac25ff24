"""A package's setup and teardown as variants, from either language."""

from pathlib import Path

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.run.model import Program, RunnableSetup, RunnableVariant, position
from scenario.run.plan.reasons import told
from scenario.steps.actions import needs_of
from scenario.steps.capturing import captured_by
from scenario.steps.model import Action
from scenario.steps.targets import Target


def runnable_setup(path: Path, root: Path) -> RunnableSetup:
    """Read one of the files that `setups_of` gives. If it is broken, so are its tests."""
    try:
        return _python(path, root) if path.suffix == ".py" else _yaml(path, root)
    except Refusal as refusal:
        nothing = _variant("", path, root, (), (), frozenset())
        return RunnableSetup(nothing, None, None, told(root, list(refusal.findings)))


def _yaml(path: Path, root: Path) -> RunnableSetup:
    from scenario.languages.yaml.loading.setups import load_setup

    setup, teardown, findings, _ = load_setup(path, root)
    if findings:
        raise Refusal(*findings)
    setup = tuple(action._replace(origins=()) for action in setup)
    teardown = tuple(
        a._replace(origins=(), fields={**a.fields, "kind": "cleanup"}) for a in teardown
    )
    # What the teardown needs must be there before the setup begins.
    needs, later = needs_of((*setup, *teardown)), frozenset(needs_of(teardown))
    return RunnableSetup(
        _variant("", path, root, setup, needs, frozenset(needs)),
        _variant("", path, root, teardown, (), later) if teardown else None,
        frozenset().union(*map(captured_by, setup)),
    )


def _python(path: Path, root: Path) -> RunnableSetup:
    from scenario.languages.python.setups import read_setup
    from scenario.run.plan.programs import read_program

    module, setup, teardown, needs, gives = read_setup(data := read_bytes(path), path)
    if module.findings:
        raise Refusal(*module.findings)
    program, names = read_program(path, data, module, root)
    # With no function for it there is still a teardown: the module and its threads end there.
    return RunnableSetup(
        _variant(" ".join(setup), path, root, program, needs, names),
        _variant(" ".join(teardown), path, root, program, (), names),
        gives,
    )


def _variant(
    functions: str,
    path: Path,
    root: Path,
    body: tuple[Action, ...] | Program,
    needs: tuple[str, ...],
    names: frozenset[str] | None,
) -> RunnableVariant:
    return RunnableVariant(functions, Target(), position(root, path, 1), body, needs, names)
