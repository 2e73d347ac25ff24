"""Parameters that the markdown declares and a procedure never uses."""

import ast
from collections.abc import Iterator
from pathlib import Path

from scenario.findings import Finding
from scenario.languages.python.syntax import step_call, string, text_node
from scenario.languages.python.variants import Module
from scenario.languages.unused import unused
from scenario.model import Scenario


def unused_parameters(module: Module, scenario: Scenario, path: Path) -> Iterator[Finding]:
    """Any string but a step's text or a docstring counts as a use: it may hold a placeholder."""
    named = {name for one in module.variants for name in (*one.parameters, *one.optional)}
    if all(parameter.name in named for parameter in scenario.parameters):
        return
    prose: set[ast.AST | None] = set()
    texts, imported, handed = [], set(), set()
    for node in ast.walk(module.tree):  # a node comes before those inside it
        match node:
            case ast.withitem() if call := step_call(node):
                prose.add(text_node(call))
            case ast.Expr(ast.Constant() as docstring):
                prose.add(docstring)
            case ast.Constant() if node not in prose:
                texts.append(string(node) or "")
            case ast.alias(name, alias):
                imported.add(alias or name)
            case ast.Call(ast.Name(callee) | ast.Attribute(ast.Name(callee)), given):
                if any(getattr(one, "id", "") in module.procedure_names for one in given):
                    handed.add(callee)
    if not imported & handed:  # code in another file may use any of them
        yield from unused(scenario, "\n".join(texts), path)
