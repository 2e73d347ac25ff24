"""The rule for plain blocks gives the very tree that markdown-it's own rules give."""

import random
from pathlib import Path

from scenario.spec.markdown import blocks

STARTS = ["", "", "", "- ", "- ", "* ", "1. ", "1. ", "2. ", "10. ", "1) ", "## "]
TEXTS = ["Open it.", "Steps:", "`a`: b", "**Bold** a", "5 ms", "a | b", "@p a  ", "2.5 G", "_a_"]
ODD = [
    *("", " ", "\t", "---", "===", "-|-", "> a", "```", "<p>", "[x] a", "[a]: b", "1.", "- a", "+"),
    *("7.", "1)", "7. ", "1234567890."),
    *("\xa0", "a\xa0", "a\x0c", "a\t", "***", "* * *", "01. a", "#a", "a #", "\u0661. a"),
]


def any_document(chance):
    lines, columns, oddness = [], [0], chance.choice([0, 0.05, 0.3])
    for _ in range(chance.randint(1, 14)):
        del columns[chance.randint(1, len(columns) + 2) :]
        indent = " " * (chance.randint(0, 7) if chance.random() < oddness else columns[-1])
        start = chance.choice(STARTS)
        lines.append(indent + start + chance.choice(ODD if chance.random() < oddness else TEXTS))
        columns += [len(indent + start)] * bool(start.strip("# "))
        lines += [""] * chance.choice([0, 0, 1, 1, 2])
    return "\n".join(lines) + chance.choice(["", "\n", "\n "])


def test_any_document_gives_the_same_tree(monkeypatch):
    chance = random.Random(1)
    documents = [any_document(chance) for _ in range(2000)]
    taken = sum(bool(blocks._plain_blocks(text, 0, 0, 1)[0]) for text in documents)
    assert taken > len(documents) / 2
    trees = [blocks.parse_blocks(text, Path()).blocks for text in documents]
    monkeypatch.setattr(blocks, "_plain_blocks", lambda text, offset, start, end: ([], start))
    for text, tree in zip(documents, trees, strict=True):
        assert tree == blocks.parse_blocks(text, Path()).blocks, text


def test_a_document_that_is_all_plain_needs_no_parser(monkeypatch):
    monkeypatch.delattr(blocks, "_parser")
    document = blocks.parse_blocks("# a: b\n\nSteps:\n\n1. Set it to\n   7.\n   - Wait.\n", Path())
    assert [block.kind for block in document.blocks] == ["heading", "paragraph", "list"]
