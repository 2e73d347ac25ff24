"""A Python procedure with the modules that it imports from under the root, as a run is planned."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import read_bytes
from scenario.languages.python.bodies import Survey
from scenario.languages.python.parameters import usable_names
from scenario.languages.python.syntax import blocks, parse, too_deep
from scenario.languages.python.variants import Module
from scenario.run.model import Import, Program, position
from scenario.run.plan.helpers import helpers_of


class _Facts(NamedTuple):
    listing: str
    imports: list[Import]
    names: frozenset[str] | None


def read_program(
    path: Path, data: bytes, module: Module, root: Path
) -> tuple[Program, frozenset[str] | None]:
    """Read a program, with the names of the parameters that it could use; None for any."""
    sources, facts = {path: data}, {path: _facts(module.tree, module.names, path)}

    def imports_of(file: Path) -> list[Import]:
        if file != path:
            sources[file] = read_bytes(file)
            facts[file] = _facts_of_helper(sources[file], file)
        return facts[file].imports

    files = [path, *helpers_of(path, root, imports_of)]
    listing = "\n".join(f"# {position(root, f, 0)}\n{facts[f].listing}" for f in files)
    named = [fact.names for fact in facts.values()]
    names = None if None in named else frozenset().union(*filter(None, named))
    return Program(path, root, sources, listing), names


@lru_cache(maxsize=64)
def _facts_of_helper(data: bytes, path: Path) -> _Facts:
    tree = parse(data, path)
    try:
        return _facts(tree, usable_names(Survey(tree)), path)
    except RecursionError as error:
        raise too_deep(path) from error


def _facts(tree: ast.Module, names: frozenset[str] | None, path: Path) -> _Facts:
    try:
        listing = ast.unparse(tree)
    except RecursionError as error:
        raise too_deep(path) from error
    return _Facts(listing, list(_imports(tree.body)), names)


def _imports(block: Sequence[ast.stmt]) -> Iterator[Import]:
    for node in block:
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0, ()) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or "", node.level, tuple(alias.name for alias in node.names)
        for inner in blocks(node):
            yield from _imports(inner)
