"""Steps that are written as comments in the code, such as `/*- Open the port. */`."""

from collections.abc import Iterator

from scenario.core.patterns import regex
from scenario.core.spans import Span, span_at
from scenario.languages.c.definitions import Definition
from scenario.languages.c.doxygen import DocComment, ListItem, items_of, walk_items
from scenario.languages.c.lexer import Code

# More dashes than these, or a run of them at the end too, make a ruler.
_OPENING = regex(rb"/\*(?:(-{1,8})(?:\s|(?=[A-Z][a-z]))|\*[\s*]*+-#\s)")
_RULER_END = regex(rb"-\s?-[\s*]*\*/\Z")
_TEXT_FOLLOWS = regex(rb"/\*-+[ \t]+\S")


def step_comments(code: Code, definitions: list[Definition]) -> Iterator[Span]:
    """Find the comments that hold steps, in file order."""
    bodies = [(found.start, found.end) for found in definitions if found.is_function]
    for opening in _OPENING.finditer(code.data):
        span = code.comment_at(opening.start())
        if not span or span[0] != opening.start() or _RULER_END.search(code.data, *span):
            continue
        # Outside a function, a doxygen comment is about something else, a licence opens with the
        # dash on a line of its own, and a title stands between two dashes.
        is_title = code.data.endswith(b"-*/", *span)
        if span_at(bodies, span[0]) or (_TEXT_FOLLOWS.match(code.data, span[0]) and not is_title):
            yield span


def steps_in(code: Code, span: Span) -> Iterator[tuple[ListItem, int]]:
    """Give a comment's steps with their levels. A list under its text holds sub-steps."""
    lines = [
        line._replace(text=line.text.removesuffix("\\")) if line.text.endswith("\\") else line
        for line in DocComment(code, span).lines
    ]
    opening = _OPENING.match(code.data, span[0])
    if not opening or not opening[1]:
        return walk_items(items_of(lines))
    dashes = opening[1].decode()
    first = lines[0]._replace(text=lines[0].text.replace(dashes, " " * len(dashes), 1))
    items = items_of([first, *lines[1:]])
    if items and not items[0].marker:
        step, *under = items
        step.marker, step.children = f"/*{dashes}", under
        items = [step]
    return walk_items(items, len(dashes))
