"""Naming the characters that a reader cannot see, or cannot tell apart."""

import re
import unicodedata
from collections.abc import Sequence

from scenario.core.findings import Finding

# Every space but ASCII's, and the characters of no width that web pages leave in pasted text.
ODD_SPACE = "[\xa0\u1680\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]"
_ALIKE_IN_ASCII = ({*"Il1|"}, {*"O0"})
_LONGEST_COMPARED = 200


def named(text: str) -> str:
    """Name each character by its number and its name, as in U+00A0 NO-BREAK SPACE."""
    return " and ".join(f"U+{ord(c):04X} {unicodedata.name(c, '')}".rstrip() for c in text)


def hidden_difference(wanted: str, found: str) -> str:
    """Spell out how two texts differ if they look alike, as the end of a message."""
    from difflib import SequenceMatcher

    if max(len(wanted), len(found)) > _LONGEST_COMPARED:
        return ""
    edits = SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes()
    changes = [(wanted[a:b], found[c:d]) for kind, a, b, c, d in edits if kind != "equal"]
    notes = [_spelt_out(*change) for change in changes if _is_easy_to_miss(*change)]
    if not notes or len(notes) < len(changes):  # some difference is plain to see
        return ""
    return f" ({', '.join(dict.fromkeys(notes))})"


def _is_easy_to_miss(one: str, other: str) -> bool:
    both = one + other
    if both.isascii():
        return bool(one and other) and any({*both} <= group for group in _ALIKE_IN_ASCII)
    if both.isalpha():  # such as a Cyrillic letter in a Latin word, or a ligature
        scripts = {unicodedata.name(c, "").partition(" ")[0] for c in both}
        folded = {unicodedata.normalize("NFKC", text) for text in (one, other)}
        return len(folded) == 1 or (len(one) == len(other) <= 3 and len(scripts) > 1)
    return max(len(one), len(other)) <= 3


def _spelt_out(wanted: str, found: str) -> str:
    if wanted and found:
        return f"{named(found)} for {named(wanted)}"
    return f"without {named(wanted)}" if wanted else f"with {named(found)}"


def blame_odd_space(
    finding: Finding, lines: Sequence[str], suspects: range, before: str = ""
) -> Finding:
    """Add to a finding where the first unusual space on the suspect lines is, if there is one.

    `before` is a pattern for what precedes the space where the syntax needs a plain one.
    """
    pattern = re.compile(f"(?:{before})({ODD_SPACE})")
    for number in suspects:
        if 0 < number <= len(lines) and (odd := pattern.search(lines[number - 1])):
            what = f"a no-break or other unusual space (U+{ord(odd[1]):04X})"
            cause = f"line {number} has {what} at column {odd.end()}, so type a plain one"
            return finding._replace(message=f"{finding.message}; {cause}")
    return finding
