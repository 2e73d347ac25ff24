"""What a finished C test shows of its suite's ways: includes, licence, and fetching parameters."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Refusal
from scenario.languages.c import STUB_MARKER
from scenario.languages.c.definitions import main_of
from scenario.languages.c.lexer import Code, lex

_GETTER = re.compile(
    r"(?<=[;{}])\s*+((?:\w+ *= *)?([A-Z0-9_]*(?:_GET_[A-Z0-9_]+|_PARAM)))\s*\(([^;()]*)\)\s*(?=;)"
)
_DECLARATION = re.compile(r"\s*+((?:\w++\s++|\w++(?=\*))+)([\s*]*+\w.*)", re.DOTALL)
_DECLARATOR = re.compile(r"\s*+((?:\*\s*+)*+)(\w++)\s*+(?:=.*)?", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*")


class Fetch(NamedTuple):
    """A variable of main(), and the statement that fills it."""

    name: str
    type: str
    getter: str = ""  # the macro; none for a variable that another's getter fills
    statement: str = ""
    needs: tuple["Fetch", ...] = ()
    portable: bool = True  # it uses nothing that only its own file defines


class Habits(NamedTuple):
    """What a new test can copy from one finished test."""

    licence: str
    includes: tuple[str, ...]  # each with its quotes or brackets
    hooks: tuple[str, ...]  # the definitions of TEST_START_VARS and its like
    fetches: dict[str, Fetch]
    descriptions: dict[str, str]

    def said(self, fetch: Fetch) -> str:
        return self.descriptions.get(fetch.name, "")


@lru_cache(maxsize=1024)
def habits_of(data: bytes) -> Habits | None:
    """Read a test's habits. A library has none, nor has a stub, whose getters are guesses."""
    with suppress(Refusal):
        code = lex(data, Path())
        if (main := main_of(code)) and not STUB_MARKER.search(data):
            head = data[: main.start].decode(errors="replace")
            licence = re.search(r"SPDX-License-Identifier:[^*\r\n]*", head)
            includes = re.findall(r'(?m)^#\s*include\s*("[^"\n]+"|<[^>\n]+>)', head)
            hooks = re.findall(r"(?m)^#\s*define\s+(TEST_(?:START|END)_\w+[ \t]+\w+)\s*?$", head)
            fetches = _fetches(code, main.start, main.end)
            said = dict(re.findall(r"@param\s+(\w+)((?:[^@/]|@[pcb]\s)*)", head))
            return Habits(
                licence[0].strip() if licence else "", (*includes,), (*hooks,), fetches, said
            )
    return None


def _fetches(code: Code, start: int, end: int) -> dict[str, Fetch]:
    body = code.masked[start:end].decode("latin-1")
    outside = code.masked[:start].decode("latin-1")
    types = _variables(outside) | _variables(body.partition("TEST_START")[0])
    private = {
        word[0] for _, text in code.defines if (word := _NAME.search(text.decode("latin-1")))
    }
    private.update(re.findall(r"\}\s*(\w+)\s*;", outside), re.findall(r"\b(\w++)\s*+\{", outside))

    fetches: dict[str, Fetch] = {}
    for call in _GETTER.finditer(body):
        arguments = [argument.strip() for argument in call[3].split(",")]
        variables = [argument for argument in arguments if argument in types]
        name = next((variable for variable in variables if variable not in fetches), None)
        if name is not None and '"' not in call[3]:
            needs = tuple(fetches.get(v, Fetch(v, types[v])) for v in variables if v != name)
            words = _NAME.findall(" ".join([call[0], *(types[v] for v in variables)]))
            portable = private.isdisjoint(words) and all(need.portable for need in needs)
            statement = f"{call[1]}({', '.join(arguments)});"
            fetches[name] = Fetch(name, types[name], call[2], statement, needs, portable)
    return fetches


def _variables(text: str) -> dict[str, str]:
    """Find the plain variables and pointers that some statements declare, with their types."""
    types = {}
    for statement in re.split(r"[;{}]", text):
        if declaration := _DECLARATION.fullmatch(statement):
            base = " ".join(word for word in declaration[1].split() if word != "static")
            for part in declaration[2].split(","):
                if (declarator := _DECLARATOR.fullmatch(part)) and "typedef" not in base:
                    types[declarator[2]] = f"{base} {''.join(declarator[1].split())}".strip()
    return types
