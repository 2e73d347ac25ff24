"""Placeholders in a shell script, where a value is data whatever it holds.

The script that runs names environment variables and holds no value, so a value cannot become code
even if its quoting were misread. The quoting only decides how a variable is spelt.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from scenario.steps.placeholders import PLACEHOLDER, ByName, Unusable, name_of, names_in

if TYPE_CHECKING:  # a run with no script need not load what reads one
    from scenario.bench.shell.tree import Slot

_VARIABLE = {"bare": '"${%s}"', "leading": '"${%s}"', "braces": '"${%s}"', "single": "'\"${%s}\"'"}
_NUMBER = {
    "sum": r"[-+]?(?:[0-9]{1,30}|0[xX][0-9a-fA-F]{1,30})",
    "first digits": r"[1-9][0-9]*",
    "last digits": r"[0-9]+",
}
_SYNTAX = r"\d+|\w+\+?=.*|if|then|elif|else|fi|for|while|until|do|done|case|esac|in|function|select"
_BEFORE_A_COMMAND = r"(?:^|[;&|(){`'\"]|\b(?:if|while|until|then|else|do)\s|\s-v)\s*"
_DECLARING = r"(?:(?:export|local|readonly|declare|env)\s+(?:-\w+\s+)*)?(?:\w+=\S*[ \t]+)*"


class Script(NamedTuple):
    """Shell text with a gap for each placeholder."""

    texts: tuple[str, ...]
    gaps: tuple[tuple[str, "Slot"], ...]  # the parameter's name, and the quoting around it

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.gaps]

    def runnable(self, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The script, and the environment variables that it needs."""
        variables: dict[tuple[str, str], str] = {}
        words = []
        for name, (quoting, _) in self.gaps:
            if "\0" in values[name]:
                raise Unusable(f"{name} holds a zero byte, which a shell cannot take")
            # In a sum a shell evaluates a variable's value, so only a number may get there.
            value = _number(values[name], quoting) if quoting in _NUMBER else values[name]
            if value is None:
                raise Unusable(f"{name} stands in $((...)), so it must be a whole number")
            variable = variables.setdefault((name, value), f"SCENARIO_VALUE_{len(variables) + 1}")
            words.append(_VARIABLE.get(quoting, "${%s}") % variable)
        return self._filled(words), {variable: value for (_, value), variable in variables.items()}

    def readable(self, values: Mapping[str, str]) -> str:
        """A script that does the same, with the values written into it."""
        from scenario.bench.shell.tree import within_backticks

        return self._filled(
            [
                within_backticks(_quoted(values[name], slot.quoting), slot.backticks)
                for name, slot in self.gaps
            ]
        )

    def _filled(self, words: list[str]) -> str:
        return "".join(text + word for text, word in zip(self.texts, [*words, ""], strict=True))


class FilledScript(str):
    """A script as people read it, with its values. It also knows the form in which it runs."""

    runnable: Callable[[], tuple[str, dict[str, str]]]

    @classmethod
    def of(cls, script: Script, values: Mapping[str, str]) -> "FilledScript":
        filled = cls(script.readable(values))
        filled.runnable = partial(script.runnable, values)
        return filled


def script_text(value: object) -> str:
    """Read the key of a script. A `FilledScript` stays one."""
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("must be text, with no zero byte")
    return value


def check_script(script: str) -> None:
    """Raise Unusable if a script is not well formed, or is not for a shell."""
    from scenario.bench.shell.grammar import read_script
    from scenario.bench.shell.interpreter import shell_of
    from scenario.bench.shell.tree import Unreadable

    try:
        shell_of(script)
        read_script(script)
    except Unreadable as error:
        raise Unusable(str(error), "script") from None


@lru_cache(maxsize=256)
def parse_script(script: str) -> Script:
    """Find the placeholders that a shell would expand. Raises Unusable."""
    from scenario.bench.shell.tree import SLOT, Edit, Unreadable, edited

    if SLOT in script:
        raise Unusable("a script cannot hold a zero byte", "script")
    placeholders = [match for match in PLACEHOLDER.finditer(script) if name_of(match)]
    marked = PLACEHOLDER.sub(lambda match: SLOT if name_of(match) else "$", script)
    if not placeholders:
        return Script((marked,), ())
    from scenario.bench.shell.grammar import read_script

    try:
        tree = read_script(re.sub("^pty:", "    ", marked))  # a port's script follows its scheme
    except Unreadable as error:
        raise Unusable(str(error), "script") from None
    gaps, edits = [], list(tree.edits)
    for placeholder, mark in zip(placeholders, re.finditer(SLOT, marked), strict=True):
        if slot := tree.slots.get(mark.start()):
            gaps.append((name_of(placeholder) or "", slot))
        else:  # in a comment, or after a backslash
            edits.append(Edit(*mark.span(), placeholder[0]))
    return Script(tuple(edited(marked, edits).split(SLOT)), tuple(gaps))


def near_misses(text: str, declared: Collection[str], is_script: bool) -> Iterator[str]:
    """Report each `$name` or `${NAME:-x}` that looks like a declared parameter, and is none."""
    rest = PLACEHOLDER.sub("_", text)
    if "$" not in rest:
        return
    for name in filter(rest.__contains__, declared):
        spelling = rf"\$(?:\{{#?)?{re.escape(name)}(?!\w)"
        mended = re.sub(spelling, f"${{{name}}}", rest)
        with suppress(Unusable):  # a script that cannot be read has a finding of its own
            named = parse_script(mended).names if is_script else names_in(mended)
            if name in named and not (is_script and _sets(rest, re.escape(name), spelling)):
                yield (
                    f"the parameter {name} is not filled in as it is written here; "
                    f"write ${{{name}}}, or $$ for a literal $"
                )


def _sets(script: str, name: str, spelling: str) -> bool:
    """Whether the script has its own variable of that name. `X=${X:-1}` only reads one."""
    assigned = rf"{_BEFORE_A_COMMAND}{_DECLARING}{name}=(?!\"?{spelling})"
    bound = rf"(?:\b(?:for|(?:read|getopts)\b[^;&|<\n]*)|--arg\w*)\s{name}\b(?!=)"
    return re.search(f"{assigned}|{bound}", script, re.MULTILINE) is not None


def _number(value: str, quoting: str) -> str | None:
    """A value as a sum must have it: `010` is ten, and a sign stays with its number."""
    if not re.fullmatch(_NUMBER[quoting], value):
        return None
    if quoting != "sum":
        return value
    is_hex = "x" in value.lower()
    number = int(value, 16 if is_hex else 10)
    if abs(number) >= 2 ** (64 if is_hex else 63):  # a shell would wrap it round in silence
        return None
    digits = value.lstrip("+-") if is_hex else str(abs(number))
    return f"(-{digits})" if number < 0 else digits


def _quoted(value: str, quoting: str) -> str:
    if isinstance(value, ByName):
        return value
    if quoting in _NUMBER:
        return _number(value, quoting) or _quoted(value, "double")
    if quoting == "leading" and re.fullmatch(_SYNTAX, value):
        quoting = "braces"
    if quoting in ("bare", "leading"):
        return shlex.quote(value)
    if quoting == "braces":
        return f'"{_quoted(value, "double")}"'
    if quoting == "single":
        return value.replace("'", "'\\''")
    return re.sub(r'[\\$`"]' if quoting == "double" else r"[\\$`]", r"\\\g<0>", value)
