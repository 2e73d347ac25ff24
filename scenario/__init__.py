"""Describe a test once in markdown; generate it, catch drift, and run it on benches."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scenario.checking.check import check
    from scenario.run.execute.procedure import Procedure, setup, teardown, variant
    from scenario.run.execute.procedure_reply import Reply
    from scenario.suite.root import open_suite

__version__ = "0.2.0"
__all__ = ["Procedure", "Reply", "check", "open_suite", "setup", "teardown", "variant"]

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "Procedure": "run.execute.procedure",
    "Reply": "run.execute.procedure_reply",
    "check": "checking.check",
    "open_suite": "suite.root",
    "setup": "run.execute.procedure",
    "teardown": "run.execute.procedure",
    "variant": "run.execute.procedure",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = found
    return found
