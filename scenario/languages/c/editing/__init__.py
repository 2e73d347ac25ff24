"""Editing a C test's steps and header, with proof that its code has not changed."""

import re
from collections.abc import Sequence

from scenario.languages.c.definitions import main_of
from scenario.languages.c.doxygen import ListItem
from scenario.languages.c.editing.body import BodyEditor
from scenario.languages.c.editing.doc_lines import DocPatch
from scenario.languages.c.editing.header import edit_header, edit_parameter_docs
from scenario.languages.c.editing.header_list import rewrite_list
from scenario.languages.c.editing.patch import Patch
from scenario.languages.c.header import header_of, listed_steps
from scenario.languages.c.header_drift import header_drift
from scenario.languages.c.lexer import Code, closing, lex
from scenario.languages.c.spelling import spell_like
from scenario.languages.edits import by_hand
from scenario.languages.interface import StepEdit
from scenario.languages.marks import GUARD, GUARD_LINE, marks_in
from scenario.spec.model import Spec
from scenario.spec.wording import Written

_STEP_CALL = re.compile(rb"\bTEST_(?:PARAM_DOC|SUBSTEP|STEP(?:_PUSH|_NEXT|_POP)?)\s*\(")


def rewritten(code: Code, spec: Spec, edits: Sequence[StepEdit]) -> bytes:
    """Edit the steps that the header lists, and then those in the code."""
    edits, patch = [_spelt_alike(edit, spec) for edit in edits], DocPatch(code)
    places = {n: isinstance(old.origin, ListItem) for n, (_, old, _) in enumerate(edits) if old}
    first_in_code = next((n for n, is_listed in places.items() if not is_listed), len(edits))
    listed = edits[:first_in_code] if any(places.values()) else []
    if listed:
        rewrite_list(code, patch, listed)
    depth = next((new.depth for new, _, _ in reversed(listed) if new), 0)
    BodyEditor(code, patch, spec, depth).rewrite(edits[len(listed) :])
    return _guarded(_with_the_same_code(code, patch))


def rewritten_header(code: Code, spec: Spec, group: str) -> bytes:
    """Give the header, and any TEST_PARAM_DOC, the markdown's fields."""
    if b"TEST_PARAM_DOC" in code.masked:
        code = _with_the_same_code(code, edit_parameter_docs(code, spec))
    # A header that gets its first value in one round must list all the others in the next.
    for last_round in (False, False, True):
        header = header_of(code)
        if not (drift := next(header_drift(code, header, spec, group), None)):
            return code.data
        if not last_round:
            edited = _with_the_same_code(code, edit_header(code, header, spec, group))
            code = edited if _listed(edited) == _listed(code) else code
    assert drift is not None
    raise by_hand(f"the header cannot be edited safely: {drift.message}", code.path, drift.line)


def _listed(code: Code) -> list[tuple[str, int]]:
    return [(item.text, depth) for item, depth in listed_steps(header_of(code))]


def _spelt_alike(edit: StepEdit, spec: Spec) -> StepEdit:
    """Let the words that a step keeps have the doxygen marks that they had."""
    new, old, _ = edit
    if not (new and old) or new.text == old.text:
        return edit
    markdown = new.origin.markdown if isinstance(new.origin, Written) else new.text
    return edit._replace(wanted=new._replace(text=spell_like(markdown, old.text, spec)))


def _with_the_same_code(code: Code, patch: Patch) -> Code:
    after = lex(patch.applied(), code.path)
    if _all_but_steps(after) != _all_but_steps(code):
        raise by_hand("the edit would change more than steps and comments", code.path)
    return after


def _guarded(code: Code) -> bytes:
    """Make a file with marks fail before any of its code runs, the cleanup included."""
    patch, main = Patch(code), main_of(code)
    if main and marks_in(code.data, code.path) and not GUARD_LINE.search(code.data):
        first = len(code.masked) - len(code.masked[main.start + 1 :].lstrip())
        patch.put_below(main.start + 1, [GUARD], patch.indent_at(first) or "    ")
    return patch.applied()


def _all_but_steps(code: Code) -> bytes:
    """Give the file less its comments, its step calls, its TEST_PARAM_DOCs and its white space."""
    rest = bytearray(code.data)
    calls = [
        (call.start(), code.masked.find(b";", closing(code.masked, call.end() - 1)) + 1)
        for call in _STEP_CALL.finditer(code.masked)
    ]
    for start, end in (*code.comments(), *calls):
        rest[start:end] = b" " * (end - start)
    return b"".join(rest.split())
