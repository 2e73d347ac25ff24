"""The variants of a Python procedure, and all that can be known of them without importing it."""

import ast
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding, suggestion
from scenario.languages.marks import marks_in, marks_of
from scenario.languages.python.bodies import Body, Survey, arguments
from scenario.languages.python.parameters import literal_scripts, needed_names, usable_names
from scenario.languages.python.steps import Walk
from scenario.languages.python.syntax import Ranges, parse, string, too_deep
from scenario.spec.model import Row
from scenario.steps.near_misses import near_misses
from scenario.steps.targets import ANY, Target, identity


class FunctionVariant(NamedTuple):
    id: str  # the function's name
    target: Target
    line: int
    rows: tuple[Row, ...]
    unfinished: bool  # it reaches `t.todo()`
    parameters: tuple[str, ...]  # those that it needs: t.params["X"], t.shell("$X")
    marks: tuple[Finding, ...]  # those of `sync` in the functions that it reaches
    known_failure: str


class Module(NamedTuple):
    tree: ast.Module
    variants: tuple[
        FunctionVariant, ...
    ]  # a function with several decorators is there once for each
    findings: tuple[Finding, ...]
    names: frozenset[str] | None  # of the parameters that the file could use; None for any
    delegates: bool  # it hands the Procedure to code in another file


def read_module(
    data: bytes, path: Path, protocols: Sequence[str] = (), declared: Collection[str] = ()
) -> Module:
    """Read a procedure file, or raise a Refusal. `declared` are the markdown's parameters."""
    tree = parse(data, path)
    try:
        return ModuleReader(Survey(tree), path, protocols, marks_in(data, path)).module(
            tree, Ranges(data), declared
        )
    except RecursionError as error:
        raise too_deep(path) from error


class ModuleReader:
    """Finds the marked functions of a file, and its faults."""

    def __init__(
        self, survey: Survey, path: Path, protocols: Sequence[str], marks: Sequence[Finding]
    ) -> None:
        self.survey, self.path, self.protocols, self.marks = survey, path, protocols, marks
        self.findings: list[Finding] = []
        self._top_level = set(survey.module.node.body)

    def module(self, tree: ast.Module, ranges: Ranges, declared: Collection[str]) -> Module:
        marked = {
            body: own for body in self.survey.bodies if (own := self._decorators(body, "variant"))
        }
        if not marked:
            self._report("the file has no variant; put @variant() above its procedure", tree)
        procedures = self._procedure_names(marked)
        walk = Walk(self.path, ranges)
        parts = [(statement.lineno, 0) for statement in tree.body]
        variants: dict[Target, FunctionVariant] = {}
        for body, decorators in marked.items():
            rows, reached = walk.from_variant(body)
            if not (function := self._plain_function(body, "a variant")):
                continue
            needs = any(map(_has_marker, reached)), needed_names(reached, procedures)
            marks = marks_of(self.marks, parts, (getattr(one.node, "lineno", 0) for one in reached))
            for decorator, target, known in self._targets(decorators):
                if other := variants.get(target):
                    where = f"{other.id} on line {other.line}"
                    self._report(f"the target {target} already has a variant, {where}", decorator)
                else:
                    variants[target] = FunctionVariant(
                        function.name, target, function.lineno, rows, *needs, marks, known
                    )
        self.findings += walk.findings(self.survey.bodies if marked else (), procedures)
        self._check_code(procedures, declared)
        return Module(
            tree,
            tuple(variants.values()),
            tuple(dict.fromkeys(self.findings)),
            usable_names(self.survey),
            not procedures.isdisjoint(self.survey.handed_out),
        )

    def _plain_function(self, body: Body, what: str) -> ast.FunctionDef | None:
        """Give a marked function, and report whatever would keep it from being called."""
        function = body.node
        if not isinstance(function, ast.FunctionDef) or body.suspends:
            self._report(f"{what} must be a plain function: no async, no yield", function)
            return None
        self._check_signature(function)
        if function not in self._top_level:
            self._report(f"{what} must be defined at the top level of the file", function)
        elif self.survey.module.names[function.name] is not body:
            self._report(f"the name {function.name} is given to something else later", function)
        return function

    def _check_code(self, procedures: set[str], declared: Collection[str]) -> None:
        for node, why in self.survey.idle_checks:
            self._report(why, node)
        for body in self.survey.bodies if declared else ():
            for script, call in literal_scripts(body, procedures):
                for message in near_misses(script, declared, is_script=True):
                    self._report(message, call)

    def _decorators(self, body: Body, mark: str) -> list[ast.expr]:
        decorators = getattr(body.node, "decorator_list", ())
        return [node for node in decorators if self._is(getattr(node, "func", node), mark)]

    def _is(self, node: ast.AST | None, name: str) -> bool:
        """Whether this is our `name`, however it was imported."""
        if isinstance(node, ast.Name):
            return self.survey.imports.get(node.id, node.id).rpartition(".")[2] == name
        return (node.attr if isinstance(node, ast.Attribute) else string(node)) == name

    def _procedure_names(self, variants: Collection[Body]) -> set[str]:
        """What the file calls the `Procedure`, so that `motor.step(5)` is left alone."""
        names = set()
        for body in self.survey.bodies:
            if isinstance(body.node, ast.FunctionDef):
                for position, argument in enumerate(arguments(body.node)):
                    first = position == 0 and body in variants
                    if first or self._is(argument.annotation, "Procedure"):
                        names.add(argument.arg)
        return names

    def _check_signature(self, function: ast.FunctionDef) -> None:
        given = function.args
        positional = len(given.posonlyargs) + len(given.args)
        if not positional or positional - len(given.defaults) > 1 or None in given.kw_defaults:
            self._report(f"write def {function.name}(t: Procedure), with one argument", function)

    def _targets(self, decorators: list[ast.expr]) -> Iterator[tuple[ast.expr, Target, str]]:
        for decorator in decorators:
            try:
                fields = _identity_fields(decorator)
                known = fields.pop("known_failure").strip()
                yield decorator, identity(**fields, protocols=self.protocols), known
            except ValueError as error:
                self._report(str(error), decorator)

    def _report(self, message: str, node: ast.AST) -> None:
        self.findings.append(Finding("procedure", message, self.path, getattr(node, "lineno", 1)))


def _identity_fields(decorator: ast.expr) -> dict[str, str]:
    if not isinstance(decorator, ast.Call):
        raise ValueError("write @variant(), with the parentheses")
    if decorator.args or not all(keyword.arg for keyword in decorator.keywords):
        raise ValueError('name each part of the target, as in @variant(protocol="CCC")')
    fields = dict.fromkeys(Target._fields, ANY) | {"known_failure": ""}
    for keyword in decorator.keywords:
        name = str(keyword.arg)
        if name not in fields:
            hint = suggestion(name, fields) or f"; it takes {', '.join(fields)}"
            raise ValueError(f"@variant has no argument {name}{hint}")
        if (text := string(keyword.value)) is None:
            raise ValueError(f"{name} must be a string literal, since check never runs the file")
        fields[name] = text
    return fields


def _has_marker(body: Body) -> bool:
    return any(node.attr == "todo" and isinstance(call, ast.Call) for _, node, call in body.uses)
