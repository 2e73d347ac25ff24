"""The functions of a `package.py` that are marked `@setup` and `@teardown`."""

import ast
from pathlib import Path
from typing import NamedTuple

from scenario.languages.python.bodies import Body, Survey
from scenario.languages.python.parameters import needed_names, usable_names
from scenario.languages.python.syntax import parse, string, too_deep
from scenario.languages.python.variants import Module, ModuleReader


class SetupModule(NamedTuple):
    """All that can be known of a `package.py` without importing it."""

    module: Module  # with no variants
    setup: tuple[str, ...]  # the functions' names, in the file's order
    teardown: tuple[str, ...]
    needs: tuple[str, ...]  # the parameters that they cannot do without
    gives: frozenset[str] | None  # the keys of the values that setup returns; None if not known


def read_setup(data: bytes, path: Path) -> SetupModule:
    """Read a `package.py`. Raises a Refusal if it is not Python."""
    tree = parse(data, path)
    try:
        return _SetupReader(Survey(tree), path, (), ()).setup_module(tree)
    except RecursionError as error:
        raise too_deep(path) from error


class _SetupReader(ModuleReader):
    def setup_module(self, tree: ast.Module) -> SetupModule:
        setup, teardown = (self._marked(mark) for mark in ("setup", "teardown"))
        if not (setup or teardown):
            self._report("put @setup or @teardown above a function, or nothing here runs", tree)
        procedures = self._procedure_names(setup | teardown)
        self._check_code(procedures, ())
        keys = [key for body in setup for key in _keys_returned(body.node)]
        gives = None if None in keys else frozenset(filter(None, keys))
        needs = needed_names([*setup, *(teardown if gives is not None else ())], procedures)
        return SetupModule(
            Module(tree, (), tuple(self.findings), usable_names(self.survey), False),
            tuple(setup.values()),
            tuple(teardown.values()),
            tuple(name for name in needs if name not in keys),
            gives,
        )

    def _marked(self, mark: str) -> dict[Body, str]:
        """Find the sound functions that have a mark, with their names."""
        found = {}
        for body in self.survey.bodies:
            for decorator in self._decorators(body, mark):
                if isinstance(decorator, ast.Call) and (decorator.args or decorator.keywords):
                    self._report(f"@{mark} takes no argument; t.target has the target", decorator)
                if function := self._plain_function(body, f"a {mark}"):
                    found[body] = function.name
        return found


def _keys_returned(function: ast.AST) -> list[str | None]:
    """List the keys of the mappings that a function returns, with None for any not written out."""
    keys: list[str | None] = []
    for node in ast.walk(function):
        match node:
            case ast.Return(ast.Dict(written)):
                keys += (string(key) if key else None for key in written)
            case ast.Return(value) if not isinstance(value, ast.Constant | None):
                keys.append(None)
    return keys
