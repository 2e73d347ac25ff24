"""Fields that are written as bullets, such as `- **Status:** deprecated`."""

from collections.abc import Iterator
from itertools import groupby

from scenario.spec.markdown.syntax import LIST_LABELS, is_caption, label_in, split_at_labels
from scenario.spec.markdown.tree import Block

# A reply or a packet may have an id, a type, a status and a priority too, but hardly these.
_ONLY_OF_TESTS = {"suites", "requirements", "preconditions", "acceptance", *LIST_LABELS}
_VALUES_OF_TESTS = {"draft", "deprecated", "low", "medium", "high", "critical"}


def with_fields_unlisted(blocks: list[Block]) -> Iterator[Block]:
    """A section's blocks, with each item that is a field replaced by the blocks inside it."""
    above = None
    for block in blocks:
        if block.kind == "list" and _holds_fields(block, above):
            for is_field, run in groupby(block.children, key=lambda item: bool(_field(item)[0])):
                items = list(run)
                if is_field:
                    yield from (part for item in items for part in _contents(item))
                else:
                    end = items[-1].last_line
                    yield block._replace(line=items[0].line, last_line=end, children=items)
        else:
            yield block
        above = block


def _holds_fields(block: Block, above: Block | None) -> bool:
    if above and above.kind != "list" and (label := label_in(above))[0] and not label[1]:
        return False  # the list is that label's own
    fields = [_field(item) for item in block.children]
    if above and above.kind == "list":  # lists that follow one another join, as steps do
        return all(name for name, _ in fields)
    if above and (above.kind == "heading" or is_caption(above) or above.text.endswith(":")):
        return any(_is_of_a_test(*field) for field in fields)
    return any(name for name, _ in fields)


def _is_of_a_test(name: str, text: str) -> bool:
    has_such_value = name in ("status", "priority") and text.strip("`.").lower() in _VALUES_OF_TESTS
    return has_such_value or name in _ONLY_OF_TESTS


def _field(item: Block) -> tuple[str, str]:
    parts = _contents(item)
    return label_in(parts[0]) if parts and ":" in parts[0].text else ("", "")


def _contents(item: Block) -> list[Block]:
    first, rest = item.children[:1], item.children[1:]
    return [*split_at_labels(first[0]), *rest] if first and first[0].kind == "paragraph" else []
