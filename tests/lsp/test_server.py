"""The language server, as a real client sees it."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.editor import Editor, name_of, uri

MD, C, PY, YAML = (f"ts/pkg/{name}" for name in ("package.md", "foo.c", "bar.py", "baz.yaml"))
SUITE = {
    MD: """# pkg: Package

## foo: Foo test

Check the port.

Parameters:

- `mtu`: The size of a frame
  - `1500`: The usual one

Steps:

1. Öffne 🔌 the port.

   It may take a second.

   > impl: use the helper.

   - Wait until it is "up",
     100% of the time.
2. Close it.

## bar: Bar test

Check the lamp.

Steps:

1. Light 💡 it.

## baz: Baz test

Check the bell.

Steps:

1. Ring 🔔 it.

## later: Pending test

Check the rest.

Steps:

1. Rest.
""",
    C: """int
main(int argc, char *argv[])
{
    /* 🔌 é */ TEST_STEP("Öffne 🔌 the port.");
    open_port(mtu);
    TEST_SUBSTEP("Wait until it is \\"up\\", "
                 "100%% of the time.");
    TEST_STEP("Close it.");
    close_port();
}
""",
    PY: """from scenario import variant

open("ran", "w")


@variant()
def any_target(t):
    with (t.note("💡"), t.step("Light 💡 it.")):
        t.shell("true")
""",
    YAML: """variants:
  - steps:
      - {script: "echo 🔔", step: Ring 🔔 it., command: shell}
""",
}


@pytest.fixture
def start(tree):
    editors = []

    def started(*arguments, files=SUITE, **options):
        tree(files)
        editors.append(Editor(*arguments, **options))
        return editors[-1]

    yield started
    for editor in editors:
        editor.quit()
    assert not list(Path().rglob("ran"))  # no procedure was even imported


def test_findings_follow_unsaved_text_on_both_sides_with_exact_ranges(start):
    editor = start()
    assert editor.findings() == []
    editor.replace(MD, "🔌 the port", "🔌 a port")
    assert editor.findings() == [
        (C, "step-changed", 'TEST_STEP("Öffne 🔌 the port.")'),
        (MD, "step-changed", "Öffne 🔌 a port."),
    ]
    (diagnostic,) = editor.client.diagnostics[uri(C)]
    assert diagnostic.message == 'step "Öffne 🔌 a port." differs: the code has "the" for "a"'
    assert diagnostic.related_information[0].location.uri == uri(MD)
    editor.replace(C, "🔌 the port", "🔌 a port")
    editor.replace(PY, "Light", "Dim")
    editor.replace(YAML, "Ring", "Mute")
    assert editor.findings() == [
        (PY, "step-changed", 't.step("Dim 💡 it.")'),
        (YAML, "step-changed", "step: Mute 🔔 it."),
        (MD, "step-changed", "Light 💡 it."),
        (MD, "step-changed", "Ring 🔔 it."),
    ]
    for name in (MD, C, PY, YAML):
        assert Path(name).read_text("utf-8") == SUITE[name]
        editor.close(name)
    assert editor.findings() == []


def test_files_as_people_save_them(start):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in SUITE.items()}
    editor = start(files=saved | {C: saved[C].replace("int\r", "int /* \f \u2028 */\r")})
    editor.replace(MD, "100%", "99%")
    assert [text for *_, text in editor.findings()] == [
        'TEST_SUBSTEP("Wait until it is \\"up\\", "\r\n                 "100%% of the time.")',
        'Wait until it is "up",\r\n     99% of the time.',
    ]
    editor.do(MD, "99%", "Sync the code of foo: only the wording changed")
    assert editor.findings() == []
    assert editor.text(C).count("\n") == editor.text(C).count("\r\n")


def test_changes_on_disk_are_seen_without_being_told(start, tree):
    editor = start()
    assert editor.findings() == []
    tree({C: SUITE[C].replace("Close", "Shut")})
    editor.next_findings()
    assert [rule for _, rule, _ in editor.findings()] == ["step-changed"] * 2
    tree({"scenario.toml": "ignore = 5"})
    while editor.findings() != [("scenario.toml", "settings", "ignore = 5")]:
        editor.next_findings()
    tree({"scenario.toml": 'ignore = ["step-changed"]', "ts/new/package.md": "# old: Wrong"})
    while editor.findings() != [("ts/new/package.md", "package-heading", "# old: Wrong")]:
        editor.next_findings()


def test_shared_steps_and_projects_that_were_never_saved(start):
    editor = start()
    editor.replace(
        YAML, 'script: "echo 🔔", step: Ring 🔔 it., command: shell', "step: Ring 🔔 it., use: ring"
    )
    assert [(name, rule) for name, rule, _ in editor.findings()] == [(YAML, "case-file")]
    editor.open("ts/steps.yaml", "ring: {command: shell, script: 'true'}\n")
    assert editor.findings() == []
    editor.open("ts/projects/van.yaml", "targets: [NOPE/a]\n")
    assert [(name, rule) for name, rule, _ in editor.findings()] == [
        ("ts/projects/van.yaml", "case-file")
    ]


def test_a_suite_is_found_from_a_file_alone_and_through_a_link(start, tree):
    (tree({}) / "link").symlink_to("ts")
    editor = start(root=None, files={**SUITE, "other/notes.md": "# a\n", "other/a.c": ""})
    editor.open("other/notes.md")
    assert editor.hover("other/notes.md", "a") is None
    editor.replace("link/pkg/foo.c", "Close", "Shut")
    assert [name for name, *_ in editor.findings()] == ["link/pkg/foo.c", MD]
    editor.open(MD)
    editor.save_all()
    editor.close("link/pkg/foo.c")
    assert [name for name, *_ in editor.findings()] == [C, MD]


def test_going_to_the_other_side(start):
    editor = start()
    editor.replace(MD, "2. Close it.", "2. Look.\n3. Close it now.")
    assert editor.definition(MD, "Close it") == [(C, 'TEST_STEP("Close it.")')]
    assert editor.definition(C, "100%%") == [(MD, 'Wait until it is "up",\n     100% of the time.')]
    assert editor.definition(MD, "Light") == [(PY, 't.step("Light 💡 it.")')]
    assert editor.definition(PY, "Light") == [(MD, "Light 💡 it.")]
    assert editor.definition(MD, "Ring") == [(YAML, "step: Ring 🔔 it.")]
    assert editor.definition(YAML, "Ring") == [(MD, "Ring 🔔 it.")]
    assert editor.definition(MD, "## bar") == [(PY, "def any_target(t):")]
    assert editor.definition(C, "main") == [(MD, "## foo: Foo test")]
    assert editor.definition(C, "close_port") == editor.definition(MD, "Rest.") == []


def test_a_test_in_a_file_of_its_own(start):
    page = "# own: Own test\n\nCheck.\n\nSteps:\n\n1. Go.\n"
    more = {"ts/pkg/more/own.md": page, "ts/pkg/own.c": 'int main(void) { TEST_STEP("Go."); }'}
    editor = start(files={**SUITE, **more, MD: SUITE[MD] + "\n## More\n\n- [own](more/own.md)\n"})
    assert editor.definition("ts/pkg/more/own.md", "Go.") == [("ts/pkg/own.c", 'TEST_STEP("Go.")')]
    assert [name for name, _ in editor.definition(MD, "[own]")] == ["ts/pkg/own.c"]
    assert [name_of(one.location.uri) for one in editor.search("own")] == ["ts/pkg/more/own.md"]


def test_outline_and_search(start):
    def names(symbols):
        return [(one.name.split()[0], *names(one.children or ())) for one in symbols]

    editor = start()
    foo = ("foo", ("Öffne", ("Wait",)), ("Close",))
    assert names(editor.outline(MD))[:2] == [foo, ("bar", ("Light",))]
    assert names(editor.outline(C)) == [foo]
    assert names(editor.outline(PY)) == [("any_target", ("Light",))]
    assert [one.name for one in editor.search("TEST ba")] == ["pkg/bar", "pkg/baz"]
    (found,) = editor.search("pending")
    assert (found.location.uri, found.location.range.start) == (
        uri(MD),
        editor.at(MD, "## later")[1],
    )


def test_hover_has_the_notes_and_the_last_result(start, cli, tree):
    editor = start()
    notes = "Öffne 🔌 the port.\n\nIt may take a second.\n\n> use the helper.\n\n"
    assert (
        editor.hover(C, "Öffne")
        == editor.hover(MD, "Öffne")
        == f"{notes}`pkg/foo` has not been run yet."
    )
    assert editor.hover(C, "close_port") is None
    assert not Path("ts/.scenario").exists()
    cli("run", "pkg/baz")
    assert "**passed**" in editor.hover(MD, "Ring")
    tree({YAML: SUITE[YAML].replace("echo 🔔", "exit 3")})
    cli("run", "pkg/baz")
    hover = editor.hover(MD, "## baz")
    assert "Check the bell." in hover
    assert "in run 2 " in hover
    assert "**failed**" in hover


@pytest.mark.parametrize("kind", ["visual-studio-code", None], ids=["resolving", "plain"])
def test_actions_are_edits_that_end_the_findings(start, kind):
    editor = start(kind=kind)
    assert editor.actions(MD, "Close") == {}
    editor.replace(MD, "Close it.", "Lock it.")
    editor.do(MD, "Lock", "Sync the code of foo with its markdown")
    assert [(name, rule) for name, rule, _ in editor.findings()] == [(C, "step-reworded")]
    editor.do(C, "Lock it", "Mark this step as reviewed")
    assert editor.text(C) == SUITE[C].replace("Close it.", "Lock it.")
    editor.replace(PY, "Light", "Dim")
    editor.do(PY, "Dim", "Sync the markdown of bar with its code")
    assert "1. Dim 💡 it.\n" in editor.text(MD)
    assert next(iter(editor.actions(MD, "Rest."))) == "Generate the stub later.c"
    editor.do(MD, "Rest.", "Generate the stub later.py")
    assert editor.definition(MD, "Rest.") == [("ts/pkg/later.py", 't.step("Rest.")')]
    assert editor.findings() == []
    assert {name: Path(name).read_text("utf-8") for name in SUITE} == SUITE


def test_an_editor_gets_only_the_kinds_of_edit_that_it_takes(start):
    editor = start(kind="bare")
    assert editor.actions(MD, "Rest.") == {}
    with pytest.raises(JsonRpcException, match="this editor cannot rename files"):
        editor.rename(MD, "## baz", "gong")
    edit = editor.ask(
        "text_document_rename", types.RenameParams(*editor.at(MD, "## later"), "soon")
    )
    assert (edit.document_changes, list(edit.changes)) == (None, [uri(MD)])
    editor.edit(MD, edit.changes[uri(MD)])
    assert editor.text(MD) == SUITE[MD].replace("## later", "## soon")


def test_an_exit_with_no_shutdown_has_the_status_1(tree):
    tree(SUITE)
    body = b'{"jsonrpc": "2.0", "method": "exit"}'
    message = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    done = subprocess.run(
        [sys.executable, "-m", "scenario", "lsp"], input=message, capture_output=True
    )
    assert (done.returncode, done.stderr) == (1, b"")


def test_renaming_takes_the_code_along_and_the_history_once_it_is_saved(start, cli):
    editor = start(files={**SUITE, "ts/other/package.md": "# other: Other\n"})
    cli("run", "pkg/baz")
    name = editor.ask(
        "text_document_prepare_rename", types.PrepareRenameParams(*editor.at(MD, "## baz"))
    )
    assert editor.under(MD, name) == "baz"
    with pytest.raises(JsonRpcException, match="there is already a pkg/foo"):
        editor.rename(MD, "## baz", "foo")
    editor.replace(YAML, "echo", "echo unsaved")
    editor.rename(MD, "## baz", "gong")
    editor.rename(MD, "## gong", "bell")
    editor.replace(C, "int\n", '#define TE_TEST_NAME "pkg/foo"\nint\n')
    editor.rename(C, "pkg/foo", "other/port")
    assert editor.findings() == []
    assert [one.name for one in editor.search("")] == [
        "other/port",
        "pkg/bar",
        "pkg/bell",
        "pkg/later",
    ]
    assert "echo unsaved" in editor.text("ts/pkg/bell.yaml")
    assert "has not been run" in editor.hover(MD, "## bell")
    editor.save_all()
    assert "**passed**" in editor.hover(MD, "## bell")
    assert cli("check").output == "ok: 3 tests checked, 1 pending\n"


def test_a_word_that_is_spelt_like_the_test_is_left_to_other_servers(start):
    editor = start()
    editor.replace(C, "close_port();", "foo(argc);")
    editor.replace(MD, "Check the port.", "Check the foo.")
    for name, text in ((C, "foo("), (C, "argc"), (PY, "any_target"), (MD, "foo."), (MD, "mtu")):
        place = editor.at(name, text)
        assert editor.ask("text_document_prepare_rename", types.PrepareRenameParams(*place)) is None
        assert editor.ask("text_document_rename", types.RenameParams(*place, "new")) is None
    assert editor.definition(C, "foo(") == []


def test_a_finding_at_the_end_of_a_file_lies_inside_it(start):
    editor = start()
    editor.type(YAML, "variants: [🔔, ")
    assert [name for name, *_ in editor.findings()] == [YAML]
    assert editor.client.diagnostics[uri(YAML)][0].range.end == types.Position(0, 15)


def test_an_action_that_cannot_be_done_says_why(start):
    editor = start()
    editor.replace(C, 'TEST_STEP("Close it.");', 'TEST_STEP("Shut %d.");')
    with pytest.raises(JsonRpcException, match="step-format"):
        editor.do(C, "Shut", "Sync the code of foo with its markdown")


@pytest.mark.parametrize(
    ("name", "whole", "typed", "label"),
    [
        (C, 'TEST_STEP("Close it.");', 'TEST_STEP("Cl|");', "Close it."),
        (C, 'TEST_STEP("Close it.");', "TEST_STEP(|);", "Close it."),
        (PY, 't.step("Light 💡 it.")', "t.step('L|)", "Light 💡 it."),
        (YAML, "step: Ring 🔔 it.,", "step: Ri|,", "Ring 🔔 it."),
    ],
)
def test_completing_a_step(start, name, whole, typed, label):
    editor = start()
    editor.replace(name, whole, typed.replace("|", ""))
    first, *_ = editor.completions(name, typed)
    assert first.label == label
    editor.edit(name, [first.text_edit])
    assert editor.text(name) == SUITE[name]


def test_completing_escapes_a_step_and_offers_parameters(start):
    editor = start()
    _, wait, _ = editor.completions(C, 'TEST_STEP("|Close')
    assert wait.text_edit.new_text == r'"Wait until it is \"up\", 100%% of the time."'
    assert editor.completions(C, "close_|port") == editor.completions(MD, "Close |it") == []
    editor.replace(MD, "Close it.", "Close 🔌 `m it.")
    items = editor.completions(MD, "🔌 `m| it")
    assert [(item.label, item.detail) for item in items] == [
        ("mtu", "The size of a frame"),
        ("1500", "The usual one"),
    ]
    editor.edit(MD, [items[0].text_edit])
    assert "Close 🔌 `mtu` it." in editor.text(MD)


def test_no_half_typed_file_crashes_it(start):
    editor, rng = start(kind=None), random.Random(0)
    for name in [*SUITE] * 25:
        text = SUITE[name]
        cut, resume = sorted(rng.choices(range(len(text)), k=2))
        slip = rng.choice(["", "", '"', "`", "\n", "\0", "{", "/*", "\t", "\r", "- ", "&a", "\\"])
        editor.type(name, text[:cut] + slip + rng.choice(["", text[cut:], text[resume:]]))
        document = types.TextDocumentIdentifier(uri(name))
        at = types.Position(text.count("\n", 0, cut) + rng.choice([0, 0, 99]), rng.randrange(60))
        editor.ask("text_document_definition", types.DefinitionParams(document, at))
        editor.ask("text_document_hover", types.HoverParams(document, at))
        editor.ask("text_document_completion", types.CompletionParams(document, at))
        context = types.CodeActionContext([])
        editor.ask(
            "text_document_code_action",
            types.CodeActionParams(document, types.Range(at, at), context),
        )
        editor.outline(name)
        editor.type(name, text)
    assert editor.findings() == []


def test_without_pygls_it_says_what_to_install():
    code = "import sys; sys.modules['pygls'] = None; from scenario.__main__ import start; start()"
    done = subprocess.run([sys.executable, "-c", code, "lsp"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install 'scenario-md[lsp]'" in done.stderr


def test_a_step_is_reviewed_and_not_its_neighbour(start):
    package = "# pkg: P\n\n## foo: Foo\n\nIt works.\n\nSteps:\n\n1. Up.\n2. Down.\n"
    code = '/** @page foo Foo */\nint main(void) {\nTEST_STEP("In.");\nTEST_STEP("Out.");\n}\n'
    editor = start(files={MD: package, C: code})
    editor.do(MD, "Up", "Sync the code of foo with its markdown")
    editor.do(C, '"Down', "Mark this step as reviewed")
    assert ('"In."' in editor.text(C), '"Out."' in editor.text(C)) == (True, False)
    editor.replace(MD, "foo: Foo", "foo: New")
    editor.do(MD, "Up", "Sync the code of foo with its markdown")
    assert "@page foo New" in editor.text(C)
