"""Bringing a C test's steps in line with the markdown, with proof that nothing else changed."""

import re
from collections.abc import Sequence

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.editing.header_list import rewritten_list
from scenario.languages.c.editing.macros import rewritten_macros
from scenario.languages.c.lexer import Code, closing, lex
from scenario.languages.c.steps import Origin
from scenario.spec.model import Pair, Spec

_STEP_CALL = re.compile(rb"\bTEST_(?:SUBSTEP|STEP(?:_PUSH|_NEXT|_POP)?)\s*\(")


def rewritten(code: Code, spec: Spec, pairs: Sequence[Pair]) -> bytes:
    in_header = any(pair.found and not isinstance(pair.found.origin, Origin) for pair in pairs)
    data = rewritten_list(code, pairs) if in_header else rewritten_macros(code, spec, pairs)
    if _all_but_steps(lex(data, code.path)) != _all_but_steps(code):
        raise Refusal(Finding("sync", "the edit would change more than steps", code.path))
    return data


def _all_but_steps(code: Code) -> bytes:
    """The file less its comments, its step calls and its white space."""
    rest = bytearray(code.data)
    calls = [
        (call.start(), code.masked.find(b";", closing(code.masked, call.end() - 1)) + 1)
        for call in _STEP_CALL.finditer(code.masked)
    ]
    for start, end in (*code.comments(), *calls):
        rest[start:end] = b" " * (end - start)
    return b"".join(rest.split())
