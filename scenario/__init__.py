"""Describe a test once in markdown; generate it, catch drift, and run it on benches."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scenario.runner.procedure import Procedure, variant
    from scenario.runner.reply import Reply

__version__ = "0.1.0"
__all__ = ["Procedure", "Reply", "variant"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("scenario.runner.procedure"), name)
