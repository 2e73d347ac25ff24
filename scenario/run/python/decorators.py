"""The marks of a `package.py`. They are read from the source, so they do nothing when it runs."""

from collections.abc import Callable
from typing import overload

from scenario.run.execute.procedure import Function


@overload
def setup(function: Function, /) -> Function: ...
@overload
def setup() -> Callable[[Function], Function]: ...
def setup(function: object = None, /) -> object:
    """Mark a function to run before a package's cases. A mapping that it returns is for them."""
    return function or setup


@overload
def teardown(function: Function, /) -> Function: ...
@overload
def teardown() -> Callable[[Function], Function]: ...
def teardown(function: object = None, /) -> object:
    """Mark a function to run after a package's cases, whatever happened."""
    return function or teardown
