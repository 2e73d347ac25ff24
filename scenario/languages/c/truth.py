"""Telling whether a condition of C holds, where that follows from its text alone."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress

from scenario.core.patterns import regex

_MAX_NESTING = 100
_BOOLEANS = {"TRUE": 1, "true": 1, "FALSE": 0, "false": 0}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_OPERAND = r"[!\s]*+(?:-?[\w.]++|\(_*+\))"
_NEGATION = regex(rf"!{_OPERAND}")
_COMPARISON = regex(rf"{_OPERAND}\s*+(?P<sign>[=!<>]=|[<>]){_OPERAND}")
_IN_BRACKETS = regex(r"\(_*\)")
_LOOSER_THAN_OR = regex(r"[?,]|(?<![=!<>])=(?!=)|<<=|>>=")
_NUMBER = regex(r"(?i)(?:(?P<octal>0[0-7]*)|(?P<whole>-?(?:0x[\da-f]+|\d+)))[ul]*|-?\d+\.\d*")


def truth(test: str, values: Mapping[str, str] = {}) -> bool | None:
    """Evaluate a condition, or give None if it may go either way. `values` are those of names."""
    if test.count("(") + test.count("!") > _MAX_NESTING:
        return None
    value = _value(test, values)
    return None if value is None else bool(value)


def _value(test: str, values: Mapping[str, str]) -> float | None:
    test = test.strip()
    outside = outside_brackets(test)
    if _LOOSER_THAN_OR.search(outside):
        return None
    for joint, decisive in (("||", True), ("&&", False)):
        if joint in outside:
            parts = {truth(part, values) for part in split_at(joint, test)}
            if decisive in parts:
                return decisive
            return None if None in parts else not decisive
    if _IN_BRACKETS.fullmatch(outside):
        return _value(test[1:-1], values)
    if _NEGATION.fullmatch(outside):
        inner = _value(test[1:], values)
        return None if inner is None else not inner
    if comparison := _COMPARISON.fullmatch(outside):
        start, end = comparison.span("sign")
        left, right = _value(test[:start], values), _value(test[end:], values)
        if left is None or right is None:
            return None
        return bool(_COMPARISONS[comparison["sign"]](left, right))
    return _number_of(values.get(test, test))


def _number_of(text: str) -> float | None:
    """Read a number or a boolean as C writes it, or give None for any other text."""
    number = _NUMBER.fullmatch(text)
    if number:
        with suppress(ValueError):
            if number["octal"]:
                return int(number["octal"], 8)
            return int(number["whole"], 0) if number["whole"] else float(text)
    return _BOOLEANS.get(text)


def split_at(joint: str, test: str) -> Iterator[str]:
    """Cut a text at each joint, such as `&&`, that is in no brackets."""
    start = 0
    for part in outside_brackets(test).split(joint):
        yield test[start : start + len(part)]
        start += len(part) + len(joint)


def outside_brackets(test: str) -> str:
    """Blank with underscores all that stands inside brackets."""
    if "(" not in test and "[" not in test:
        return test
    signs, depth = [], 0
    for sign in test:
        if sign in ")]":
            depth -= 1
        signs.append("_" if depth > 0 else sign)
        if sign in "([":
            depth += 1
    return "".join(signs)
