"""One pass over a file, noting what each function does with steps, markers and parameters."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scenario.languages.python.syntax import leaves, step_call, truth

Scope = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
_LEAVES = (ast.expr_context, str, int, type(None))
_MEMBERS = ("step", "todo", "params", "shell")


class Event(NamedTuple):
    """The call that opens a step, or a name that may be a function with steps."""

    node: ast.Call | ast.Name
    depth: int  # how many of this function's steps are open around it
    dead: bool


@dataclass(eq=False)
class Body:
    """A module, a class or a function, less the classes and functions inside it."""

    node: Scope
    parent: "Body | None" = None
    names: dict[str, "Body | None"] = field(default_factory=dict)  # None: not a function of ours
    events: list[Event] = field(default_factory=list)
    uses: list[tuple[str, ast.Attribute, ast.AST]] = field(default_factory=list)  # with its holder
    suspends: bool = False  # a generator or a coroutine, whose code runs at some other time

    def function(self, name: str) -> "Body | None":
        if name in self.names:
            return self.names[name]
        return self.parent and self.parent.function(name)


class Survey:
    def __init__(self, tree: ast.Module) -> None:
        self.imports: dict[str, str] = {}  # the dotted name behind each imported one
        self.strings: list[str] = []  # all but the steps' texts and docstrings
        self.handed_out: set[str] = set()  # the names passed to code from another file
        self.idle_checks: list[tuple[ast.stmt, str]] = []  # each with why it cannot fail
        self.module = self._body = Body(tree)
        self.bodies = [self.module]
        self._block(tree.body, 0, False)

    def _block(self, statements: Iterable[ast.stmt], depth: int, dead: bool) -> None:
        for statement in statements:
            self._statement(statement, depth, dead)
            dead = dead or (not isinstance(statement, ast.Expr) and leaves(statement))

    def _statement(self, node: ast.stmt, depth: int, dead: bool) -> None:
        match node:
            case ast.Expr(value):
                if isinstance(value, ast.Compare):
                    self.idle_checks.append((node, "a comparison alone judges nothing; assert it"))
                if not isinstance(value, ast.Constant):
                    self._visit(value, node, depth, dead)
            case ast.With(items, body):
                for item in items:
                    if (call := step_call(item)) and not self._is_imported(call.func):
                        self._body.events.append(Event(call, depth, dead))
                        depth += 1
                    else:
                        self._children(item, depth, dead)
                self._block(body, depth, dead)
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                self._visit(test, node, depth, dead)
                self._block(body, depth, dead or truth(test) is False)
                self._block(orelse, depth, dead or truth(test) is True)
            case ast.For(target, values, body, orelse):
                self._visit(values, node, depth, dead)
                self._visit(target, node, depth, dead)
                self._block(body, depth, dead or truth(values) is False)
                self._block(orelse, depth, dead)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                for part in (*node.decorator_list, *_defaults(node)):
                    self._visit(part, node, depth, dead)
                self._definition(node)
            case ast.Assert(ast.Tuple([_, *_])):
                why = "an assert of a tuple always holds; take away the parentheses"
                self.idle_checks.append((node, why))
                self._children(node, depth, dead)
            case ast.Assert(ast.GeneratorExp()):
                self.idle_checks.append((node, "an assert of a generator always holds; use all()"))
                self._children(node, depth, dead)
            case ast.Import(names) | ast.ImportFrom(names=names):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in names:
                    self.imports[alias.asname or alias.name] = prefix + alias.name
                    self._body.names[alias.asname or alias.name] = None
            case _:
                self._children(node, depth, dead)

    def _is_imported(self, method: ast.expr) -> bool:
        """Whether a method is a module's, as in `allure.step`. An argument hides an import."""
        owner = getattr(getattr(method, "value", None), "id", "")
        return owner in self.imports and owner not in self._body.names

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        outer = self._body
        self._body = Body(node, outer, suspends=isinstance(node, ast.AsyncFunctionDef))
        self.bodies.append(self._body)
        outer.names[node.name] = None if isinstance(node, ast.ClassDef) else self._body
        if not isinstance(node, ast.ClassDef):
            self._body.names = dict.fromkeys(argument.arg for argument in arguments(node))
        self._block(node.body, 0, False)
        self._body = outer

    def _visit(self, node: ast.AST, holder: ast.AST, depth: int, dead: bool) -> None:
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                self.strings.append(node.value)
        elif isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                self._body.events.append(Event(node, depth, dead))
            else:
                self._body.names[node.id] = None
        elif isinstance(node, ast.Attribute):
            owner = getattr(node.value, "id", "")
            if node.attr == "params" or (owner and node.attr in _MEMBERS):
                self._body.uses.append((owner, node, holder))
            if not owner:  # the call holds the t.params of t.params.get()
                self._visit(node.value, holder, depth, dead)
        elif isinstance(node, ast.Call):  # the arguments run before the function
            for child in (*node.args, *node.keywords, node.func):
                self._visit(child, node, depth, dead)
            if getattr(getattr(node.func, "value", node.func), "id", "") in self.imports:
                self.handed_out.update(getattr(one, "id", "") for one in node.args)
        else:
            self._body.suspends |= isinstance(node, ast.Yield | ast.YieldFrom)
            self._children(node, depth, dead)

    def _children(self, node: ast.AST, depth: int, dead: bool) -> None:
        for name in node._fields:
            value = getattr(node, name, None)
            children: list[Any] = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                self._block(children, depth, dead)
                continue
            for child in children:
                if not isinstance(child, _LEAVES):
                    self._visit(child, node, depth, dead)


def _defaults(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Iterable[ast.expr]:
    if isinstance(node, ast.ClassDef):
        return ()
    return filter(None, (*node.args.defaults, *node.args.kw_defaults))


def arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
