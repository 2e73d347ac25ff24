"""From pytest's paths to suites and their items. Ordinary tests are collected as ever."""

from pathlib import Path

import pytest

from scenario.core.findings import Refusal, WrongCall
from scenario.pytest_plugin.items import Argument, SuiteCollector
from scenario.suite.root import Suite, suite_around
from scenario.suite.selection import UnknownName, picks

_COLLECTORS = pytest.StashKey[list[SuiteCollector]]()
_FILES = pytest.StashKey[set[Path]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "scenario_check: a drift check, which needs no bench")
    config.addinivalue_line("markers", "scenario_run: a capability on a target")


def pytest_collection(session: pytest.Session) -> bool:
    try:
        suites, ordinary = _sorted_arguments(session.config)
        collectors = [
            SuiteCollector.from_parent(session, name=suite.root.name, suite=suite, arguments=own)
            for suite, own in suites
        ]
    except (Refusal, WrongCall) as error:
        raise pytest.UsageError(f"scenario: {error}") from error
    session.config.stash[_COLLECTORS] = collectors
    session.config.stash[_FILES] = {item.path for one in collectors for item in one.items}
    session.perform_collect(ordinary)
    return True


def _sorted_arguments(
    config: pytest.Config,
) -> tuple[list[tuple[Suite, list[Argument]]], list[str]]:
    """Each suite with the arguments that are in it, and those that pytest itself should see."""
    given = config.args_source == pytest.Config.ArgsSource.ARGS
    suites: dict[Path, tuple[Suite, list[Argument]]] = {}
    ordinary = [] if given else config.args
    for text in config.args if given else ["."]:
        file, _, name = text.partition("::")
        path = (config.invocation_params.dir / file).resolve()
        if suite := _suite_with_tests_at(path):
            suites.setdefault(suite.root, (suite, []))[1].append(Argument(path, name))
        if given and (not suite or path.is_dir()):
            ordinary.append(text)
    if not suites:
        raise WrongCall("no test is described under the given paths")
    return list(suites.values()), ordinary


def _suite_with_tests_at(path: Path) -> Suite | None:
    if not path.exists():
        return None
    suite = suite_around(path if path.is_dir() else path.parent)
    try:
        folders = [pick.folder for pick in picks(suite, [str(path)])]
    except UnknownName:
        return None
    return suite if any(folder.describes_tests() for folder in folders) else None


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """A procedure is no module of pytest's, even when it is named test_something.py."""
    return collection_path.resolve() in config.stash.get(_FILES, ()) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Before -k, -m and --lf make their choice."""
    for collector in session.config.stash.get(_COLLECTORS, []):
        items += session.genitems(collector)


def pytest_sessionfinish(session: pytest.Session) -> None:
    for collector in session.config.stash.get(_COLLECTORS, []):
        try:
            collector.recording.close()
        except WrongCall as error:  # the store has failed
            pytest.exit(f"scenario: {error}", pytest.ExitCode.INTERRUPTED)
