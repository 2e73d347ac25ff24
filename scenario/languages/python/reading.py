"""Reading a procedure or a `package.py`: all that can be known of it without importing it."""

import ast
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.core.findings import Finding, Refusal, suggestion
from scenario.languages.marks import marks_in, marks_of
from scenario.languages.python.survey import Scope, Survey, needed_names, scripts_in, usable_names
from scenario.languages.python.syntax import (
    NodeRanges,
    arguments,
    blocks,
    parse,
    refusing_deep_code,
    step_text,
    string,
)
from scenario.spec.model import Row, collapse
from scenario.steps.model import Action, Assertion, KnownFailure, read_known_failure
from scenario.steps.targets import ANY, Target, identity

MAX_VISITS = 500_000  # of names and steps: functions that each call the next twice never end


class FunctionVariant(NamedTuple):
    """A function with one of its `@variant` decorators."""

    id: str  # the function's name
    target: Target
    line: int
    rows: tuple[Row, ...]
    unfinished: bool  # it reaches `t.todo()`
    is_empty: bool  # it has steps, and no code under any
    parameters: tuple[str, ...]  # those that it needs, as in t.params["X"] or in a script
    marks: tuple[Finding, ...]  # those of `sync` in the functions that it reaches
    known_failure: KnownFailure | None


class Module(NamedTuple):
    """A Python file that has been read."""

    tree: ast.Module
    variants: tuple[FunctionVariant, ...]
    findings: tuple[Finding, ...]
    names: frozenset[str] | None  # of the parameters that the file could use; None for any
    delegates: bool  # it hands the Procedure to code in another file
    warnings: tuple[Finding, ...]  # which keep nothing from running


class SetupModule(NamedTuple):
    """A `package.py` that has been read."""

    module: Module  # with no variants
    setup: tuple[str, ...]  # the functions' names, in the file's order
    teardown: tuple[str, ...]
    needs: tuple[str, ...]  # the parameters that they cannot do without
    gives: frozenset[str] | None  # the keys of the values that setup returns; None if not known


class RouteStop(NamedTuple):
    """A function on the way from a variant to a step, and where in it the way goes on."""

    scope: Scope
    site: ast.Call | ast.Name  # the name of the next function, or last the step's own call


Route = tuple[RouteStop, ...]  # a row's origin


def read_module(
    data: bytes, path: Path, protocols: Sequence[str] = (), declared: Collection[str] = ()
) -> Module:
    """Read a procedure file, or raise a Refusal. `declared` are the markdown's parameters."""
    tree = parse(data, path)
    with refusing_deep_code(path):
        return _ModuleReader(tree, path).procedure(data, protocols, declared)


def read_setup(data: bytes, path: Path) -> SetupModule:
    """Read a `package.py`, or raise a Refusal."""
    tree = parse(data, path)
    with refusing_deep_code(path):
        return _ModuleReader(tree, path).setup()


def helper_warnings(tree: ast.Module, path: Path) -> tuple[Finding, ...]:
    """Give the warnings about a module that procedures import."""
    return _ModuleReader(tree, path).helper_warnings()


def first_variant_line(data: bytes, path: Path) -> int:
    """Find the first `@variant`, sound or not, or give 0. A file that is broken is a Refusal."""
    tree = parse(data, path)
    with refusing_deep_code(path):
        return min(_ModuleReader(tree, path).variant_lines(), default=0)


class _ModuleReader:
    """Finds the decorated functions of a file, and its faults."""

    def __init__(self, tree: ast.Module, path: Path) -> None:
        self._tree, self._path = tree, path
        self._survey = Survey(tree)
        self._top_level = set(tree.body)
        self._findings: list[Finding] = []

    def procedure(self, data: bytes, protocols: Sequence[str], declared: Collection[str]) -> Module:
        decorated = self._decorated_with("variant")
        if not decorated:
            self._report("the file has no variant; put @variant() above its procedure", self._tree)
        receivers = self._receivers(decorated)
        steps = _StepFinder(self._survey, self._path, NodeRanges(data))
        marks = marks_in(data, self._path)
        parts = [(statement.lineno, 0) for statement in self._tree.body]
        variants: dict[Target, FunctionVariant] = {}
        for scope, decorators in decorated.items():
            rows, reached = steps.of_variant(scope)
            function = self._plain_function(scope, "a variant")
            if function is None:
                continue
            used_lines = (getattr(one.node, "lineno", 0) for one in reached)
            own_marks = marks_of(marks, parts, used_lines)
            unfinished = any(one.calls_todo for one in reached)
            own = [m for one in reached for m in one.mentions if isinstance(m.node, ast.Call)]
            needs = needed_names(reached, receivers)
            for decorator in decorators:
                try:
                    target, known_failure = _variant_arguments(decorator, protocols)
                except ValueError as error:
                    self._report(str(error), decorator)
                    continue
                if other := variants.get(target):
                    where = f"{other.id} on line {other.line}"
                    self._report(f"the target {target} already has a variant, {where}", decorator)
                    continue
                variants[target] = FunctionVariant(
                    id=function.name,
                    target=target,
                    line=function.lineno,
                    rows=rows,
                    unfinished=unfinished,
                    is_empty=bool(own) and all(step.is_empty for step in own),
                    parameters=needs,
                    marks=own_marks,
                    known_failure=known_failure,
                )
        if decorated:
            self._findings += steps.faults(receivers)
        self._report_idle_checks()
        self._report_misspelt_parameters(receivers, declared)
        return Module(
            self._tree,
            tuple(variants.values()),
            tuple(dict.fromkeys(self._findings)),
            usable_names(self._survey),
            delegates=not receivers.isdisjoint(self._survey.handed_out),
            warnings=self._formatted_scripts(receivers),
        )

    def setup(self) -> SetupModule:
        setup, teardown = self._setup_functions("setup"), self._setup_functions("teardown")
        if not (setup or teardown):
            message = "put @setup or @teardown above a function, or nothing here runs"
            self._report(message, self._tree)
        receivers = self._receivers(setup | teardown)
        self._report_idle_checks()
        keys = [key for scope in setup for key in _keys_returned(scope.node)]
        gives = None if None in keys else frozenset(filter(None, keys))
        # If it is not known what the setup gives, it may give whatever the teardown needs.
        needs = needed_names(setup if gives is None else [*setup, *teardown], receivers)
        names, warnings = usable_names(self._survey), self._formatted_scripts(receivers)
        return SetupModule(
            Module(self._tree, (), tuple(self._findings), names, False, warnings),
            tuple(setup.values()),
            tuple(teardown.values()),
            tuple(name for name in needs if name not in keys),
            gives,
        )

    def helper_warnings(self) -> tuple[Finding, ...]:
        return self._formatted_scripts({"t", *self._receivers(())})

    def variant_lines(self) -> list[int]:
        decorated = self._decorated_with("variant")
        return [decorator.lineno for decorators in decorated.values() for decorator in decorators]

    def _setup_functions(self, name: str) -> dict[Scope, str]:
        """Find the sound functions under `@setup` or `@teardown`, with their own names."""
        functions = {}
        for scope, decorators in self._decorated_with(name).items():
            for decorator in decorators:
                if isinstance(decorator, ast.Call) and (decorator.args or decorator.keywords):
                    self._report(f"@{name} takes no argument; t.target has the target", decorator)
                if function := self._plain_function(scope, f"a {name}"):
                    functions[scope] = function.name
        return functions

    def _decorated_with(self, name: str) -> dict[Scope, list[ast.expr]]:
        """Find each use of one of our decorators, by what it stands above."""
        decorated: dict[Scope, list[ast.expr]] = {}
        for scope in self._survey.scopes:
            for decorator in getattr(scope.node, "decorator_list", ()):
                if self._means(getattr(decorator, "func", decorator), name):
                    decorated.setdefault(scope, []).append(decorator)
        return decorated

    def _means(self, node: ast.AST | None, name: str) -> bool:
        """Tell whether a node means our `name`, however that was imported."""
        if isinstance(node, ast.Name):
            return self._survey.imports.get(node.id, node.id).rpartition(".")[2] == name
        return (node.attr if isinstance(node, ast.Attribute) else string(node)) == name

    def _receivers(self, decorated: Collection[Scope]) -> set[str]:
        """Find what the file calls the `Procedure`, so that `motor.step(5)` is left alone."""
        names = set()
        for scope in self._survey.scopes:
            if isinstance(scope.node, ast.FunctionDef):
                for position, argument in enumerate(arguments(scope.node)):
                    is_handed_over = position == 0 and scope in decorated
                    if is_handed_over or self._means(argument.annotation, "Procedure"):
                        names.add(argument.arg)
        return names

    def _plain_function(self, scope: Scope, what: str) -> ast.FunctionDef | None:
        """Give a decorated function, and report whatever would keep it from being called."""
        function = scope.node
        if not isinstance(function, ast.FunctionDef) or scope.suspends:
            self._report(f"{what} must be a plain function: no async, no yield", function)
            return None
        if not _takes_one_argument(function.args):
            self._report(f"write def {function.name}(t: Procedure), with one argument", function)
        if function not in self._top_level:
            self._report(f"{what} must be defined at the top level of the file", function)
        elif self._survey.module.names[function.name] is not scope:
            self._report(f"the name {function.name} is given to something else later", function)
        return function

    def _report_idle_checks(self) -> None:
        for node, why in self._survey.idle_checks:
            self._report(why, node)

    def _report_misspelt_parameters(self, receivers: set[str], declared: Collection[str]) -> None:
        if not declared:
            return
        from scenario.steps.shell import near_misses

        for scope in self._survey.scopes:
            for call in scripts_in(scope, receivers):
                for message in near_misses(call.text, declared, is_script=True):
                    self._report(message, call.node)

    def _formatted_scripts(self, receivers: set[str]) -> tuple[Finding, ...]:
        message = (
            "the shell will read the values in this script as code; "
            'to keep one data, write t.shell("... $NAME", values={"NAME": value})'
        )
        return tuple(
            Finding("script-formatted", message, self._path, line, "warning")
            for scope in self._survey.scopes
            for receiver, line in scope.formatted_scripts
            if receiver in receivers
        )

    def _report(self, message: str, node: ast.AST) -> None:
        self._findings.append(Finding("procedure", message, self._path, getattr(node, "lineno", 1)))


def _takes_one_argument(signature: ast.arguments) -> bool:
    positional = len(signature.posonlyargs) + len(signature.args)
    required = positional - len(signature.defaults)
    return positional > 0 and required <= 1 and None not in signature.kw_defaults


def _variant_arguments(
    decorator: ast.expr, protocols: Sequence[str]
) -> tuple[Target, KnownFailure | None]:
    """Read the target and the `known_failure` of a `@variant`, or raise ValueError."""
    if not isinstance(decorator, ast.Call):
        raise ValueError("write @variant(), with the parentheses")
    if decorator.args or not all(keyword.arg for keyword in decorator.keywords):
        raise ValueError('name each part of the target, as in @variant(protocol="CCC")')
    fields, known_failure = dict.fromkeys(Target._fields, ANY), None
    for keyword in decorator.keywords:
        name, text = str(keyword.arg), string(keyword.value)
        if name == "known_failure":
            known_failure = _known_failure(keyword.value)
        elif name not in fields:
            names = [*fields, "known_failure"]
            hint = suggestion(name, names) or f"; it takes {', '.join(names)}"
            raise ValueError(f"@variant has no argument {name}{hint}")
        elif text is None:
            raise ValueError(f"{name} must be a string literal, since check never runs the file")
        else:
            fields[name] = text
    return identity(**fields, protocols=protocols), known_failure


def _known_failure(argument: ast.expr) -> KnownFailure | None:
    try:
        written = ast.literal_eval(argument)
    except (ValueError, TypeError):
        raise ValueError(
            "known_failure must be a literal, since check never runs the file"
        ) from None
    is_blank = isinstance(written, str) and not written.strip()
    return None if is_blank else read_known_failure(written)


def _keys_returned(function: ast.AST) -> list[str | None]:
    """List the keys of the mappings that a function returns, with None for any not written out."""
    keys: list[str | None] = []
    for node in ast.walk(function):
        match node:
            case ast.Return(ast.Dict(written)):
                keys += map(string, written)
            case ast.Return(value) if not isinstance(value, ast.Constant | None):
                keys.append(None)
    return keys


class _StepFinder:
    """Follows each variant through the functions of its file, to its steps in the order written."""

    def __init__(self, survey: Survey, path: Path, ranges: NodeRanges) -> None:
        self._survey, self._path, self._ranges = survey, path, ranges
        self._visits_left = MAX_VISITS
        self._live_steps: set[ast.Call] = set()
        self._reached: set[Scope] = set()
        # Of the variant that is being followed.
        self._rows: list[Row] = []
        self._has_steps: dict[Scope, bool] = {}

    def of_variant(self, variant: Scope) -> tuple[tuple[Row, ...], list[Scope]]:
        """Give a variant's steps, and every function that it reaches."""
        self._rows, self._has_steps = [], {}
        self._follow(variant, (), 1, False)
        self._reached.update(self._has_steps)
        return tuple(self._rows), list(self._has_steps)

    def _follow(self, scope: Scope, route: Route, depth: int, dead: bool) -> None:
        self._visits_left -= len(scope.mentions)
        if self._visits_left < 0:
            message = f"the variants pass more than {MAX_VISITS:,} steps and names in all"
            raise Refusal(Finding("limit", message, self._path))
        rows_before = len(self._rows)
        self._has_steps[scope] = False  # while it is open, so that recursion counts once
        for mention in scope.mentions:
            node, own_depth, is_dead = mention.node, depth + mention.depth, dead or mention.dead
            if isinstance(node, ast.Call):
                written = step_text(node)
                text = ast.unparse(node) if written is None else collapse(written)
                origin, where = (*route, RouteStop(scope, node)), self._ranges.of(node)
                self._rows.append(Row(text, own_depth, node.lineno, (), origin, where))
                if not is_dead:
                    self._live_steps.add(node)
                continue
            helper = self._survey.function(node.id, scope)
            if helper and self._has_steps.get(helper, True):
                self._follow(helper, (*route, RouteStop(scope, node)), own_depth, is_dead)
        self._has_steps[scope] = len(self._rows) > rows_before

    def faults(self, receivers: set[str]) -> Iterator[Finding]:
        """Report each step that cannot be read or cannot run, once all variants were followed."""
        for scope in self._survey.scopes:
            for mention in scope.mentions:
                step = mention.node
                if isinstance(step, ast.Call) and (fault := self._fault(step, scope)):
                    yield Finding.at(self._ranges.of(step).in_file(self._path), *fault)
            for use in scope.member_uses:
                if use.node.attr == "step" and use.receiver in receivers:
                    message = f'a step counts only when written as: with {use.receiver}.step("...")'
                    yield Finding("step-unreadable", message, self._path, use.node.lineno)

    def _fault(self, step: ast.Call, scope: Scope) -> tuple[str, str] | None:
        """Give the rule and the message for a step that is not sound."""
        if not (step_text(step) or "").strip():
            return "step-unreadable", "a step's text must be one string literal, and not empty"
        if scope.suspends:
            return "step-unreadable", "check cannot tell when a generator or coroutine takes a step"
        if scope not in self._reached:
            return "step-unreached", "no variant reaches this step through plain functions"
        if step not in self._live_steps:
            return "step-unreached", "this step is in code that can never run"
        return None


# A `t.expect` that the call before it makes true, where both are written out in full.

_ENDING_KEYS = frozenset(("length", "until", "until_pattern", "timeout_ms"))


def vacuous_expectations(block: Sequence[ast.stmt], path: Path) -> Iterator[Finding]:
    """Report the expectations that cannot fail, in some statements and in all inside them."""
    action = None
    for statement in block:
        call = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            action = None
            for inner in blocks(statement):
                yield from vacuous_expectations(inner, path)
        elif call.func.attr != "expect":
            action = _action(call.func.attr, call)
        elif action and (assertion := _assertion(call)):
            for message in _why_vacuous(replace(action, assertions=(assertion,))):
                yield Finding("expectation-vacuous", message, path, call.lineno)


def _why_vacuous(action: Action) -> Iterator[str]:
    from scenario.steps.actions import keys_of
    from scenario.steps.vacuous import Vacuous
    from scenario.steps.validation import context_before_a_run, validate

    if "script" in keys_of(action):  # what is sent has no bearing on how the reply ends
        action = replace(action, fields={**action.fields, "script": "00"})
    for fault in validate([action], {}, context_before_a_run({}), finds_vacuous=True).faults:
        if isinstance(fault.error, Vacuous):
            yield str(fault.error)


def _action(command: str, call: ast.Call) -> Action | None:
    """Make an action of a call's keywords, if they are written out and say how its reply ends."""
    if _ENDING_KEYS.isdisjoint(keyword.arg for keyword in call.keywords):
        return None
    try:
        keys = {str(k.arg): ast.literal_eval(k.value) for k in call.keywords if k.arg != "port"}
    except (ValueError, TypeError):  # the latter for a set that holds a list
        return None
    return Action(0, {"command": command, **keys}, literal=True)


def _assertion(call: ast.Call) -> Assertion | None:
    try:
        extractor, matcher, expected = map(ast.literal_eval, call.args)
    except (ValueError, TypeError):
        return None
    if call.keywords or not (isinstance(extractor, str) and isinstance(matcher, str)):
        return None
    return Assertion(0, extractor, matcher, tuple(expected) if type(expected) is list else expected)
