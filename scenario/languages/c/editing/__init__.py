"""Bringing a C test's steps in line with the markdown, with proof that nothing else changed."""

import re
from collections.abc import Sequence

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.definitions import main_of
from scenario.languages.c.editing.header_list import rewritten_list
from scenario.languages.c.editing.macros import rewritten_macros
from scenario.languages.c.editing.patch import Patch
from scenario.languages.c.lexer import Code, closing, lex
from scenario.languages.c.steps import MacroOrigin
from scenario.languages.interface import StepEdit
from scenario.languages.marks import GUARD, GUARD_LINE, marks_in
from scenario.spec.model import Spec

_STEP_CALL = re.compile(rb"\bTEST_(?:SUBSTEP|STEP(?:_PUSH|_NEXT|_POP)?)\s*\(")


def rewritten(code: Code, spec: Spec, edits: Sequence[StepEdit]) -> bytes:
    in_header = any(edit.found and not isinstance(edit.found.origin, MacroOrigin) for edit in edits)
    data = rewritten_list(code, edits) if in_header else rewritten_macros(code, spec, edits)
    after = lex(data, code.path)
    if _all_but_steps(after) != _all_but_steps(code):
        raise Refusal(Finding("sync", "the edit would change more than steps", code.path))
    return _guarded(after)


def _guarded(code: Code) -> bytes:
    """A file with marks, made to fail before any of its code runs, the cleanup included."""
    patch, main = Patch(code), main_of(code)
    if main and marks_in(code.data, code.path) and not GUARD_LINE.search(code.data):
        first = len(code.masked) - len(code.masked[main.start + 1 :].lstrip())
        patch.put_below(main.start + 1, [GUARD], patch.indent_at(first) or "    ")
    return patch.applied()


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
