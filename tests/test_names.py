"""The shape of the source: one name for each type, and no import circle."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import scenario

TOP = Path(scenario.__file__).parent
TYPE_NAME = re.compile(r"_?[A-Z]\w*[a-z]\w*")


@pytest.fixture(scope="module")
def modules():
    """The syntax tree of each module, by its dotted name."""
    trees = {}
    for path in TOP.rglob("*.py"):
        parts = path.relative_to(TOP.parent).with_suffix("").parts
        trees[".".join(parts).removesuffix(".__init__")] = ast.parse(path.read_bytes())
    return trees


def types_in(tree):
    """Yield the names of the classes, and of the aliases at the top level."""
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        match node:
            case ast.Assign(value=ast.Call(ast.Name("TypeVar"))):
                pass
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                if TYPE_NAME.fullmatch(name):
                    yield name


def is_for_type_checking(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


def imports_in(tree, modules):
    """Yield our modules that one imports, also inside functions, but not for annotations alone."""
    statements = [one for one in tree.body if not is_for_type_checking(one)]
    for node in ast.walk(ast.Module(statements, [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in modules else node.module


def circle_in(modules):
    graph = {name: set(imports_in(tree, modules)) for name, tree in modules.items()}
    graph["scenario"] = set()  # it only names what it imports on first use
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_type_name_is_defined_twice(modules):
    homes = defaultdict(set)
    for module, tree in modules.items():
        for name in types_in(tree):
            homes[name].add(module)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}


def test_there_is_no_import_circle(modules):
    assert circle_in(modules) == []


def test_aliases_and_late_imports_are_seen():
    one = ast.parse("Span = tuple[int, int]\nLIMIT = 1\ndef f():\n    from scenario import two")
    two = ast.parse("from scenario.one import Span\nclass _Reader: ...")
    assert [*types_in(one), *types_in(two)] == ["Span", "_Reader"]
    circle = circle_in({"scenario": ast.parse(""), "scenario.one": one, "scenario.two": two})
    assert set(circle) == {"scenario.one", "scenario.two"}
