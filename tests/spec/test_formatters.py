"""Stubs still pass `check` after mdformat has rewritten their markdown."""

import random
from pathlib import Path

import mdformat
import pytest

WORDS = [
    *("the", "port", "rx_q", "_exit", "ptp_", "2*MTU", "a*b", "*", "5%", "&", "&amp;", "&lt;", "<"),
    *("*really*", "_very_", "**not**", "__init__", "***both***", "*two words*", "*.log", "core.*"),
    *("`mtu`", "`MAX_LEN`", "`a*b`", "`*p`", "`x\\.y`", "`__x__`", "**`mtu`**", "``a`b``", "\\_"),
    *("\\*", "\\n", "\\.", "[i]", "[it](a.html)", "<if>", "<https://example.org>", "#", "!", "~"),
    *("caf\xe9", "&nbsp;", "&#955;", "(*a*)", "<!-- later -->", "1.", "-", "|", ">"),
]


def package(chance, count):
    def text():
        return " ".join(["Do", *chance.choices(WORDS, k=chance.randint(1, 8)), "it."])

    sections = (
        f"## t{n}: Test\n\nCheck.\n\nParameters:\n\n* `mtu`: MTU\n\nSteps:\n\n"
        f"1) {text()}\n   + {text()}\n2) {text()}\n"
        for n in range(count)
    )
    return "\n".join(["pkg: Package\n===\n", *sections])


@pytest.mark.parametrize("language", ["c", "python", "case"])
def test_formatting_causes_no_drift(language, tree, cli):
    written = package(random.Random(language), 60)
    tree({"pkg/package.md": written})
    assert cli("generate", "pkg", "--lang", language).exit_code == 0
    Path("pkg/package.md").write_text(mdformat.text(written), encoding="utf-8")
    assert cli("check", "--strict").output == "ok: 60 tests checked, 0 pending, 60 stubs\n"
    assert cli("sync", "--diff").stdout == ""
