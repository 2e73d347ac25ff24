"""pytest's hooks: from its paths to suites and their items. Ordinary tests run as ever."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import pytest

from scenario.core.findings import Refusal, WrongCall
from scenario.pytest_plugin.items import (
    CHOSEN,
    MakeNodes,
    SuiteFile,
    fellow_cases,
    in_words,
    nodes_of,
)
from scenario.pytest_plugin.recording import Recording, stopping_at_a_fault
from scenario.suite.root import Suite, suite_around
from scenario.suite.selection import UnknownName, picks

_RECORDINGS = pytest.StashKey[list[Recording]]()
_FILES = pytest.StashKey[Mapping[Path, Sequence[MakeNodes]]]()
_FOLDERS = pytest.StashKey[set[Path]]()  # all that lead to those files


class _Argument(NamedTuple):
    text: str
    path: Path
    suite: Suite | None  # if it has tests there


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "scenario_check: a drift check, which needs no bench")
    config.addinivalue_line("markers", "scenario_run: a capability on a target")
    config.stash[_RECORDINGS], config.stash[_FILES], config.stash[_FOLDERS] = [], {}, set()


def pytest_collection(session: pytest.Session) -> bool:
    """Check and plan the suites, and then have pytest collect their files along with its own."""
    config = session.config
    given = config.args_source == pytest.Config.ArgsSource.ARGS
    try:
        arguments = [_argument(config, text) for text in (config.args if given else ["."])]
        files = _plan_suites(config, arguments)
    except (Refusal, WrongCall) as error:
        raise pytest.UsageError(f"scenario: {error}") from error
    config.stash[_FILES] = files
    config.stash[_FOLDERS] = {folder for file in files for folder in file.parents}
    if not given:
        arguments = [_argument(config, text) for text in config.args]
    session.perform_collect(_paths_to_collect(arguments, [f for f in files if f.is_file()]))
    return True


def _argument(config: pytest.Config, text: str) -> _Argument:
    path = (config.invocation_params.dir / text.partition("::")[0]).resolve()
    if not path.exists():
        return _Argument(text, path, None)
    suite = suite_around(path if path.is_dir() else path.parent)
    try:
        described = any(pick.folder.describes_tests() for pick in picks(suite, [str(path)]))
    except UnknownName:
        described = False
    return _Argument(text, path, suite if described else None)


def _plan_suites(
    config: pytest.Config, arguments: Sequence[_Argument]
) -> dict[Path, list[MakeNodes]]:
    suites = {one.suite.root: one.suite for one in arguments if one.suite}
    if not suites:
        raise WrongCall("no test is described under the given paths")
    files = defaultdict(list)
    for root, suite in suites.items():
        references = [str(one.path) for one in arguments if one.suite and one.suite.root == root]
        config.stash[_RECORDINGS].append(recording := Recording(config, suite, references))
        for path, make in nodes_of(suite, references, recording):
            files[path.resolve()].append(make)
    return dict(files)


def _paths_to_collect(arguments: Sequence[_Argument], files: Sequence[Path]) -> list[str]:
    """The arguments, and the files that they lead to but do not hold: a package.md has many."""
    whole = {one.path for one in arguments if "::" not in one.text}
    named = [one for one in arguments if one.suite and whole.isdisjoint(_and_above(one.path))]
    kept = [one for one in arguments if one in named or not one.suite or one.path.is_dir()]
    reached = {one.path for one in kept}
    further = [str(file) for file in files if reached.isdisjoint(_and_above(file))]
    return [*(one.text for one in kept), *further]


def _and_above(path: Path) -> tuple[Path, ...]:
    return path, *path.parents


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Collect a package even if pytest takes its name for a build's, as with `dist`."""
    shunned = any(fnmatch(collection_path.name, name) for name in config.getini("norecursedirs"))
    return False if shunned and collection_path.resolve() in config.stash[_FOLDERS] else None


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    """Collect a suite's file as ours alone, even a procedure that is named test_something.py."""
    usual = yield
    makers = parent.config.stash[_FILES].get(file_path.resolve())
    return [SuiteFile.from_parent(parent, path=file_path, makers=makers)] if makers else usual


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Add the checks that are about no file, and put the items in order.

    Ordinary tests come first, and the cases that one setup serves come together.
    """
    for path, makers in session.config.stash[_FILES].items():
        if not path.is_file():
            items += session.genitems(SuiteFile.from_parent(session, path=path, makers=makers))
    firsts: dict[object, int] = {}

    def place(at: int) -> tuple[int, ...]:
        recording, case = items[at].stash.get(CHOSEN, (None, None))
        setups = [(recording, setup.key) for setup in case.setups] if case else []
        return _is_ours(items[at]), *(firsts.setdefault(setup, at) for setup in setups), at

    items[:] = [items[at] for at in sorted(range(len(items)), key=place)]


def _is_ours(item: pytest.Item | None) -> bool:
    return item is not None and item.getparent(SuiteFile) is not None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: "pytest.CallInfo[None]"
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Store why a case did not run, if a marker or a fixture stood in its way.

    A fixture that goes wrong afterwards keeps the stored run from passing, as it does pytest's.
    """
    report = yield
    if call.excinfo and CHOSEN in item.stash:
        (recording, case), error = item.stash[CHOSEN], call.excinfo.exconly()
        with stopping_at_a_fault():
            if call.when == "setup":
                reason = f"pytest did not run it: {error}"
                recording.pass_over(case, fellow_cases(item), report.skipped, reason)
            elif call.when == "teardown" and report.failed:
                recording.fault(f"pytest's teardown of {item.nodeid} went wrong: {error}")
    return report


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, None, None]:
    """Let go of benches that the next item does not need, while the fixtures are still there."""
    chosen = nextitem.stash.get(CHOSEN, None) if nextitem else None
    try:
        for recording in item.config.stash[_RECORDINGS]:
            if not _is_ours(nextitem) or (chosen and chosen.recording is not recording):
                with stopping_at_a_fault():
                    recording.release()
            mishaps, recording.mishaps = recording.mishaps, []
            if faults := [one for one in mishaps if one.role != "setup"]:
                pytest.fail(in_words(faults), pytrace=False)
    finally:
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    for recording in session.config.stash[_RECORDINGS]:
        with stopping_at_a_fault():
            recording.close(is_interrupted=exitstatus == pytest.ExitCode.INTERRUPTED)
