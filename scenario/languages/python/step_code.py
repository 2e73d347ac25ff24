"""Finding the statements under each step of a Python procedure, for `diff` to compare."""

import ast
from collections.abc import Sequence

from scenario.languages.interface import Fragment, Helpers, Outline, OutlineCode, Source
from scenario.languages.python.syntax import parse, refusing_deep_code, step_call, string


def code_of_steps(source: Source, outlines: Sequence[Outline]) -> list[OutlineCode]:
    cutter = _StepCutter()
    with refusing_deep_code(source.path):
        module = cutter.visit(parse(source.data, source.path))
        definitions: dict[str, list[ast.stmt]] = {}
        for statement in module.body:
            for name in _defined_by(statement):
                definitions.setdefault(name, []).append(statement)
        helpers = Helpers({name: _fragment(body) for name, body in definitions.items()})
        codes = {line: helpers.joined_to(_fragment(body)) for line, body in cutter.bodies.items()}
        functions = {one.lineno: [one] for one in module.body}
        rests = [helpers.joined_to(_fragment(functions.get(one.line, []))) for one in outlines]
    return [
        OutlineCode([codes.get(row.line, "") for row in outline.rows], rest)
        for outline, rest in zip(outlines, rests, strict=True)
    ]


class _StepCutter(ast.NodeTransformer):
    """Takes each step's block out of the tree, and with it whatever does nothing."""

    def __init__(self) -> None:
        self.bodies: dict[int, list[ast.stmt]] = {}  # by the line of the step

    def visit_With(self, node: ast.With) -> ast.With | None:
        self.generic_visit(node)
        calls = list(filter(None, map(step_call, node.items)))
        if not calls:
            return node
        node.items = [item for item in node.items if not step_call(item)]
        self.bodies[calls[-1].lineno] = [node] if node.items else node.body
        return None

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_todo = getattr(getattr(node.value, "func", None), "attr", "") == "todo"
        return None if is_todo or string(node.value) is not None else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _fragment(statements: list[ast.stmt]) -> Fragment:
    nodes = (node for statement in statements for node in ast.walk(statement))
    names = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
    return Fragment("".join(map(ast.dump, statements)), names)
