"""The conditions that steps are under, as notes, and whether such a note is still true."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, dropwhile, pairwise, takewhile

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.lexer import Code, closing, skip_space
from scenario.languages.c.spelling import reads_the_same
from scenario.languages.c.steps import trail_of
from scenario.languages.c.syntax import Definition, Statement, Trail, body_at
from scenario.languages.interface import Outline
from scenario.spec.markdown.syntax import code_span
from scenario.spec.model import Spec, Step, collapse, flatten

_SPAN = r"(?:`[^`]+`|`` .+? ``)"
_CASE = rf"(?:{_SPAN}|anything(?: else)?)"
_PHRASE = regex(
    rf"(?i:only if|unless|in the loop|under) {_SPAN}|(?i:when) {_SPAN} is {_CASE}(?: or {_CASE})*"
)
_SENTENCE = regex(rf"(?:{_PHRASE.pattern})(?:, (?:{_PHRASE.pattern}))*\.")
_STRING_OR_COMMENT = regex(r'("(?:\\.|[^"\\])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_ONCE = regex(r"while ?\( ?(?:0|FALSE|false) ?\)")
_LOOP = regex(r"(?i)^for$|^while$|for_?each")
_IF = regex(rb"\bif\s*\(")
_LEAVES = regex(rb"\s*(?:\{[^{}]*?)?\b(?:TEST_SUCCESS|return|goto|continue|break)\b")


def conditions_of(code: Code, trails: Sequence[Trail]) -> list[list[str]]:
    """Give, for the step at the end of each trail, a phrase for each condition that it is under."""
    places: dict[Definition, set[int]] = {}
    for trail in trails:
        for body, offset in trail:
            places.setdefault(body, set()).add(offset)
    phrases: dict[int, list[str]] = {}
    for body, offsets in places.items():
        if body.is_function and (nested := dict(_nested(code.masked, body, sorted(offsets)))):
            tree = body_at(code, body.start, sorted(nested.values()))
            phrases |= {at: [*_phrases(code, tree.path_to(to), to)] for at, to in nested.items()}
    return [[phrase for _, at in trail for phrase in phrases.get(at, ())] for trail in trails]


def sentence_of(phrases: list[str]) -> str:
    sentence = ", ".join(phrases)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _nested(masked: bytes, body: Definition, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Pick the places that may be under something, each with the place to look at for it."""
    depth, counted, last = 0, body.start, b"{"
    for offset in offsets:
        passed = masked[counted:offset]
        depth += passed.count(b"{") - passed.count(b"}")
        counted, last = offset, passed.rstrip()[-1:] or last
        if last not in b";{}:":  # a comment here is about the bare branch that follows it
            yield offset, skip_space(masked, offset)
        elif depth > 1:
            yield offset, offset


def _phrases(code: Code, path: list[Statement], offset: int) -> Iterator[str]:
    for parent, child in pairwise(path):
        if parent.kind in ("block", "else"):
            continue
        head = _source(code, parent.start, parent.head_end)
        test = head.partition("(")[2][:-1].strip()
        if parent.kind == "if":
            yield f"{'only if' if child is parent.children[0] else 'unless'} {code_span(test)}"
        elif parent.kind == "switch":
            yield f"when {code_span(test)} is {_cases(code, child, offset)}"
        elif parent.kind == "do":
            if not _ONCE.fullmatch(tail := _source(code, child.end, parent.end).rstrip(";")):
                yield f"in the loop {code_span(f'do ... {tail}')}"
        elif _LOOP.search(parent.kind):
            yield f"in the loop {code_span(head)}"
        elif child.kind == "block":
            yield f"under {code_span(head)}"


def _cases(code: Code, block: Statement, offset: int) -> str:
    """Name the run of labels that stands nearest above a place in a switch."""
    count = bisect_right(block.children, offset, key=lambda child: child.end)
    above = (block.children[index] for index in reversed(range(count)))
    run = takewhile(_is_label, dropwhile(lambda child: not _is_label(child), above))
    values = [_source(code, one.start, one.end - 1).removeprefix("case").strip() for one in run]
    names = ("anything else" if value == "default" else code_span(value) for value in values[::-1])
    return " or ".join(names) or "anything"


def _is_label(statement: Statement) -> bool:
    return statement.kind == "label"


def _source(code: Code, start: int, end: int) -> str:
    text = code.data[start:end].decode(errors="replace")
    return collapse(_STRING_OR_COMMENT.sub(r"\1", text) if "/" in text else text)


def stale_notes(code: Code, spec: Spec, outline: Outline) -> Iterator[Finding]:
    """Report the markdown's notes that name a condition which their step is no longer under."""
    if not _has_notes(spec.steps):
        return
    rows = list(flatten(spec.steps))
    same_length = (reading for reading in outline.readings if len(reading) == len(rows))
    noted = [
        (wanted.text, note, found)
        for wanted, found in zip(rows, next(same_length, ()), strict=False)
        for note in wanted.notes
        if note.kind == "prose" and _SENTENCE.fullmatch(note.text) and trail_of(found)
    ]
    actual = conditions_of(code, [trail_of(found) for *_, found in noted])
    for (step, note, found), phrases in zip(noted, actual, strict=True):
        if f", {', '.join(phrases)}.".endswith(f", {note.text[0].lower()}{note.text[1:]}"):
            continue  # just as import wrote it
        facts = {fact for p in (*phrases, *_implied(code, trail_of(found))) for fact in _facts(p)}
        true = all(facts.issuperset(_facts(claim)) for claim in _PHRASE.findall(note.text))
        if not true and reads_the_same(step, found.text, spec):  # else the step itself has drifted
            now = f'"{sentence_of(phrases)}"' if phrases else "the step under no condition"
            message = f'this note says "{note.text}", but {code.path.name} has {now}'
            written_at = Position(spec.path, note.line)
            yield Finding.at(
                written_at,
                "condition-note",
                message,
                severity="warning",
                related=found.position(code.path),
            )


def _has_notes(steps: Sequence[Step]) -> bool:
    return any(step.notes or (step.steps and _has_notes(step.steps)) for step in steps)


def _implied(code: Code, trail: Trail) -> Iterator[str]:
    """Give the conditions that people also write notes of: an `if` right after the step, and one
    before it that leaves."""
    masked, (body, offset) = code.masked, trail[-1]
    is_macro = masked.startswith(b"TEST_", offset)
    following = skip_space(masked, masked.find(b";", offset) + 1 if is_macro else offset)
    for head in _IF.finditer(masked, body.start, body.end):
        end = closing(masked, head.end() - 1)
        test = code_span(_source(code, head.end(), end - 1))
        if head.start() == following:
            yield f"only if {test}"
        elif end < offset and _LEAVES.match(masked, end, offset):
            yield f"unless {test}"


def _facts(phrase: str) -> set[tuple[bool, str]]:
    """Break a phrase into what it says is true or false, whatever its spelling."""
    words, _, rest = phrase.partition(" `")
    words, text = words.lower(), re.sub(r"[\s`]", "", rest)
    if words not in ("only if", "unless"):
        return {(True, words + text)}
    facts, pending = set(), [(words == "only if", text)]
    while pending:
        holds, test = pending.pop()
        outside = _outside_brackets(test)
        joint, other = ("&&", "||") if holds else ("||", "&&")
        if re.fullmatch(r"!?\(_*\)", outside):
            pending.append((holds ^ test.startswith("!"), test[test.index("(") + 1 : -1]))
        elif joint in outside and other not in outside and "?" not in outside:
            cuts = [-2, *(found.start() for found in re.finditer(re.escape(joint), outside)), None]
            pending += ((holds, test[(start or 0) + 2 : end]) for start, end in pairwise(cuts))
        else:
            facts.add(_fact(holds, test))
    return facts


def _outside_brackets(test: str) -> str:
    """Blank with underscores all that stands inside brackets."""
    depths = accumulate((sign == "(") - (sign == ")") for sign in test)
    return "".join(
        "_" if depth > (sign == "(") else sign for sign, depth in zip(test, depths, strict=True)
    )


def _fact(holds: bool, test: str) -> tuple[bool, str]:
    """Give `!up`, `up == FALSE` and `a != b` as the plain test that is false."""
    if plain := re.fullmatch(r"(!?)([\w.>-]+)(?:([=!])=(?:(TRUE|true)|FALSE|false|0|NULL))?", test):
        negated, name, comparison, truth = plain.groups()
        inverted = bool(comparison) and (comparison == "=") != bool(truth)
        return holds ^ bool(negated) ^ inverted, name
    if sides := re.fullmatch(r"(\w+)!=(\w+)", test):
        return not holds, f"{sides[1]}=={sides[2]}"
    return holds, test
