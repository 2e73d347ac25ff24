"""Seeded properties of check and sync under edits of the markdown."""

import json
import random
import re
from pathlib import Path

import pytest

from scenario.languages.marks import marks_in
from tests.support.samples import (
    any_text,
    edit,
    markdown,
    new_text,
    random_rows,
    repeating_text,
    run_c,
)

RULES = {
    "insert": "step-missing",
    "delete": "step-extra",
    "reword": "step-changed",
    "move": "step-moved",
    "depth": "step-depth",
}
STEP_OR_COMMENT = re.compile(r'(?s)TEST_(?:SUB)?STEP\w*\((?:\s*"(?:\\.|[^"\\])*")+\);|/\*.*?\*/|\s')


def errors(cli):
    findings = json.loads(cli("check", "--format", "json").output)["findings"]
    return [finding for finding in findings if finding["severity"] == "error"]


def review(path):
    """Delete the lines of the marks, as a person would. Returns the rules that they had."""
    rules = {mark.rule for mark in marks_in(Path(path).read_bytes(), Path(path))}
    lines = Path(path).read_bytes().splitlines(keepends=True)
    Path(path).write_bytes(b"".join(line for line in lines if b"TODO(scenario)" not in line))
    return rules


def edited(rng, rows, kinds, text=new_text):
    for kind in kinds:
        rows = next(filter(None, (edit(rng, rows, kind, text) for _ in range(50))), rows)
    return rows


def implemented(rng, rows, tree, cli):
    """A finished test with code after each step, some of it in a block."""
    tree({"pkg/package.md": markdown(rows)})
    cli("generate", "pkg/foo")
    code = (
        Path("pkg/foo.c").read_text(encoding="utf-8").replace('TEST_SKIP("Not implemented");', "")
    )

    def with_code(step):
        work = f"rc += {rng.randrange(999)};"
        return rng.choice([f"{step[0]}\n    {work}", f"if (argc) {{ {step[0]} {work} }}", step[0]])

    code = re.sub(r'TEST_(?:SUB)?STEP\w*\((?:\s*"(?:\\.|[^"\\])+")+\);', with_code, code)
    tree({"pkg/foo.c": code})
    return code


@pytest.mark.parametrize("kind", RULES)
@pytest.mark.parametrize("text", [new_text, repeating_text])
@pytest.mark.parametrize("seed", range(25))
def test_one_edit_is_one_finding(kind, text, seed, tree, cli):
    rng = random.Random(seed)
    after = None
    while after is None:
        before = random_rows(rng, text)
        after = edit(rng, before, kind, text)
    implemented(rng, before, tree, cli)
    tree({"pkg/package.md": markdown(after)})
    (finding,) = errors(cli)
    assert finding["rule"] == RULES[kind]
    if kind in ("insert", "reword", "depth"):
        first = next((n for n, row in enumerate(before) if row != after[n]), len(before))
        assert (finding if kind == "insert" else finding["related"])["line"] == 9 + first


@pytest.mark.parametrize("seed", range(30))
def test_moving_a_step_with_its_sub_steps_is_one_finding(seed, tree, cli):
    rng = random.Random(seed)
    steps = [
        [(1, new_text(rng)), *((2, new_text(rng)) for _ in range(rng.randrange(5)))]
        for _ in range(5)
    ]
    implemented(rng, [row for step in steps for row in step], tree, cli)
    old, new = rng.sample(range(5), 2)
    steps.insert(new, steps.pop(old))
    tree({"pkg/package.md": markdown(row for step in steps for row in step)})
    assert [finding["rule"] for finding in errors(cli)] == ["step-moved"]


@pytest.mark.parametrize("seed", range(80))
def test_sync_makes_check_pass_and_keeps_all_code(seed, tree, cli, need):
    rng = random.Random(seed)
    rows = random_rows(rng, rng.choice([repeating_text, any_text]))
    code = implemented(rng, rows, tree, cli)
    kinds = rng.choices(["insert", "delete", "reword", "depth"], k=rng.randint(1, 6))
    rows = edited(rng, rows, kinds, lambda rng: f"{any_text(rng)} {new_text(rng)}")
    tree({"pkg/package.md": markdown(rows)})
    assert cli("sync").exit_code == 0
    reported = {finding["rule"] for finding in errors(cli)}
    if reported and seed % 4 == 1:
        assert run_c(need("gcc"), "pkg/foo.c") == (1, [])
    assert reported == review("pkg/foo.c")
    assert errors(cli) == []
    synced = Path("pkg/foo.c").read_text(encoding="utf-8")
    assert STEP_OR_COMMENT.sub("", synced) == STEP_OR_COMMENT.sub("", code)
    if seed % 4 == 0:
        assert run_c(need("gcc"), "pkg/foo.c") == (0, rows)


@pytest.mark.parametrize("seed", range(40))
def test_sync_serves_the_older_list(seed, tree, cli):
    rng = random.Random(seed)
    rows = random_rows(rng, repeating_text)
    items = "".join(f" * {'   ' * (depth - 1)}-# {text}\n" for depth, text in rows)
    code = f"/** @page foo Foo\n * @par Scenario:\n{items} */\nint main(void) {{ return 0; }}\n"
    rows = edited(rng, rows, rng.choices(["insert", "delete", "reword", "depth"], k=4))
    tree({"pkg/foo.c": code, "pkg/package.md": markdown(rows)})
    assert cli("sync").exit_code == 0
    review("pkg/foo.c")
    assert errors(cli) == []
    assert STEP_OR_COMMENT.sub("", Path("pkg/foo.c").read_text()) == STEP_OR_COMMENT.sub("", code)


def in_any_form(rng, rows):
    """A test with its first steps in the header, and the others as macros and comments."""
    listed, forms = rng.choice([0, 0, rng.randint(0, len(rows))]), rng.choice(["c", "cb", "cbm"])
    items = "".join(f" * {'   ' * (depth - 1)}-# {text}\n" for depth, text in rows[:listed])
    body, opened = "", 0
    for depth, text in rows[listed:]:
        form, work = rng.choice(forms), f"    work({rng.getrandbits(32)});\n"
        if form == "b" and opened and opened + 1 == depth:
            body = body[: body.rindex("*/")] + f"\n     *    - {text} */\n{work}"
        elif form == "m" and depth < 3:
            body, opened = body + f'    TEST_{"SUB" * (depth - 1)}STEP("{text}");\n{work}', 0
        else:
            body, opened = body + f"    /*{'-' * depth} {text} */\n{work}", depth
    header = f"/** @page foo Foo test\n * @par Scenario:\n{items} */\n"
    return f"{header}int main(void)\n{{\n    TEST_START;\n{body}    TEST_END;\n}}\n"


@pytest.mark.parametrize("seed", range(40))
def test_sync_serves_comments_and_mixed_forms(seed, tree, cli):
    rng = random.Random(seed)
    rows = random_rows(rng, new_text)
    code = in_any_form(rng, rows)
    tree({"pkg/foo.c": code, "pkg/package.md": markdown(rows)})
    assert errors(cli) == []
    rows = edited(rng, rows, rng.choices(["insert", "delete", "reword", "depth"], k=3))
    tree({"pkg/package.md": markdown(rows)})
    result = cli("sync")
    assert result.exit_code == 0, result.output
    assert {finding["rule"] for finding in errors(cli)} == review("pkg/foo.c")
    assert errors(cli) == []
    assert STEP_OR_COMMENT.sub("", Path("pkg/foo.c").read_text()) == STEP_OR_COMMENT.sub("", code)


@pytest.mark.parametrize("seed", range(60))
def test_sync_to_markdown_makes_check_pass_and_keeps_all_notes(seed, tree, cli):
    rng = random.Random(seed)
    rows = random_rows(rng, new_text)
    code = implemented(rng, edited(rng, rows, rng.choices(list(RULES), k=4), any_text), tree, cli)
    notes = {text: rng.choice(["", f"Note on {text}", f"> Advice on {text}"]) for _, text in rows}
    tree({"pkg/package.md": markdown(rows, notes.get)})
    assert cli("sync", "--to-markdown").exit_code == 0
    assert errors(cli) == []
    assert all(note in Path("pkg/package.md").read_text("utf-8") for note in notes.values())
    assert Path("pkg/foo.c").read_text(encoding="utf-8") == code


@pytest.mark.parametrize("seed", range(60))
def test_any_steps_survive_import(seed, tree, cli):
    rng = random.Random(seed)
    words = [
        "1.",
        "-",
        "#",
        ">",
        "`",
        "``",
        "```",
        "*",
        "<a>",
        "Steps:",
        "|",
        "---",
        "[a]:",
        "@p x",
    ]
    texts = [
        " ".join(rng.choices([*words, any_text(rng)], k=rng.choice([1, 3, 40]))) for _ in range(5)
    ]
    literals = ("".join(f"\\{byte:03o}" for byte in t.replace("%", "%%").encode()) for t in texts)
    steps = "".join(f'TEST_STEP("{literal}");' for literal in literals)
    tree({"pkg/foo.c": f"int main(void) {{ {steps} }}"})
    assert "imported 1 test," in cli("import").output
    assert cli("check").output == "ok: 1 test checked, 0 pending, 1 stub\n"


def test_sync_keeps_line_ends_encoding_and_permissions(tree, cli):
    code = b'/* J\xfcrgen */\r\nint main(void)\r\n{\r\n\tTEST_STEP("Open.");\r\n}'
    tree({"pkg/foo.c": code, "pkg/package.md": markdown([(1, "Wait 5 \xb5s."), (1, "Close.")])})
    Path("pkg/foo.c").chmod(0o750)
    assert cli("sync").exit_code == 0
    synced = Path("pkg/foo.c").read_bytes()
    assert re.sub(rb".*TODO.*\n", b"", synced).startswith(
        b'/* J\xfcrgen */\r\nint main(void)\r\n{\r\n\tTEST_STEP("Wait 5 \\302\\265s.");\r\n'
    )
    assert synced.count(b"\n") == synced.count(b"\r\n")
    assert Path("pkg/foo.c").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_marks_take_the_line_ends_of_their_file(end, tree, cli):
    code = '/**\n * @objective Old.\n */\nint main(void)\n{\n\tTEST_STEP("Open.");\n\tgo();\n}\n'
    synced = {}
    for own in ("\n", end):
        package = markdown([(1, "Shut."), (1, "Go.")])
        tree({"pkg/foo.c": code.replace("\n", own), "pkg/package.md": package})
        assert cli("sync").exit_code == 0
        synced[own] = Path("pkg/foo.c").read_bytes()
    assert synced[end] == synced["\n"].replace(b"\n", end.encode())


def test_markdown_keeps_its_line_ends_and_byte_order_mark(tree, cli):
    def saved(rows):
        return ("\ufeff" + markdown(rows).replace("\n", "\r\n").rstrip()).encode()

    code = 'int main(void) { TEST_STEP("Open."); TEST_SUBSTEP("Poll."); }'
    tree({"pkg/foo.c": code, "pkg/package.md": saved([(1, "Open.")])})
    assert cli("sync", "--to-markdown").exit_code == 0
    assert Path("pkg/package.md").read_bytes() == saved([(1, "Open."), (2, "Poll.")])
    tree({"pkg/bar.c": code})
    cli("import")
    extended = Path("pkg/package.md").read_bytes()
    assert extended.startswith(saved([(1, "Open."), (2, "Poll.")]) + b"\r\n\r\n## bar")
    assert extended.count(b"\n") == extended.count(b"\r\n")


def test_edits_far_apart_among_hundreds_of_repeated_steps(tree, cli):
    rows = [(1, "Send."), (1, "Wait.")] * 300
    implemented(random.Random(0), rows, tree, cli)
    tree({"pkg/package.md": markdown([(1, "First."), *rows, (1, "Last.")])})
    assert [finding["rule"] for finding in errors(cli)] == ["step-missing"] * 2


def test_register_reads_a_file_with_a_byte_order_mark(tree, cli):
    xml = "\ufeff<package>\r\n<!-- \u00b5 -->\r\n<session>\r\n</session>\r\n</package>"
    tree({"pkg/package.md": markdown([(1, "Open.")]), "pkg/package.xml": xml})
    cli("generate", "pkg", "--register")
    run = '\r\n    <run>\r\n        <script name="foo"/>\r\n    </run>\r\n</session>'
    assert Path("pkg/package.xml").read_bytes() == xml.replace("</session>", run).encode()
