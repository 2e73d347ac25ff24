"""`$name` and `${NAME:-x}`, which look like a parameter's placeholder and are none."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from scenario.steps.placeholders import PLACEHOLDER, Unusable, names_in
from scenario.steps.shell import parse_script

_BEFORE_A_COMMAND = r"(?:^|[;&|(){`'\"]|\b(?:if|while|until|then|else|do)\s|\s-v)\s*"
_DECLARING = r"(?:(?:export|local|readonly|declare|env)\s+(?:-\w+\s+)*)?(?:\w+=\S*[ \t]+)*"


def near_misses(text: str, declared: Collection[str], is_script: bool) -> Iterator[str]:
    """A message for each declared parameter that a text spells in a way that is not filled in."""
    if "$" not in text or "$" not in (rest := PLACEHOLDER.sub("_", text)):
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
