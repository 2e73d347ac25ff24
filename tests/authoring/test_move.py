"""`scenario move` on a small suite of TE, with procedures and case files beside it."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PACKAGES = {"link": ["down", "flap", "up"], "rx": ["burst", "stats"], "rx/rss": ["hash", "key"]}
SECTION = "## {name}: Test {name}\n\nCheck {name}.\n\nSteps:\n\n1. Do {name}.\n"
CODE = """/** @defgroup {package}-{name} Test {name}
 * @ingroup {package}
 * @{{
 *
 * @objective Check {name}.
 */
#define TE_TEST_NAME "{path}/{name}"

int main(int argc, char *argv[]) {{ TEST_START; TEST_STEP("Do {name}."); TEST_END; }}
"""
RUN = """
        <!-- About {name} -->
        <run>
            <script name="{name}"/>
        </run>
"""
OPENING = '<package version="1.0"><description>A</description><author mailto="a@example.com"/>'
XML = OPENING + "\n    <session>\n{}    </session>\n</package>\n"
CASE = "variants: [{steps: [{step: Do it., command: shell, script: 'true'}]}]\n"


def described(package, *names):
    sections = (SECTION.format(name=name).replace(f"Do {name}", "Do it") for name in names)
    return "\n".join([f"# {package}: Package\n", *sections])


def te_suite(newline="\n"):
    files = {
        "ts/package.xml": XML.format(
            "".join(f'<run><package name="{p}"/></run>\n' for p in PACKAGES)
        )
    }
    for path, names in PACKAGES.items():
        package = path.rpartition("/")[2]
        sections = [SECTION.format(name=name) for name in names]
        if package == "link":  # whose last test has a file of its own
            files["ts/link/up.md"] = sections.pop()[1:]
            sections.insert(0, "- [up](up.md)\n")
        files[f"ts/{path}/package.md"] = "\n".join([f"# {package}: Package\n", *sections])
        entries = "".join(f"    '{name}',\n" for name in names)
        files[f"ts/{path}/meson.build"] = f"tests = [\n{entries}]\n"
        runs = "".join(RUN.format(name=name) for name in names)
        files[f"ts/{path}/package.xml"] = XML.format(runs)
        for name in names:
            files[f"ts/{path}/{name}.c"] = CODE.format(path=path, package=package, name=name)
    files["ts/rx/meson.build"] += "subdir('rss')\n"
    files["ts/all.dox"] = "/** @ref link-flap, \\ref link-flap_more and @subpage rss-key. */\n"
    return {name: text.replace("\n", newline) for name, text in files.items()}


def on_disk():
    paths = (path for path in Path().rglob("*") if not {".scenario", ".git"} & {*path.parts})
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in paths}


def in_any_order(files):
    def lines(name, data):
        is_list = name.endswith(("package.md", "package.xml", "meson.build"))
        return sorted(data.splitlines(keepends=True)) if is_list else data

    return {name: lines(name, data) for name, data in files.items()}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def moved(cli, old, new):
    result = cli("move", old, new)
    assert result.exit_code == 0, result.output
    return result.stderr


def test_every_name_follows_a_test_to_another_package(tree, cli):
    tree(te_suite())
    edit("ts/rx/package.xml", '"stats"/>', '"stats"/></run><run><script name="../link/flap"/>')
    Path("ts/link/flap.c").chmod(0o750)
    assert moved(cli, "link/flap", "rx/rss/jump") == ""
    expected = CODE.format(path="rx/rss", package="rss", name="jump")
    assert Path("ts/rx/rss/jump.c").read_text() == expected.replace(" jump", " flap")
    assert Path("ts/rx/rss/jump.c").stat().st_mode & 0o777 == 0o750
    assert Path("ts/all.dox").read_text().startswith("/** @ref rss-jump, \\ref link-flap_more")
    assert "'hash',\n    'jump',\n    'key'" in Path("ts/rx/rss/meson.build").read_text()
    run = RUN.format(name="flap").replace('"flap"', '"jump"')
    assert run in Path("ts/rx/rss/package.xml").read_text()
    assert '"rss/jump"' in Path("ts/rx/package.xml").read_text()
    assert not any(b"flap" in path.read_bytes() for path in Path("ts/link").iterdir())
    assert cli("check", "--strict").output == "ok: 7 tests checked, 0 pending, 7 stubs\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_random_moves_keep_the_suite_whole_and_can_be_undone(newline, tree, cli):
    tree(te_suite(newline))
    chance = random.Random(newline)
    tests = [f"{path}/{name}" for path, names in PACKAGES.items() for name in names]
    for number in range(8):
        before, old = on_disk(), chance.choice(tests)
        package, _, name = old.rpartition("/")
        there = chance.choice(list(PACKAGES))
        new = f"{there}/{name if there != package and number % 2 else f'new_{number}'}"
        moved(cli, old, new)
        assert cli("check", "--strict").output == "ok: 7 tests checked, 0 pending, 7 stubs\n"
        scripts = ElementTree.parse(f"ts/{there}/package.xml").iterfind("session/run/script")
        assert new in [f"{there}/{script.get('name')}" for script in scripts]
        moved(cli, new, old)
        assert in_any_order(on_disk()) == in_any_order(before)
        if there == package:
            assert on_disk() == before


def test_a_failure_at_any_write_leaves_the_suite_as_it_was(tree, cli, monkeypatch):
    tree(te_suite())
    before = on_disk()
    cli("move", "link/up", "rx/up", "--diff")  # so that no import meets a failure
    for failing in itertools.count():
        calls = itertools.count()

        def flaky(write, failing=failing, calls=calls):
            def call(*arguments, **options):
                if next(calls) == failing:
                    raise OSError(28, "No space left on device")
                return write(*arguments, **options)

            return call

        with monkeypatch.context() as patched:
            for name in ("open", "replace", "rename"):
                patched.setattr(Path, name, flaky(getattr(Path, name)))
            result = cli("move", "link/up", "rx/up")
        if result.exit_code == 0:
            break
        assert "No space left" in result.stderr
        assert on_disk() == before
    assert failing > 12


SIGNALLED_MOVE = """
import itertools, os, sys
from scenario.cli import main

number, at = map(int, sys.argv[1:3])
events = itertools.count()

def signal_before_a_write(event, arguments):
    if event in sys.argv[3].split() and next(events) == at:
        os.kill(os.getpid(), number)

sys.addaudithook(signal_before_a_write)
main(["move", *sys.argv[4:]])
"""


def signalled_move(number, at, events="os.rename os.mkdir os.chmod", move=("link/up", "rx/up")):
    command = [sys.executable, "-B", "-c", SIGNALLED_MOVE, str(int(number)), str(at), events, *move]
    return subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_move_that_is_ended_at_any_write_is_undone(number, tree, cli, cache):
    tree(te_suite())
    before = on_disk()
    for at in itertools.count():
        if signalled_move(number, at) == 0:
            break
        if number == signal.SIGKILL:
            assert cli("list").exit_code == 0
        assert on_disk() == before
    assert at > 12
    assert not (cache / "undo").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_files_and_history_stay_together_wherever_a_move_is_ended(number, tree, cli):
    tree({"ts/a/package.md": described("a", "t0"), "ts/a/t0.yaml": CASE})
    assert cli("run").exit_code == 0
    name, ends = "t0", set()
    for at in itertools.count():
        new = f"t{at + 1}"
        events = "os.rename os.remove os.rmdir sqlite3.connect"
        if signalled_move(number, at, events, (f"a/{name}", f"a/{new}")) == 0:
            break
        assert cli("check").exit_code == 0
        (case_file,) = Path("ts/a").glob("*.yaml")
        name = case_file.stem
        ends.add("whole" if name == new else "undone")
        assert "passed" in cli("history", f"a/{name}").stdout
    assert ends == {"whole", "undone"}


def test_a_killed_move_is_not_undone_over_later_work(tree, cli, cache):
    tree({**te_suite(), "other/package.md": described("other", "one")})
    at = 0
    while "up.md" not in Path("ts/rx/package.md").read_text():
        cli("list")
        at += 1
        assert signalled_move(signal.SIGKILL, at) != 0
    assert cli("list", "-t", "other").stderr == ""
    edit("ts/rx/package.md", "Package", "My package")
    edited = {name: data for name, data in on_disk().items() if "/." not in name}
    assert "package.md has been edited since" in cli("list").stderr
    assert on_disk() == edited
    assert "killed" not in cli("list").stderr


def test_history_follows_and_a_store_that_fails_undoes_the_move(tree, cli):
    tree({"ts/a/package.md": described("a", "one"), "ts/a/one.yaml": "id: a/one\n" + CASE})
    assert cli("run").exit_code == 0
    moved(cli, "a/one", "b/two")
    assert "passed" in cli("history", "b/two").stdout
    assert Path("ts/b/two.yaml").read_text() == "id: b/two\n" + CASE
    before = on_disk()
    Path("ts/.scenario/results.db").write_text("not a store, and long enough to be read" * 9)
    assert cli("move", "b/two", "c/three").exit_code != 0
    assert on_disk() == before


def test_the_patch_is_the_move(tree, cli, need):
    tree(te_suite())
    before, patch = on_disk(), cli("move", "link/up", "rx/raise", "--diff").stdout_bytes
    assert on_disk() == before
    subprocess.run([need("git"), "apply"], input=patch, check=True)
    assert "# raise: Test up" in Path("ts/rx/raise.md").read_text()
    assert cli("check", "--strict").exit_code == 0
    moved(cli, "rx/raise", "link/up")
    assert in_any_order(on_disk()) == in_any_order(before)


def test_what_stays_behind_is_named(tree, cli):
    trc = '<test name="{}" type="package">\n<iter>\n<test name="flap" type="script"/>'.format
    more = {"trc/link.xml": trc("link"), "trc/rx.xml": trc("rx"), "scripts/night": "run link/flap"}
    tree(
        te_suite()
        | more
        | dict.fromkeys(["ts/link/ports.h", "ts/link/rig.png", "ts/link/a.cfg"], "")
    )
    edit("ts/link/flap.c", '"link/flap"\n', '"link/flop"\n#include "ports.h"\nchar *c = "a.cfg";')
    edit("ts/link/package.md", "Check flap.\n", "Check flap.\n\n![The rig](rig.png)\n")
    for package in ("link", "rx"):
        edit(f"ts/{package}/package.xml", "<session>", '<session><var name="slow" value="1"/>')
    edit("ts/link/package.xml", '"flap"/>', '"flap"/><arg name="speed"><value ref="slow"/></arg>')
    assert moved(cli, "link/flap", "rx").replace("left-behind: warning: ", "").splitlines() == [
        "ts/rx/package.md:15: this link to rig.png was written for the old folder",
        "ts/rx/flap.c:7: the TE_TEST_NAME link/flop is not made from link/flap, so it stays",
        "ts/rx/flap.c:8: the header ports.h stays in link/ports.h",
        "ts/rx/flap.c:9: the file a.cfg stays in link",
        "ts/link/package.xml:10: the variable slow stays with the old session of flap; "
        "it now gets another of that name",
        "trc/link.xml:3: this TRC entry is still that of link/flap",
        "scripts/night:1: this still names link/flap",
    ]


def test_a_variable_is_looked_for_in_included_files_and_in_the_new_package(tree, cli):
    variables = '<vars><var name="slow"><value>1</value></var></vars>'
    tree(te_suite() | {"ts/speeds.xml": variables})
    include = '<session><xi:include href="../speeds.xml"/>'
    edit("ts/link/package.xml", "<session>", include)
    edit("ts/package.xml", '<run><package name="rx/rss"/></run>', "")
    edit("ts/rx/package.xml", "<session>", include + '<run><package name="rss"/></run>')
    edit("ts/link/package.xml", '"flap"/>', '"flap"/><arg name="speed" ref="slow"/>')
    said = moved(cli, "link/flap", "rx/rss")
    assert said.endswith("session of flap; it now gets another of that name\n")
    moved(cli, "rx/rss/flap", "link")
    edit("ts/rx/package.xml", include, "<session>")
    before, refused = on_disk(), cli("move", "link/flap", "rx/rss")
    assert (refused.exit_code, on_disk()) == (1, before)
    assert "the variable slow is not declared, so TE runs no test at all" in refused.stderr


def test_a_run_in_a_shared_session_takes_a_copy_of_it_and_comes_back_into_it(tree, cli):
    nest = """<package version="1.0">
  <session>
    <run name="slow">
      <session>
        <var name="speed"><value>1</value></var>
        <req id="SLOW"/>

        <run><script name="down"/></run>
        <run>
          <script name="flap"/>
          <arg name="speed"/>
        </run> <!-- the last -->
      </session>
    </run>
   <run>
\t<script name="up"/>
   </run>
  </session>
</package>
"""
    tree(te_suite() | {"ts/link/package.xml": nest})
    before = on_disk()
    assert moved(cli, "link/flap", "rx") == ""
    copy = ElementTree.parse("ts/rx/package.xml").find("session/run[@name='slow']/session")
    assert [one.tag for one in copy] == ["var", "req", "run"]
    assert copy.find("run/script").get("name") == "flap"
    moved(cli, "link/up", "rx")
    moved(cli, "rx/flap", "link")
    moved(cli, "rx/up", "link")
    assert Path("ts/link/package.xml").read_text() == nest
    assert in_any_order(on_disk()) == in_any_order(before)


def test_a_session_that_runs_only_this_test_goes_with_it(tree, cli):
    tree(te_suite())
    nest = """<run name="all">
            <session>
                <arg name="mtu"><value>1</value></arg>
                <prologue><script name="down"/></prologue>
                <run><script name="flap"/></run>
                <run><script name="flap"/></run>
            </session>
        </run>"""
    edit("ts/link/package.xml", '<run>\n            <script name="flap"/>\n        </run>', nest)
    before = on_disk()
    assert moved(cli, "link/flap", "rx/") == ""
    assert nest.replace('"down"', '"../link/down"') in Path("ts/rx/package.xml").read_text()
    moved(cli, "rx/flap", "link")
    assert in_any_order(on_disk()) == in_any_order(before)


def test_two_sessions_that_are_alike_stay_two(tree, cli):
    tree(te_suite())
    own = '<run><session><req id="A"/><run><script name="flap"/></run></session></run>\n'
    edit("ts/link/package.xml", "    </session>", f"        {own}        {own}    </session>")
    moved(cli, "link/flap", "rx")
    assert Path("ts/rx/package.xml").read_text().count(own) == 2


def test_a_remark_in_meson_follows_and_a_condition_is_named(tree, cli):
    build = "tests = [\n    'down', # slow\n]\nif x\n    tests += ['flap', 'up']\nendif\n"
    tree(te_suite() | {"ts/link/meson.build": build})
    assert moved(cli, "link/down", "rx") == ""
    assert "    'down', # slow\n    'stats',\n" in Path("ts/rx/meson.build").read_text()
    assert "meson.build:4: left-behind: warning: the condition" in moved(cli, "link/flap", "rx")


def test_a_setup_that_is_left_is_named(tree, cli):
    setup = "setup: [{command: shell, script: 'true'}]"
    tree({"ts/a/package.md": described("a", "one"), "ts/a/one.yaml": CASE})
    tree({"ts/package.yaml": setup, "ts/a/package.yaml": setup})
    warning = "ts/a/package.yaml:1: left-behind: warning: this setup no longer runs before one\n"
    assert moved(cli, "a/one", "b/") == warning


def test_a_pending_test_is_told_that_its_language_stays(tree, cli):
    tree({"ts/a/package.md": "---\nlanguage: python\n---\n" + described("a", "one")})
    assert "language: python stays here" in moved(cli, "a/one", "b/")


def test_a_page_is_named_as_its_new_neighbours_are(tree, cli):
    tree(te_suite())
    edit("ts/rx/rss/hash.c", "rss-hash", "rx-rss-hash")
    moved(cli, "link/flap", "rx/rss")
    assert "@ref rx-rss-flap," in Path("ts/all.dox").read_text()


def test_modules_and_shared_steps_are_named(tree, cli):
    procedure = '"""a/one: Test one"""\nimport rig\nfrom scenario import variant\n\n@variant()\n'
    procedure += 'def any_target(t):\n    with t.step("Do it."):\n        rig.go(t)\n'
    tree(
        {
            "ts/a/package.md": described("a", "one", "two"),
            "ts/a/one.py": procedure,
            "ts/a/rig.py": "",
            "ts/a/two.yaml": "variants: [{steps: [{step: Do it., use: go}]}]",
            "ts/a/steps.yaml": "go: {command: shell, script: 'true'}",
        }
    )
    assert "b/one.py:2: left-behind: warning: the module rig stays in a/rig.py" in moved(
        cli, "a/one", "b/one"
    )
    assert Path("ts/b/one.py").read_text().startswith('"""b/one: Test one')
    before, refused = on_disk(), cli("move", "a/two", "b")
    assert (refused.exit_code, on_disk()) == (1, before)
    assert "the shared step go stays in a/steps.yaml" in refused.stderr


def test_a_move_is_refused_if_a_shared_step_would_say_something_else(tree, cli):
    steps = "go: {use: run}\nrun: {command: shell, script: 'true'}"
    tree(
        {
            "ts/a/package.md": described("a", "one"),
            "ts/a/one.yaml": "variants: [{steps: [{step: Do it., use: go}]}]",
            "ts/a/steps.yaml": steps,
            "ts/b/steps.yaml": steps.replace("true", "false"),
        }
    )
    before, refused = on_disk(), cli("move", "a/one", "b/one")
    assert (refused.exit_code, on_disk()) == (1, before)
    assert "would get another shared step of the same name" in refused.stderr
    tree({"ts/b/steps.yaml": steps})
    assert "the shared step go stays in a/steps.yaml" in moved(cli, "a/one", "b/one")


def test_a_section_takes_its_own_and_leaves_the_rest(tree, cli):
    one = "<!-- by Ann -->\n## one: One\n\nSee [RFC][r].[^a]\n\n### Steps\n\n1. Go.[^b]\n"
    two = "## two: Two\n\nCheck.[^b]\n\nSteps:\n\n1. Go.\n"
    link, notes = "- [far](docs/far.md)\n", "[^b]: Both.\n"
    tree(
        {
            "ts/a/package.md": f"\ufeff# a: A\n\n{one}\n{link}\n{two}\n"
            f"[^a]: Mine,\n    all.\n{notes}[r]: https://example.org",
            "ts/a/docs/far.md": "# far: Far\n\nCheck.\n\nSteps:\n\n1. Go.\n",
            "ts/b/package.md": "# b: B\n\n## Background\n\nProse.\n",
        }
    )
    moved(cli, "a/one", "b")
    assert Path("ts/a/package.md").read_text() == f"\ufeff# a: A\n\n{link}\n{two}\n{notes}"[:-1]
    assert Path("ts/b/package.md").read_text() == (
        f"# b: B\n\n## Background\n\nProse.\n\n{one}\n[^a]: Mine,\n    all.\n\n{notes}\n"
        "[r]: https://example.org\n"
    )
    moved(cli, "a/two", "b")
    assert Path("ts/b/package.md").read_text().count(notes) == 1
    moved(cli, "a/far", "b/near")
    assert "- [near](docs/near.md)\n\n<!-- by Ann -->" in Path("ts/b/package.md").read_text()
    assert (
        json.loads(cli("show", "b/one", "--format", "json").stdout)["objective"] == "See [RFC][r]."
    )


def test_a_case_file_that_stands_alone(tree, cli):
    tree({"ts/a/x.yml": "id: tc.x\ntitle: X\n" + CASE})
    moved(cli, "tc.x", "b/first-try")
    assert cli("list").output == "b/first-try implemented\n"


@pytest.mark.parametrize(
    ("here", "new", "expected"),
    [
        (".", "bounce", "link/bounce"),
        (".", "ts/rx/bounce.c", "rx/bounce"),
        (".", "rx/rss", "rx/rss/flap"),
        ("ts/rx", "bounce", "rx/bounce"),
        ("ts/rx", "link/bounce", "link/bounce"),
        ("ts/link", "../rx/", "rx/flap"),
    ],
)
def test_ways_to_say_where(here, new, expected, tree, cli):
    tree(te_suite())
    os.chdir(here)
    assert cli("move", "link/flap", new).stdout.endswith(f"moved link/flap to {expected}\n")


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("link/flap", "link/down", 1, "there is already a link/down"),
        ("link/flap", "link/helper", 1, "there is already a link/helper"),
        ("link/up", "link/notes", 1, "notes.md:1: exists"),
        ("link/flap", "tx/flap", 1, "there is no meson.build here"),
        ("link/flap", "link/Flap", 2, "cannot be a test's name"),
        ("link/flap", "link/flap", 2, "is where link/flap is now"),
        ("link/flap", "../flap", 2, "outside the suite"),
        ("link", "rx", 2, "is not one test"),
        ("link/flop", "rx", 2, "did you mean link/flap"),
    ],
)
def test_refusals_change_nothing(old, new, status, message, tree, cli):
    tree(te_suite() | {"ts/link/helper.py": "", "ts/link/notes.md": "Notes"})
    before, result = on_disk(), cli("move", old, new)
    assert (result.exit_code, on_disk()) == (status, before)
    assert message in result.stderr


@pytest.mark.parametrize("new", ["net/pong", "other/pong"])
@pytest.mark.parametrize("label", ["Id: {}", "__Id:__ `{}`", "Id:\n\n{}", "- Id: {}"])
def test_only_the_id_of_the_test_itself_changes(label, new, tree, cli):
    tree({"ts/net/package.md": described("net", "arp", "ping", "six")})
    tree({"ts/other/package.md": described("other", "first")})
    others = {
        "net/arp": "Id: net/ping.4",
        "net/six": "Id: net/ping-6",
        "other/first": "```\nid: net/ping\n```",
    }
    for test, text in {**others, "net/ping": label.format("net/ping")}.items():
        package, name = test.split("/")
        edit(f"ts/{package}/package.md", f"Check {name}.", f"Check {name}.\n\n{text}")
    moved(cli, "net/ping", new)
    after = "".join(path.read_text() for path in Path("ts").rglob("package.md"))
    for text in (*others.values(), label.format(new)):
        assert f"\n{text}\n" in after


@pytest.mark.parametrize(
    "files",
    [
        {"ts/far/package.md": described("far", "one") + "\nId: net/new\n"},
        {"ts/far/one.yaml": "id: net/new\ntitle: One\n" + CASE},
        {
            "ts/far/package.md": "# far: Package\n\n- [one](specs/one.md)\n",
            "ts/far/specs/one.md": SECTION.format(name="one")[1:] + "\nId: net/new\n",
        },
    ],
)
def test_a_name_that_is_the_id_of_a_test_elsewhere_is_refused(files, tree, cli):
    tree({"ts/net/package.md": described("net", "ping"), **files})
    before = on_disk()
    result = cli("move", "-t", "ts", "net/ping", "net/new")
    assert result.exit_code == 1
    assert "net/new is already the id of far/one" in result.output
    assert on_disk() == before
    assert cli("move", "-t", "ts", "net/ping", "net/ne").exit_code == 0
