"""One pass over a Python file, which notes what each function does with steps and parameters."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from scenario.core.patterns import regex
from scenario.languages.python.syntax import JUMPS, arguments, step_call, string, truth
from scenario.steps.placeholders import NAME, Unusable, names_in

DefinitionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_NAME = regex(NAME)
_MEMBERS = ("step", "todo", "params")  # of a Procedure, which matter wherever they are written


class Mention(NamedTuple):
    """The call that opens a step, or a name that may be a function with steps."""

    node: ast.Call | ast.Name
    depth: int  # how many of this function's steps are open around it
    dead: bool  # it is in code that can never run
    is_empty: bool = False  # it is a step with no code of its own


class MemberUse(NamedTuple):
    """A `t.todo`, a `t.params`, or a `t.step` that opens no step."""

    receiver: str  # the name that stands for `t`, if any does
    node: ast.Attribute
    holder: ast.AST  # the expression or statement around it


class MethodCall(NamedTuple):
    """A call such as `t.NAME("...")`, whose first argument is written out and holds a `$`."""

    receiver: str
    method: str
    text: str
    node: ast.Call


class Scope:
    """A module, a class or a function, less the classes and functions inside it."""

    def __init__(self, node: ast.Module | DefinitionNode) -> None:
        self.node = node
        self.names: dict[str, Scope | None] = {}  # None for all but the file's own functions
        self.mentions: list[Mention] = []
        self.member_uses: list[MemberUse] = []
        self.calls_with_dollars: list[MethodCall] = []
        self.formatted_names: set[str] = set()  # that were given a text with values put into it
        self.formatted_scripts: list[tuple[str, int]] = []  # receiver and line of each `shell`
        # A generator or a coroutine, whose code runs at some other time.
        self.suspends = isinstance(node, ast.AsyncFunctionDef)

    @property
    def calls_todo(self) -> bool:
        uses = self.member_uses
        return any(use.node.attr == "todo" and isinstance(use.holder, ast.Call) for use in uses)


class Survey:
    """All that is noted of a file."""

    def __init__(self, tree: ast.Module) -> None:
        self.imports: dict[str, str] = {}  # the dotted name behind each imported one
        self.strings: list[str] = []  # all but the steps' texts and docstrings
        self.handed_out: set[str] = set()  # the names passed to code from another file
        self.idle_checks: list[tuple[ast.stmt, str]] = []  # each with why it cannot fail
        self.module = self._scope = Scope(tree)
        self.scopes = [self.module]
        # Kept apart from the scopes, so that no cycle keeps the tree in memory.
        self._outer_scopes: dict[Scope, Scope] = {}
        self._block(tree.body, 0, False)

    def function(self, name: str, scope: Scope) -> Scope | None:
        """Find the function of the file that a name means in a scope."""
        while name not in scope.names and scope is not self.module:
            scope = self._outer_scopes[scope]
        return scope.names.get(name)

    def _block(self, statements: Iterable[ast.stmt], depth: int, dead: bool) -> bool:
        """Go through some statements, and tell whether what follows them is sure not to run."""
        leaves = False
        for statement in statements:
            if self._statement(statement, depth, dead or leaves):
                leaves = True
        return leaves

    def _statement(self, node: ast.stmt, depth: int, dead: bool) -> bool:
        """Go through a statement, and tell whether what follows it is sure not to run."""
        if isinstance(node, ast.Expr):
            if isinstance(node.value, ast.Compare):
                self.idle_checks.append((node, "a comparison alone judges nothing; assert it"))
            if not isinstance(node.value, ast.Constant):
                self._visit(node.value, node, depth, dead)
        elif isinstance(node, ast.With):
            return self._with(node, depth, dead)
        elif isinstance(node, (ast.If, ast.While)):
            return self._conditional(node, depth, dead)
        elif isinstance(node, ast.Try):
            return self._try(node, depth, dead)
        elif isinstance(node, ast.For):
            self._visit(node.iter, node, depth, dead)
            self._visit(node.target, node, depth, dead)
            self._block(node.body, depth, dead or truth(node.iter) is False)
            self._block(node.orelse, depth, dead)
        elif isinstance(node, DefinitionNode):
            self._definition(node, depth, dead)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                self.imports[alias.asname or alias.name] = prefix + alias.name
                self._scope.names[alias.asname or alias.name] = None
        else:
            if isinstance(node, ast.Assert) and (why := _why_always_true(node.test)):
                self.idle_checks.append((node, why))
            self._children(node, depth, dead)
            if isinstance(node, ast.Assign | ast.AugAssign) and self._is_formatted(node.value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                self._scope.formatted_names.update(n.id for n in targets if type(n) is ast.Name)
        return isinstance(node, JUMPS)

    def _with(self, node: ast.With, depth: int, dead: bool) -> bool:
        only_steps = True  # any other kind of `with` may swallow an exception
        for item in node.items:
            call = step_call(item)
            if call and not self._is_of_a_module(call.func):
                self._scope.mentions.append(
                    Mention(call, depth, dead, all(map(_is_no_code, node.body)))
                )
                depth += 1
            else:
                only_steps = only_steps and call is not None
                self._children(item, depth, dead)
        return self._block(node.body, depth, dead) and only_steps

    def _conditional(self, node: ast.If | ast.While, depth: int, dead: bool) -> bool:
        holds = truth(node.test)
        self._visit(node.test, node, depth, dead)
        body_leaves = self._block(node.body, depth, dead or holds is False)
        else_leaves = self._block(node.orelse, depth, dead or holds is True)
        if isinstance(node, ast.While):
            return holds is True and not any(isinstance(n, ast.Break) for n in ast.walk(node))
        return (holds is False or body_leaves) and (holds is True or else_leaves)

    def _try(self, node: ast.Try, depth: int, dead: bool) -> bool:
        body_leaves = self._block(node.body, depth, dead)
        handlers_leave = True
        for handler in node.handlers:
            if handler.type:
                self._visit(handler.type, handler, depth, dead)
            if not self._block(handler.body, depth, dead):
                handlers_leave = False
        else_leaves = self._block(node.orelse, depth, dead)
        finally_leaves = self._block(node.finalbody, depth, dead)
        return finally_leaves or ((body_leaves or else_leaves) and handlers_leave)

    def _is_of_a_module(self, method: ast.expr) -> bool:
        """Tell whether a method is a module's, as `allure.step` is. An argument hides an import."""
        owner = _receiver(method)
        return owner in self.imports and owner not in self._scope.names

    def _definition(self, node: DefinitionNode, depth: int, dead: bool) -> None:
        for decorator in node.decorator_list:
            self._visit(decorator, node, depth, dead)
        outer, inner = self._scope, Scope(node)
        if isinstance(node, ast.ClassDef):
            outer.names[node.name] = None
        else:
            for default in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
                self._visit(default, node, depth, dead)
            outer.names[node.name] = inner
            inner.names = dict.fromkeys(argument.arg for argument in arguments(node))
        self.scopes.append(inner)
        self._outer_scopes[inner] = outer
        self._scope = inner
        self._block(node.body, 0, False)
        self._scope = outer

    def _visit(self, node: ast.AST, holder: ast.AST, depth: int, dead: bool) -> None:
        """Go through any node but a statement."""
        if type(node) is ast.Constant:
            if type(node.value) is str:
                self.strings.append(node.value)
        elif type(node) is ast.Call:
            self._call(node, depth, dead)
        elif type(node) is ast.Attribute:
            receiver = _receiver(node)
            if node.attr in _MEMBERS and (receiver or node.attr == "params"):
                self._scope.member_uses.append(MemberUse(receiver, node, holder))
            if not receiver:  # so the call holds the t.params of t.params.get()
                self._visit(node.value, holder, depth, dead)
        elif type(node) is ast.Name:
            if type(node.ctx) is ast.Load:
                self._scope.mentions.append(Mention(node, depth, dead))
            else:
                self._scope.names[node.id] = None
        else:
            if isinstance(node, (ast.Yield, ast.YieldFrom)):
                self._scope.suspends = True
            self._children(node, depth, dead)

    def _call(self, node: ast.Call, depth: int, dead: bool) -> None:
        function, script = node.func, node.args[0] if node.args else None
        for argument in node.args:  # these run before the function
            self._visit(argument, node, depth, dead)
        for keyword in node.keywords:
            self._visit(keyword.value, keyword, depth, dead)
            if keyword.arg == "script" and script is None:
                script = keyword.value
        self._visit(function, node, depth, dead)

        owner = function.id if type(function) is ast.Name else _receiver(function)
        if owner in self.imports:
            self.handed_out.update(one.id for one in node.args if type(one) is ast.Name)
        text = string(script)
        if text and "$" in text and type(function) is ast.Attribute:
            self._scope.calls_with_dollars.append(MethodCall(owner, function.attr, text, node))
        if (
            type(function) is ast.Attribute
            and function.attr == "shell"
            and self._is_formatted(script)
        ):
            self._scope.formatted_scripts.append((owner, node.lineno))

    def _is_formatted(self, text: ast.expr | None) -> bool:
        """Tell whether an expression puts a value into a text, not quoted for a shell."""
        match text:
            case ast.Name(name):
                return name in self._scope.formatted_names
            case ast.JoinedStr(parts):
                values = [one.value for one in parts if isinstance(one, ast.FormattedValue)]
            case ast.BinOp(left, ast.Add() | ast.Mod(), right):
                values = [left, *getattr(right, "elts", [right])]
            case ast.Call(ast.Attribute(attr="format"), given, named):
                values = [*given, *(keyword.value for keyword in named)]
            case ast.Call(ast.Name("dedent") | ast.Attribute(attr="dedent"), [inner]):
                return self._is_formatted(inner)
            case _:
                return False
        return any(map(self._may_be_code, values))

    def _may_be_code(self, value: ast.expr) -> bool:
        match value:
            case ast.Constant() | ast.Call(ast.Name("quote") | ast.Attribute(attr="quote")):
                return False
            case ast.BinOp() | ast.JoinedStr():
                return self._is_formatted(value)
        return True

    def _children(self, node: ast.AST, depth: int, dead: bool) -> None:
        for name in node._fields:
            value = getattr(node, name, None)
            children: list[Any] = value if type(value) is list else [value]
            if children and isinstance(children[0], ast.stmt):
                self._block(children, depth, dead)
                continue
            for child in children:
                if isinstance(child, ast.AST) and child._fields:  # not an operator or the like
                    self._visit(child, node, depth, dead)


def _receiver(node: ast.expr) -> str:
    """Give the name before the dot or the bracket, as in `t.step`, or else nothing."""
    inner = getattr(node, "value", None)
    return inner.id if type(inner) is ast.Name else ""


def _is_no_code(statement: ast.stmt) -> bool:
    """Whether a statement is `pass`, `...`, a docstring or a sub-step."""
    if isinstance(statement, ast.With):
        return all(map(step_call, statement.items))
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def _why_always_true(test: ast.expr) -> str:
    if isinstance(test, ast.Tuple) and test.elts:
        return "an assert of a tuple always holds; take away the parentheses"
    if isinstance(test, ast.GeneratorExp):
        return "an assert of a generator always holds; use all()"
    return ""


# The parameters that the code names. `receivers` are the names that it has for the Procedure.


def usable_names(survey: Survey) -> frozenset[str] | None:
    """Name the parameters that a file could use, or give None for any.

    Each of its strings may be a name or a script.
    """
    for scope in survey.scopes:
        for use in scope.member_uses:
            if use.node.attr == "params" and not _name_asked_for(use.holder):
                return None
    texts = survey.strings
    return frozenset((*filter(_NAME.fullmatch, texts), *names_in("\n".join(texts))))


def needed_names(scopes: Iterable[Scope], receivers: set[str]) -> tuple[str, ...]:
    """Name the parameters without which some functions cannot run.

    One that they look for first, with `get` or `in`, is not among them.
    """
    needed, optional = set[str](), set[str]()
    for scope in scopes:
        for use in scope.member_uses:
            is_params = use.node.attr == "params" and use.receiver in receivers
            if is_params and (name := _name_asked_for(use.holder)):
                (needed if isinstance(use.holder, ast.Subscript) else optional).add(name)
        for call in scripts_in(scope, receivers):
            needed.update(_placeholders_left(call))
    return tuple(sorted(needed - optional))


def scripts_in(scope: Scope, receivers: set[str]) -> Iterator[MethodCall]:
    """Yield the calls of a command whose script is for a shell, and may have placeholders."""
    for call in scope.calls_with_dollars:
        if call.receiver in receivers and _is_for_a_shell(call):
            yield call


def _is_for_a_shell(call: MethodCall) -> bool:
    from scenario.steps.commands import COMMANDS

    if call.method not in COMMANDS.built_in:  # only these are methods of a Procedure
        return False
    key = COMMANDS[call.method].keys.get("script")
    return bool(key and key.is_script and key.is_script(call.text))


def _placeholders_left(call: MethodCall) -> list[str]:
    """List a script's placeholders, less those that the call's `values` may fill."""
    from scenario.steps.shell import parse_script

    given: list[str | None] = []  # None stands for keys that are not written out
    for keyword in call.node.keywords:
        if keyword.arg == "values" and isinstance(keyword.value, ast.Dict):
            given = [string(key) for key in keyword.value.keys]
            break
        if keyword.arg in ("values", None):
            return []
    if None not in given:
        with suppress(Unusable):  # running it says what is wrong
            return [name for name in parse_script(call.text).names if name not in given]
    return []


def _name_asked_for(holder: ast.AST) -> str:
    """Give the X of t.params["X"], t.params.get("X") or "X" in t.params."""
    match holder:
        case ast.Subscript(slice=ast.Constant(str(name)), ctx=ast.Load()):
            return name
        case ast.Compare(left=ast.Constant(str(name))):
            return name
        case ast.Call(
            func=ast.Attribute(value=ast.Attribute(attr="params"), attr="get"),
            args=[ast.Constant(str(name)), *_],
        ):
            return name
    return ""
