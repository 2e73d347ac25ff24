"""`scenario diff` on real git repositories."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

PACKAGE = """# pkg: Package

## foo: Foo test

Check the port.

Requirements: REQ-1, REQ-2

Parameters:

- `mode`: How to send
  - `big`

Steps:

1. Open it.
2. Send frames.
   - Count them.
3. Close it.
"""
C = """#define LIMIT 5
static void count(void) { expect(LIMIT, "a b"); }

int
main(int argc, char *argv[])
{
    TEST_START;
    TEST_STEP("Open it.");
    open_port(mode, "cleanup: later", 1);
    TEST_STEP("Send frames.");
    for (;n;)
    {
        TEST_SUBSTEP("Count them.");
        count();
    }
    TEST_STEP("Close it.");
    close_port();
    TEST_SUCCESS;
cleanup:
    TEST_END;
}
"""
PYTHON = """from scenario import variant

LIMIT = 5

def count(t):
    t.expect(LIMIT, "a b")

@variant()
def any_target(t):
    with t.step("Open it."):
        open_port(t.params["mode"], "cleanup: later", 1)
    with t.step("Send frames."):
        for _ in range(2):
            with t.step("Count them."):
                count(t)
    with t.step("Close it."):
        close_port()
"""
YAML = """variants:
  - steps:
      - {step: Open it., command: shell, script: "open_port ${mode}"}
      - {command: shell, script: "sleep 1"}
      - {step: [Send frames., Count them.], use: count}
      - {step: Close it., command: shell, script: close_port}
"""
FILES = {"foo.c": C, "foo.py": PYTHON, "foo.yaml": YAML}
SHARED = "count: {command: shell, script: 'expect 5 \"a b\"'}\n"


@pytest.fixture
def git(need):
    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run([need("git"), *identity, *arguments], check=True, capture_output=True)

    return run


@pytest.fixture
def committed(tree, git):
    def commit(files):
        tree({f"ts/{name}": text for name, text in files.items()})
        git("init", "-b", "main")
        git("add", "-A")
        git("commit", "-m", "Describe")

    return commit


@pytest.fixture(params=FILES)
def implemented(request, committed):
    name = request.param
    committed({"pkg/package.md": PACKAGE, f"pkg/{name}": FILES[name], "steps.yaml": SHARED})


def replace(old, new, pattern="*.*"):
    paths = [path for path in Path("ts").rglob(pattern) if old in path.read_text()]
    assert paths
    for path in paths:
        path.write_text(path.read_text().replace(old, new))


def changed(cli, *arguments):
    result = cli("diff", "--format", "json", *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["tests"]


def flags(cli):
    return [(flag["changed"], flag["step"]) for test in changed(cli) for flag in test["flags"]]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([("Open it.", "Open it twice.")], [("words", "1")]),
        ([("Open it.", "Open it twice."), ("open_port", "reopen_port")], []),
        ([("Open it.", "open it")], []),
        ([("Send frames.", "Send long frames.")], [("words", "2")]),
        ([("Send frames.", "Send long frames."), ("5", "9")], [("code", "2.1")]),
        ([("close_port", "drop_port")], [("code", "3")]),
        ([(" 1", " 2")], [("code", "1")]),
        ([('"a b"', '"a  b"')], [("code", "2.1")]),
    ],
)
def test_a_step_is_flagged_if_only_one_side_changed(edits, expected, implemented, cli):
    markdown = Path("ts/pkg/package.md").read_text()
    for old, new in edits:
        replace(old, new)
        markdown = markdown.replace(old, new) if old.endswith(".") else markdown
    Path("ts/pkg/package.md").write_text(markdown)
    assert flags(cli) == expected


def test_what_sync_rewords_is_flagged(implemented, cli):
    replace("Close it.", "Reset it.", "*.md")
    assert flags(cli) == [("words", "3")]
    cli("sync")
    assert flags(cli) == [("words", "3")]


def test_comments_layout_and_formatters_change_nothing(committed, cli):
    table = "\n|a|b|\n|-|-|\n|_c|d|\n\n* One *note*.\n\nSteps:"
    markdown = PACKAGE.replace("\nSteps:", table)
    committed({"pkg/package.md": markdown, "pkg/foo.c": C, "pkg/foo.py": PYTHON})
    replace("close_port();", "/* At last. */\n    close_port (\n) ;")
    replace("close_port()\n", "close_port(\n)  # at last\n")
    replace('"a b"', "'a b'", "*.py")
    replace(table, "\n| a | b |\n| --- | --- |\n| \\_c | d |\n\n- One _note_.\n\nSteps:")
    replace("3. Close it.", "1. Close **it**.")
    assert cli("diff").output == "No test has changed since HEAD\n"


def test_a_new_step_takes_no_code_from_its_neighbours(committed, cli):
    committed({"pkg/package.md": PACKAGE, "pkg/foo.c": C})
    replace("3. Close it.", "   - Rest.\n3. Close it.\n4. Wipe it.")
    replace("count();\n", 'count();\n TEST_SUBSTEP("Rest."); sleep(1);\n')
    replace("TEST_SUCCESS", 'if (dirty) { TEST_STEP("Wipe it."); wipe(); }\n TEST_SUCCESS')
    (test,) = changed(cli)
    assert [(d["change"], d["name"]) for d in test["differences"]] == [
        ("added", "2.2"),
        ("added", "4"),
    ]
    assert test["flags"] == []


@pytest.mark.parametrize("language", ["c", "python", "case"])
def test_filling_in_a_stub_is_no_cause_for_a_flag(language, committed, cli, tree):
    tree({"ts/pkg/package.md": PACKAGE})
    stub = Path(cli("generate", "pkg/foo", "--lang", language).stdout.strip())
    committed({"steps.yaml": SHARED})
    stub.write_text(FILES[stub.name])
    assert changed(cli) == []


def test_steps_in_comments_have_code_too(committed, cli):
    code = re.sub(r'TEST_STEP\("(.*)"\);', r"/*- \1 */", C)
    committed({"pkg/package.md": PACKAGE, "pkg/foo.c": code})
    replace("close_port", "drop_port")
    replace("Open it.", "Reopen it.")
    assert flags(cli) == [("words", "1"), ("code", "3")]


def test_steps_in_a_header_share_the_code(committed, cli):
    header = "/** @par Scenario:\n * -# Open it.\n */\nint main(void) { open_port(); }\n"
    markdown = "# pkg: Package\n\n## foo: Foo test\n\nCheck.\n\nSteps:\n\n1. Open it.\n"
    committed({"pkg/package.md": markdown, "pkg/foo.c": header})
    replace("Open it.", "Shut it.")
    assert flags(cli) == [("words", "1")]
    replace("Shut it.", "Open it.")
    replace("open_port", "shut_port")
    assert flags(cli) == [("code", "")]


def test_the_text_tells_of_each_part(committed, cli, tree):
    other = "\n## {0}: {0} test\n\nCheck {0}.\n\nSteps:\n\n1. Do {0}.\n2. Undo {0}.\n".format
    variants = "variants: [{steps: [{command: shell, script: a $N}]}]"
    alone = "id: tc.a\ntitle: Alone\nmatrix: {N: [1]}\n" + variants
    markdown = PACKAGE + other("old") + other("gone")
    committed({"pkg/package.md": markdown, "pkg/foo.c": C, "a.yaml": alone})
    Path("ts/a.yaml").rename("ts/b.yaml")
    replace("[1]", "[1, 2]")
    replace(other("gone"), other("fresh"))
    replace(other("old"), "")
    moved = other("old").replace("## old", "## new").replace("Undo", "Redo")
    tree({"ts/more/package.md": "# more: More\n" + moved})
    replace("REQ-2", "REQ-3\n\nStatus: draft")
    replace("  - `big`", "  - `small`\n- `size`: Bytes")
    replace("1. Open it.\n", "")
    replace("Close it.", "Shut it.", "*.md")
    replace("Count them.\n", "Count them.\n\n     It may take a while.\n")
    assert cli("diff").output == (
        """moved a -> b: Alone
  + value N=2

moved pkg/old -> more/new: old test
  - step 2: Undo old.
  + step 2: Redo old.

changed pkg/foo: Foo test
  - requirement REQ-2
  + requirement REQ-3
  + status: draft
  + parameter size: Bytes
  - value mode=big
  + value mode=small
  - step 1: Open it.
  + note of step 1.1: It may take a while.
  - step 2: Close it.
  + step 2: Shut it.
  ! step 2: its words changed, and its code did not (ts/pkg/foo.c:16)

added pkg/fresh: fresh test

removed pkg/gone: gone test

Tests since HEAD: 1 added, 1 removed, 2 moved, 1 changed; 1 step to review
"""
    )


def test_markdown_keeps_the_suites_words_as_text(committed, cli):
    committed({"pkg/package.md": PACKAGE, "pkg/foo.c": C})
    replace("Open it.", "Ask @admin for <img src=x> ``` [it](x).")
    page = MarkdownIt().render(cli("diff", "--format", "markdown").output)
    assert page.count("Ask @admin for &lt;img src=x&gt; ``` [it](x).") == 2
    assert "<img" not in page
    assert "<code>Ask @admin" in page


def test_a_branch_is_compared_with_where_it_began_and_nothing_is_written(committed, git, cli, tree):
    committed({"pkg/package.md": PACKAGE, ".gitignore": "copy\n"})
    git("branch", "work")
    replace("Close it.", "Shut it.")
    git("commit", "-am", "Reword")
    git("checkout", "work")
    replace("Foo test", "Port test")
    tree({"ts/copy/package.md": PACKAGE.replace("pkg", "copy")})

    def files():
        return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in Path().rglob("*") if p.is_file()}

    before = files()
    for base, parts in (("main", ["summary", "step"]), ("main...", ["summary"])):
        (test,) = changed(cli, base)
        assert [difference["part"] for difference in test["differences"]] == parts
    assert files() == before


def test_a_test_that_cannot_be_read_is_not_called_removed(committed, cli):
    committed({"pkg/package.md": PACKAGE})
    Path("ts/pkg/package.md").write_bytes(PACKAGE.encode("utf-16"))
    result = cli("diff")
    assert result.exit_code == 1
    assert "package.md:1: unreadable" in result.stderr
    assert "removed" not in result.stdout


def test_wrong_calls(tree, committed, cli, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tree({"ts/pkg/package.md": PACKAGE}).parent))
    assert "not a git repository" in cli("diff").stderr
    committed({})
    for base in ("nowhere", "--output=x"):
        result = cli("diff", "--", base)
        assert (result.exit_code, f"git knows no revision {base}" in result.stderr) == (2, True)
    assert "one revision, such as main" in cli("diff", "main..HEAD").stderr


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("foo.c", "TEST_START;", "int tries = 2; TEST_START;"),
        ("foo.c", "TEST_END;", "wipe(); TEST_END;"),
        ("foo.py", '    with t.step("Close', '    t.shell("reset")\n    with t.step("Close'),
        ("foo.yaml", "variants:", "parameters: {mode: big}\nvariants:"),
    ],
)
def test_code_under_no_step_is_listed(name, old, new, committed, cli):
    committed({"pkg/package.md": PACKAGE, f"pkg/{name}": FILES[name], "steps.yaml": SHARED})
    replace(old, new)
    assert cli("diff").output.splitlines()[1:3] == [
        f"  ~ code of {name} that belongs to no step",
        "",
    ]


def test_a_variant_that_goes_is_listed(committed, cli):
    second = PYTHON[PYTHON.index("@variant") :].replace("any_target", "other")
    second = second.replace("variant()", 'variant(device_type="qemu")')
    committed({"pkg/package.md": PACKAGE, "pkg/foo.py": PYTHON + second})
    replace(second, "")
    assert "  - variant other\n" in cli("diff").output


def test_an_enum_and_a_step_that_is_left_out_are_code_of_a_step(committed, cli):
    code = C.replace("#define LIMIT 5", "typedef enum { FIRST = 4, LIMIT } limits;")
    code = code.replace("close_port();", "close_port();\n    /*- Wait. */\n    sleep(1);")
    code = code.replace('1);\n    TEST_STEP("Send', '"éééééé"); TEST_STEP("Send')
    committed({"pkg/package.md": PACKAGE, "pkg/foo.c": code})
    replace("FIRST = 4", "FIRST = 3")
    replace("sleep(1)", "sleep(2)")
    replace("éééééé", "éééééééé")
    assert flags(cli) == [("code", "1"), ("code", "2.1"), ("code", "3")]


def test_a_hook_and_a_sparse_checkout_change_nothing(committed, git, cli, monkeypatch):
    committed({"pkg/package.md": PACKAGE, "more/package.md": PACKAGE.replace("pkg", "more")})
    git("sparse-checkout", "set", "ts/pkg")
    assert not Path("ts/more").exists()
    monkeypatch.setenv("GIT_DIR", str(Path(".git").absolute()))
    assert changed(cli) == []


def test_a_package_in_a_submodule(committed, git, cli, tree):
    committed({"more/package.md": "# more: More\n"})
    tree({"ts/pkg/package.md": PACKAGE})
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Describe"]):
        git("-C", "ts/pkg", *command)
    assert [test["change"] for test in changed(cli)] == ["added"]
    git("add", "ts/pkg")
    git("commit", "-m", "Take the package in")
    assert changed(cli) == []
    replace("Close it.", "Shut it.", "*.md")
    assert [test["change"] for test in changed(cli)] == ["changed"]


def summary(cli, *arguments):
    return [(test["change"], test["test"]) for test in changed(cli, *arguments)]


@pytest.mark.parametrize(("old", "new"), [("ts", "tests"), ("ts", "lab/ts"), (".", "ts")])
@pytest.mark.parametrize("staged", [False, True])
def test_a_renamed_root_is_followed(old, new, staged, tree, git, cli):
    files = {"pkg/package.md": PACKAGE, "pkg/foo.c": C, "package.md": "# top: Top\n"}
    tree({f"{old}/{name}": text for name, text in files.items()})
    tree({"other/package.md": PACKAGE.replace("pkg", "other")})
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Describe"]):
        git(*command)
    for name, text in files.items():
        Path(old, name).unlink()
        tree({f"{new}/{name}": text.replace("close_port", "drop_port")})
    if staged:
        git("add", "-A")
    (test,) = changed(cli, "-t", new)
    assert (test["change"], test["test"], test["differences"]) == ("changed", "pkg/foo", [])
    assert [(flag["step"], flag["path"]) for flag in test["flags"]] == [("3", f"{new}/pkg/foo.c")]


def test_a_package_that_moves_up_into_the_root_is_no_renamed_root(committed, git, cli):
    committed({"group/pkg/package.md": PACKAGE})
    git("mv", "ts/group/pkg", "ts/pkg")
    assert summary(cli) == [("moved", "pkg/foo")]


def test_a_new_suite_beside_another_has_only_new_tests(committed, tree, cli):
    committed({"pkg/package.md": PACKAGE})
    tree({"copy/pkg/package.md": PACKAGE})
    assert summary(cli, "-t", "copy") == [("added", "pkg/foo")]


def test_the_base_is_read_as_it_is_checked_out(git, committed, cli, tree):
    git("init", "-b", "main")
    for direction in ("clean", "smudge"):
        git("config", f"filter.rot.{direction}", "tr a-zA-Z n-za-mN-ZA-M")
    tree({".gitattributes": "ts/pkg/*.md filter=rot\n*.c text eol=crlf\n"})
    code = C.replace('"a b"', '"a \\\nb"').replace("\n", "\r\n")
    committed({"pkg/package.md": PACKAGE, "pkg/foo.c": code})
    assert changed(cli) == []
    replace("Close it.", "Shut it.", "*.md")
    assert flags(cli) == [("words", "3")]


def test_every_variant_of_a_lone_case_file_is_compared(committed, cli):
    variant = "  - {{protocol: {}, steps: [{{step: {}, command: shell, script: a}}]}}\n".format
    head = "id: a\ntitle: A\nparameters: {N: 1}\nvariants:\n"
    committed({"a.yaml": head + variant("CCC", "Lock it.") + variant("ICCE", "Open it.")})
    replace("Open it.", "Never open it.")
    replace("N: 1", "N: 2")
    shown = cli("diff").output
    assert "  - value N=1\n  + value N=2\n  - step 2: Open it.\n  + step 2: Never open it." in shown
    assert "! step 2: its words changed" in shown


def test_a_shallow_clone_is_named_as_the_cause(committed, git, cli):
    committed({"pkg/package.md": PACKAGE})
    git("branch", "work")
    for branch in ("main", "work"):
        git("checkout", branch)
        git("commit", "--allow-empty", "-m", f"Go on in {branch}")
    git("clone", "--depth=1", "--no-single-branch", Path.cwd().as_uri(), "clone")
    result = cli("diff", "-t", "clone", "origin/main...")
    assert (result.exit_code, "this clone is shallow" in result.stderr) == (2, True)


def test_the_tests_of_a_removed_submodule_are_listed(committed, git, cli, tree):
    committed({"more/package.md": "# more: More\n"})
    tree({"vendor/package.md": PACKAGE})
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Describe"]):
        git("-C", "vendor", *command)
    git("-c", "protocol.file.allow=always", "submodule", "add", "./vendor", "ts/pkg")
    git("commit", "-m", "Take the package in")
    git("submodule", "deinit", "ts/pkg")
    assert changed(cli) == []
    git("rm", "ts/pkg")
    assert summary(cli) == [("removed", "pkg/foo")]
    Path(".git/modules").rename("elsewhere")
    result = cli("diff")
    assert (result.exit_code, "this submodule is gone" in result.stderr) == (1, True)
    assert "No test has changed" not in result.stdout


def differences(cli):
    found = (one for test in changed(cli) for one in test["differences"])
    return [(one["part"], one["change"], one["name"] or one["after"]) for one in found]


@pytest.fixture
def fields_in_the_case_file(committed):
    package = PACKAGE.replace("Requirements: REQ-1, REQ-2\n\n", "")
    case = "requirements: [REQ-1]\nstatus: active\nsuite: smoke\n" + YAML
    committed({"pkg/package.md": package, "pkg/foo.yaml": case, "steps.yaml": SHARED})


def test_fields_that_only_a_described_case_file_gives(fields_in_the_case_file, cli):
    replace("REQ-1", "REQ-2")
    replace("active", "draft")
    replace("smoke", "[smoke, nightly]")
    assert sorted(differences(cli)) == [
        ("requirement", "added", "REQ-2"),
        ("requirement", "removed", "REQ-1"),
        ("status", "changed", "draft"),
        ("suite", "added", "nightly"),
    ]


def test_a_removed_test_lists_the_requirements_of_its_case_file(fields_in_the_case_file, cli):
    Path("ts/pkg/foo.yaml").unlink()
    Path("ts/pkg/package.md").write_text("# pkg: Package\n")
    assert differences(cli) == [("requirement", "removed", "REQ-1")]


def test_a_case_file_that_cannot_be_read_has_lost_no_fields(fields_in_the_case_file, cli):
    replace("[REQ-1]", "[REQ-1")
    assert {part for part, _, _ in differences(cli)} <= {"variant"}
