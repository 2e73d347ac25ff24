"""`pytest --scenario`. Every pytest loads this module, however old, so it only declares options."""

from argparse import ArgumentError
from contextlib import suppress

import pytest

_OPTIONS = {
    "target": ("append", "TARGET", "what to test"),
    "project": ("store", "NAME", "take data and targets from projects/NAME.yaml"),
    "param": ("append", "K=V", "set a parameter"),
    "suite": ("append", "NAME", "run only this suite's capabilities"),
    "bench": ("append", "NAME", "a bench, or all"),
    "db": ("store", "FILE", "the store of results"),
}


@pytest.hookimpl(trylast=True)
def pytest_load_initial_conftests(parser: "pytest.Parser") -> None:
    """Add the options so late that a conftest.py with a `--scenario` of its own keeps it."""
    group = parser.getgroup("scenario")
    with suppress(ArgumentError, ValueError):
        text = "check and run the scenario tests under the given paths"
        group.addoption("--scenario", action="store_true", dest="scenario_md", help=text)
        for name, (action, metavar, text) in _OPTIONS.items():
            flag, dest = f"--scenario-{name}", f"scenario_md_{name}"
            group.addoption(flag, action=action, dest=dest, metavar=metavar, help=text)
        parser.addini("scenario_project", "the default for --scenario-project")


def pytest_configure(config: "pytest.Config") -> None:
    if config.getoption("scenario_md", False):
        if int(pytest.__version__.partition(".")[0]) < 8:
            raise pytest.UsageError(f"--scenario needs pytest 8 or later, not {pytest.__version__}")
        config.pluginmanager.import_plugin("scenario.pytest_plugin.collection")
