"""Placeholders in a shell script, where a value is data whatever it holds.

The script that runs names environment variables and holds no value, so a value cannot become code
even where this module misreads the quoting. The quoting only decides how a variable is spelt.
"""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from scenario.steps.placeholders import PLACEHOLDER, ByName, Unusable, name_of

MAX_NESTING = 50

_SLOT = "\0"  # stands for a placeholder while the script is scanned
_EXPANSIONS = r"\0|\\[^\0]|`|\$\(\(|\$\(|\$\{"
_COMMANDS = (
    rf"{_EXPANSIONS}|['\"()\n]|(?<![^\s;&|(])(?:#[^\n]*|case(?=\s[^\n;]*\sin\s)|esac\b)|<<<"
    r"""|<<(?P<tabs>-?)[ \t]*(?P<word>(?:[^\s;&|<>()'"\0]|'[^'\0]*'|"[^"\0]*")+)"""
)


class _Context(NamedTuple):
    tokens: re.Pattern[str]
    closer: str
    quoting: str  # bare, single, double, braces ("${x:-...}"), text (a here-document) or sum


_SCRIPT = _Context(re.compile(_COMMANDS), "", "bare")
_TEXT = _Context(re.compile(_EXPANSIONS), "", "text")
_SUM = _Context(re.compile(rf"{_EXPANSIONS}|[()]"), ")", "sum")
_QUOTED_BRACES = _Context(re.compile(rf'{_EXPANSIONS}|["}}]'), "}", "braces")
_OPENED_BY = {
    "'": _Context(re.compile(r"[\0']"), "'", "single"),
    '"': _Context(re.compile(rf'{_EXPANSIONS}|"'), '"', "double"),
    "${": _Context(re.compile(rf"""{_EXPANSIONS}|['"}}]"""), "}", "bare"),
    "(": _SCRIPT._replace(closer=")"),
    "$(": _SCRIPT._replace(closer=")"),
    "`": _SCRIPT._replace(closer="`"),
    "case": _SCRIPT._replace(closer="esac"),
}
_VARIABLE = {"bare": '"${%s}"', "braces": '"${%s}"', "single": "'\"${%s}\"'"}


class Script(NamedTuple):
    """Shell text with a gap for each placeholder."""

    texts: tuple[str, ...]
    gaps: tuple[tuple[str, str], ...]  # the parameter's name, and the quoting around it

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.gaps]

    def runnable(self, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The script, and the environment variables that it needs."""
        names = dict.fromkeys(self.names)
        variables = {name: f"SCENARIO_VALUE_{n}" for n, name in enumerate(names, 1)}
        for name, quoting in self.gaps:
            if "\0" in values[name]:
                raise Unusable(f"{name} holds a zero byte, which a shell cannot take")
            # Inside $((...)) a shell evaluates a variable's value.
            if quoting == "sum" and not re.fullmatch(r"[-+]?(\d+|0[xX][\da-fA-F]+)", values[name]):
                raise Unusable(f"{name} stands in $((...)), so it must be a whole number")
        words = [_VARIABLE.get(quoting, "${%s}") % variables[name] for name, quoting in self.gaps]
        return self._filled(words), {variables[name]: values[name] for name in names}

    def readable(self, values: Mapping[str, str]) -> str:
        """A script that does the same, with the values written into it."""
        return self._filled([_quoted(values[name], quoting) for name, quoting in self.gaps])

    def _filled(self, words: list[str]) -> str:
        return "".join(text + word for text, word in zip(self.texts, [*words, ""], strict=True))


def _quoted(value: str, quoting: str) -> str:
    if isinstance(value, ByName):
        return value
    if quoting == "bare":
        return shlex.quote(value)
    if quoting == "braces":
        return f'"{_quoted(value, "double")}"'
    if quoting == "single":
        return value.replace("'", "'\\''")
    return re.sub(r'[\\$`"]' if quoting == "double" else r"[\\$`]", r"\\\g<0>", value)


@lru_cache(maxsize=256)
def parse_script(script: str) -> Script:
    if _SLOT in script:
        raise Unusable("a script cannot hold a zero byte", "script")
    placeholders = [match for match in PLACEHOLDER.finditer(script) if name_of(match)]
    marked = PLACEHOLDER.sub(lambda match: _SLOT if name_of(match) else "$", script)
    if not placeholders:
        return Script((marked,), ())
    quotings: list[str] = []
    pieces = _scan(marked, _SCRIPT, quotings).split(_SLOT)
    texts, gaps = [[pieces[0]]], []
    for match, quoting, piece in zip(placeholders, quotings, pieces[1:], strict=True):
        if quoting:
            gaps.append((name_of(match) or "", quoting))
            texts.append([piece])
        else:
            texts[-1] += match[0], piece
    return Script(tuple(map("".join, texts)), tuple(gaps))


def _scan(text: str, outermost: _Context, quotings: list[str], depth: int = 0) -> str:
    """Add each slot's quoting to `quotings`, or "" where the shell itself would expand nothing.

    Returns the text with those quoted here-documents that hold a slot turned into unquoted ones.
    """
    stack, position = [outermost], 0
    out: list[str] = []
    waiting: list[tuple[re.Match[str], int]] = []  # here-documents, and their operators in `out`
    while match := stack[-1].tokens.search(text, position):
        token, context = match[0], stack[-1]
        out += text[position : match.start()], token
        position = match.end()
        if depth + len(stack) > MAX_NESTING:
            raise Unusable(f"the script nests more than {MAX_NESTING} deep", "script")
        if token == _SLOT:
            escaped = context.quoting != "single" and out[-2].endswith("\\")
            quotings.append("" if escaped else context.quoting)
        elif token == context.closer:
            stack.pop()
        elif token == "$((":
            stack += _SUM, _SUM
        elif token == "(" and context is _SUM:
            stack.append(_SUM)
        elif token == "${" and context.quoting in ("double", "text"):
            stack.append(_QUOTED_BRACES)
        elif token in _OPENED_BY:
            stack.append(_OPENED_BY[token])
        elif token[0] == "#":
            quotings += [""] * token.count(_SLOT)
        elif match.lastgroup == "word":
            waiting.append((match, len(out) - 1))
        elif token == "\n":
            for operator, at in waiting:
                out[at], body, position = _here_document(operator, text, position)
                if _SLOT in body:
                    body = _scan(body, _TEXT, quotings, depth + len(stack))
                out.append(body)
            waiting.clear()
    return "".join(out) + text[position:]


def _here_document(operator: re.Match[str], text: str, start: int) -> tuple[str, str, int]:
    """The operator and the body with its last line, such that variables expand; and its end."""
    delimiter = re.sub(r"""['"\\]""", "", operator["word"])
    indent = r"\t*" if operator["tabs"] else ""
    last = re.compile(rf"(?m)^{indent}{re.escape(delimiter)}(\n|\Z)").search(text, start)
    body_end, end = last.span() if last else (len(text), len(text))
    body = text[start:body_end]
    if delimiter == operator["word"] or _SLOT not in body:
        return operator[0], text[start:end], end
    delimiter = "END_" + re.sub(r"\W", "_", delimiter)
    while delimiter in body:
        delimiter *= 2
    return f"<<{operator['tabs']}{delimiter}", f"{_quoted(body, 'text')}{delimiter}\n", end
