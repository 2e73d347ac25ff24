"""The names of a capability's suites, which markdown and case files spell alike."""

import re
from collections.abc import Sequence


def suite_names(items: Sequence[str]) -> tuple[str, ...]:
    parts = (part.strip() for item in items for part in re.split("[,;`\uff0c\u3001]", item))
    return tuple(dict.fromkeys(filter(None, (part.rstrip(".") for part in parts))))


def is_ambiguous(text: str) -> bool:
    """Whether a value may be one name with spaces, or several names that lack their commas."""
    names = suite_names([text])
    return len(names) == 1 and len(names[0].split()) > 1 and "`" not in text
