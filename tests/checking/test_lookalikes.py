"""C tests that differ from their markdown by very little, and some that only seem to."""

import json
from pathlib import Path

import mdformat
import pytest

from tests.support.packages import package_xml

STEP = 'TEST_STEP("Do it.");'
FETCH = f"TEST_GET_INT_PARAM(n); {STEP}"


@pytest.fixture
def rules(tree, cli):
    """Write a test from its parts, and give the rules that it breaks."""

    def rules(step="Do it.", parameter="", header="", top="", body=STEP, value=None):
        listed = parameter and f"Parameters:\n\n- `n`: {parameter}\n\n"
        head, page = "# pkg: P\n\n## foo: Foo\n\nIt works.\n\n", "/** @page foo Foo\n *\n"
        files = {
            "pkg/package.md": f"{head}{listed}Steps:\n\n1. {step}\n",
            "pkg/foo.c": f"{page} * {header}\n */\n{top}\nint main() {{ {body} }}\n",
        }
        if value:
            run = f'<run><script name="foo"/><arg name="n"><value>{value}</value></arg></run>'
            files["pkg/package.xml"] = package_xml(run)
        tree(files)
        return broken(cli)

    return rules


def broken(cli):
    found = json.loads(cli("check", "--strict", "--format", "json").stdout)["findings"]
    # These files have no @param, so that the header does not take part.
    return [finding["rule"] for finding in found if finding["rule"] != "parameter-undocumented"]


def test_a_backslash_in_a_macro_is_no_command_of_doxygen(rules, cli):
    body = r'TEST_STEP("Write \\n and \\b to @p tty");'
    assert rules("Write and **to** `tty`", body=body) == ["step-changed"]
    cli("sync", "--to-markdown")
    assert r"1. Write \n and \b to `tty`" in Path("pkg/package.md").read_text()
    assert broken(cli) == []


@pytest.mark.parametrize(
    ("parameter", "texts"),
    [
        ("Must be > 0", '"Must be < 0"'),
        ("Size\n  - `-1`", '"Size", "- @c 1"'),
        ("Size\n  - `1.5`", '"Size", "- @c 15"'),
        ("Size\n  - `1`", '"Size"'),
    ],
)
def test_every_sign_of_a_documenting_call_counts(parameter, texts, rules, cli):
    body = f"TEST_PARAM_DOC(n, {texts}); {FETCH}"
    assert rules(parameter=parameter, body=body) == ["parameter-doc"]
    cli("sync")
    assert broken(cli) == []


@pytest.mark.parametrize("way", [(), ("--to-markdown",)])
def test_the_very_first_value_is_drift(way, rules, cli):
    assert rules(parameter="Size\n  - `77`", header="@param n Size", body=FETCH) == ["header-drift"]
    cli("sync", *way)
    assert broken(cli) == []
    assert ("77" in Path("pkg/foo.c").read_text()) == (not way)


@pytest.mark.parametrize(
    ("listed", "value", "same"),
    [("16", "0x10", True), ("10", "010", False), ("1.1", "1.10", False), ("1000", "1_000", False)],
)
def test_numbers_are_the_same_only_if_te_surely_reads_them_so(listed, value, same, rules):
    found = rules(parameter=f"Size\n  - `{listed}`", body=FETCH, value=value)
    assert found == ["parameter-values"] * (not same)


@pytest.mark.parametrize(("name", "own"), [("foo", True), ("pkg/foo", True), ("old/foo", False)])
def test_a_test_name_may_only_have_the_real_directories(name, own, rules):
    assert rules(top=f'#define TE_TEST_NAME "{name}"') == ["header-drift"] * (not own)


def test_a_getter_of_the_files_own(rules):
    top = "#define GET_KIND(var_) TEST_GET_ENUM_PARAM(var_, KINDS)"
    assert rules(top=top, body=f"GET_KIND(n); {STEP}") == ["parameter-unlisted"]


@pytest.mark.parametrize(
    ("comment", "is_step"),
    [("/*-Stop. */", True), ("/*- Type - */", True), ("/*-1*/", False), ("/*- - - -*/", False)],
)
def test_which_tight_comments_are_steps(comment, is_step, rules):
    assert rules(body=f"{STEP} {comment}") == ["steps-left-out"] * is_step


def test_import_drops_a_copyright_line_and_no_note_about_one(rules, cli):
    note = "The copyright banner must show 2020."
    rules(header=f"@note {note}\n *\n * Copyright (C) 2019 Someone")
    Path("pkg/package.md").unlink()
    cli("import")
    assert note in Path("pkg/package.md").read_text()
    assert "Someone" not in Path("pkg/package.md").read_text()


def test_a_formatter_may_wrap_before_what_looks_like_a_bullet(rules, cli):
    text = "The offset from the start of the frame, which may go down to"
    assert rules(parameter=f"{text} -`header_length` bytes", body=FETCH) == []
    package = Path("pkg/package.md")
    package.write_text(mdformat.text(package.read_text(), options={"wrap": 70}))
    assert "\n  -`header_length`" in package.read_text()
    assert broken(cli) == []
