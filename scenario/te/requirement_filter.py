"""The expression of `--tester-req`, by which the Tester leaves iterations out of a run."""

import re
from collections.abc import Set
from typing import NamedTuple

_TOKEN = re.compile(r"[()&|!]|[^\s()&|!]+")


class _Term(NamedTuple):
    """A requirement's name, or one of the operators `!`, `&` and `|` with its operands."""

    word: str
    operands: tuple["_Term", ...] = ()

    def holds(self, requirements: Set[str]) -> bool:
        if not self.operands:
            return self.word in requirements
        results = (operand.holds(requirements) for operand in self.operands)
        if self.word == "!":
            return not any(results)
        return all(results) if self.word == "&" else any(results)

    def conjuncts(self) -> list["_Term"]:
        """Split it into the terms that must all hold."""
        if self.word != "&":
            return [self]
        return [term for operand in self.operands for term in operand.conjuncts()]

    def names(self) -> set[str]:
        if not self.operands:
            return {self.word}
        return {name for operand in self.operands for name in operand.names()}


class RequirementFilter:
    """An expression that is empty, or cannot be read, leaves nothing out."""

    def __init__(self, expression: str = "") -> None:
        try:
            tokens = _TOKEN.findall(expression)[::-1]
            terms = _operation("|", tokens).conjuncts()
        except (IndexError, RecursionError):
            terms = []
        terms = [] if tokens else terms
        negated = [t for t in terms if t.word == "!" and not t.operands[0].operands]
        # A package or a session is left out for one of these too, and for nothing else.
        self.forbidden = frozenset(term.operands[0].word for term in negated)
        self._others = [term for term in terms if term not in negated]
        self.other_names = frozenset(name for term in self._others for name in term.names())

    def lets_run(self, requirements: Set[str]) -> bool:
        is_allowed = self.forbidden.isdisjoint(requirements)
        return is_allowed and all(term.holds(requirements) for term in self._others)


def _operation(operator: str, tokens: list[str]) -> _Term:
    """Take operands that `|` or `&` joins off the tokens, of which the next is the last."""
    operands = []
    while True:
        operands.append(_operation("&", tokens) if operator == "|" else _operand(tokens))
        if tokens[-1:] != [operator]:
            return _Term(operator, tuple(operands)) if len(operands) > 1 else operands[0]
        tokens.pop()


def _operand(tokens: list[str]) -> _Term:
    token = tokens.pop()
    if token == "!":
        return _Term(token, (_operand(tokens),))
    if token != "(":
        return _Term(token)
    term = _operation("|", tokens)
    tokens.pop()
    return term
