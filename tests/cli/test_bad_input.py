import os
import random
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scenario.spec.markdown import blocks
from tests.support.samples import HEAD, markdown
from tests.support.step_trees import mangled
from tests.support.transcript import examples, files_of

GOOD = markdown([(1, "Wait 5 \xb5s \u2014 \u7aef\u53e3."), (2, "Poll.")])
CODE = 'int main(void) { TEST_STEP("Wait 5 \xb5s \u2014 \u7aef\u53e3."); TEST_SUBSTEP("Poll."); }\n'
SAVED = {
    "a BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "trailing spaces": lambda text: text.replace("\n", "  \t\n"),
    "no last line end": str.rstrip,
    "leading blank lines": lambda text: "\n\n" + text,
    "no-break spaces": lambda text: text.replace("5 ", "5\xa0").replace("foo: ", "foo:\xa0"),
}
REFUSED = {
    "Latin-1": (GOOD.encode("latin-1", "ignore"), ":9: unreadable: byte 0xb5 is not UTF-8"),
    "UTF-16": (GOOD.encode("utf-16"), "save the file as UTF-8"),
    "UTF-16 with no BOM": (HEAD.encode("utf-16-le"), "save the file as UTF-8"),
    "deep lists": (markdown((n, "Go.") for n in range(1, 40)), ":41: limit: blocks are nested"),
    "deep quotes": (HEAD + ">" * 5000, ":7: limit: blocks are nested"),
    "quotes that look ahead": (HEAD + "> # a\nb\n" * 5000, "limit: too many quoted"),
    "many parameters": (HEAD + "Parameters:\n" + "- `a`: b\n" * 501, ":508: limit: a test may"),
    "many lines": ("\n" * 500_001, "limit: the document is over"),
    "many bytes": ("x" * (2**24 + 1), "limit: the file is over 16 MiB"),
}
SUITES = [
    files_of(files)
    for path in sorted(Path(__file__).with_name("transcripts").glob("*.txt"))
    for _, files, _ in examples(path)
]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(save, tree, cli):
    files = {"pkg/package.md": GOOD, "pkg/foo.c": CODE, "scenario.toml": "language = 'c'\n"}
    if save is SAVED["CR"]:  # TOML forbids it
        del files["scenario.toml"]
    tree({f"my suite/\u0442\u0435\u0441\u0442/{name}": save(text) for name, text in files.items()})
    result = cli("check", "-t", "my suite/\u0442\u0435\u0441\u0442")
    assert result.output == "ok: 1 test checked, 0 pending, 1 stub\n"


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_markdown_that_is_refused(content, message, tree, cli):
    tree({"pkg/package.md": content})
    for result in (cli("check"), cli("generate", "pkg/foo"), cli("show", "pkg/foo")):
        assert (result.exit_code, message in result.output) == (1, True)


def test_the_deepest_list_allowed_is_read_whole(tree, cli):
    tree({"pkg/package.md": markdown([*((n, "Go.") for n in range(1, 33)), (1, "Last.")])})
    assert "2. Last." in cli("show", "pkg/foo").output


def test_links_and_pipes(tree, cli):
    tree({"ts/pkg/package.md": GOOD, "elsewhere/package.md": GOOD.replace("pkg", "linked")})
    links = {"loop": "loop", "up": "..", "gone": "nowhere", "linked": "../elsewhere", "twin": "pkg"}
    for name, target in links.items():
        os.symlink(target, f"ts/{name}")
    assert cli("list").output == "linked/foo pending\npkg/foo pending\n"
    os.symlink("nowhere", "ts/pkg/foo.c")
    os.mkfifo("elsewhere/foo.c")
    assert cli("check").output.count("foo.c:1: unreadable") == 2


@pytest.mark.parametrize("seed", range(150))
def test_whatever_comes_in_the_result_is_an_answer(seed, tree, cli):
    rng = random.Random(seed)
    files = rng.choice(SUITES)
    tree(
        {
            name: mangled(rng, text.encode()) if rng.random() < 0.7 else text
            for name, text in files.items()
        }
    )
    calls = ["check --strict", "show pkg/foo", "sync --diff --to-markdown", "sync", "import"]
    for call in [*calls, "generate . --register"]:
        assert cli(*call.split()).exit_code in (0, 1, 2)


@pytest.mark.parametrize("seed", range(20))
def test_switching_off_unneeded_rules_changes_no_block(seed):
    rng = random.Random(seed)
    whole = MarkdownIt("commonmark").enable("table").disable("inline")
    pieces = ["a", "a|b", "-", "--", "=", "- ", "1. ", "> ", "  ", "\t", "|", ":", "*", "_ ", "~~~"]
    pieces += ["```", "<p>", "[a]: b", "#", *["\n"] * 8]
    for _ in range(300):
        text = "\n" + "".join(rng.choices(pieces, k=14))
        expected = blocks._tree(whole.parse(text), Path())
        assert blocks.parse_blocks(text, Path()).blocks == expected, text


def test_sync_far_to_the_right(tree, cli):
    code = f'int main(void) {{ TEST_STEP("Open.");{" " * 200}TEST_STEP("Gone."); }}'
    tree({"pkg/package.md": markdown([(1, "Open.")]), "pkg/foo.c": code})
    assert cli("sync").exit_code == 0
