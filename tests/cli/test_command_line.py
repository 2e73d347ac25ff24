import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import scenario
from scenario.core.findings import ERROR_RULES, WARNING_RULES
from scenario.suite.settings import Settings
from tests.support.samples import markdown, run_c

REPOSITORY = Path(__file__).parents[2]


def on_a_terminal(*arguments):
    reader, writer = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "100"}
    environment.pop("NO_COLOR", None)
    command = [sys.executable, "-m", "scenario", *arguments]
    with subprocess.Popen(command, stdout=writer, env=environment), open(reader, "rb", 0) as screen:
        os.close(writer)
        output = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO
            while chunk := screen.read(4096):
                output += chunk
    return output.decode()


@pytest.fixture
def example(tree):
    """A copy of the example suite as it is on a fresh clone."""
    left_out = shutil.ignore_patterns("set_mtu.*", "vlan_filter.c*", ".scenario")
    shutil.copytree(REPOSITORY / "suites", tree({}) / "suites", ignore=left_out)
    shutil.copy(REPOSITORY / "pyproject.toml", ".")


def test_a_terminal_gets_colour_both_excerpts_and_the_words(tree):
    code = 'int main(void)\n{\n    TEST_STEP("Shut [red]the\\033[2J port.");\n}\n'
    tree({"pkg/package.md": markdown([(1, "Open [red]the\x1b[2J port.")]), "pkg/foo.c": code})
    screen = on_a_terminal("check")
    assert re.search(r"\x1b\[[\d;]*32mOpen\x1b.*\x1b\[[\d;]*31mShut\x1b", screen, re.DOTALL)
    plain = re.sub(r"\x1b\[[\d;]*m", "", screen)
    assert '3 >     TEST_STEP("Shut [red]the' in plain
    assert "9 > - Open [red]the\\x1b[2J port." in plain
    assert "\x1b" not in plain


def test_a_terminal_gets_a_table_with_progress(example):
    plain = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal("list", "usecases", "--pending"))
    assert re.search(r"usecases +━+ 2 of 4 done", plain)
    assert re.search(r"usecases/set_mtu +pending +Set the MTU", plain)


def test_version_and_help(cli):
    assert cli("--version").output == f"scenario {scenario.__version__}\n"
    commands = cli("--help").output.partition("Commands:")[2]
    manual = (REPOSITORY / "docs/commands.md").read_text("utf-8").partition("\n## ")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (\[.*?) \|", manual)))
    assert re.findall(r"(?m)^  (\w+) ", commands) == sorted(documented)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("check usecases/s", "usecases/set_mtu"), ("run --project v", "van"), ("benches a", "all")],
)
def test_the_shell_completes_the_suite_s_names(example, typed, offered):
    words = {"COMP_WORDS": f"scenario {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = {**os.environ, **words, "_SCENARIO_COMPLETE": "bash_complete"}
    done = subprocess.run([sys.executable, "-m", "scenario"], env=environment, capture_output=True)
    assert done.stdout.split() == [f"plain,{offered}".encode()]


def test_the_main_job_on_the_example_suite(example, cli, need):
    assert "usecases/set_mtu pending\n" in cli("list", "--pending").output
    assert cli("generate", "usecases/set_mtu").output == "suites/usecases/set_mtu.c\n"
    assert re.fullmatch(
        r"ok: \d+ tests checked, 1 pending, 1 stub\n", cli("check", "--strict").output
    )
    assert "set_mtu" not in cli("list", "--pending").output
    _, logged = run_c(need("gcc"), "suites/usecases/set_mtu.c")
    assert [depth for depth, _ in logged] == [1, 1, 2, 2]


def test_the_readme_shows_what_really_happens(example, cli):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    blocks = dict(reversed(re.findall(r"(?s)```(\w+)\n(.*?)```", readme)))
    document = Path("suites/usecases/package.md")
    assert blocks["markdown"] in document.read_text()
    cli("generate", "usecases")
    stub = iter(Path("suites/usecases/set_mtu.c").read_text().splitlines())
    assert all(line in stub for line in blocks["c"].splitlines())
    document.write_text(document.read_text().replace("Send two", "Send three"))
    assert cli("check").output == blocks["text"]


def test_the_manual_lists_every_rule_and_setting():
    def names(page):
        cells = re.findall(r"(?m)^\| (`.*?) \|", (REPOSITORY / "docs" / page).read_text("utf-8"))
        return set(re.findall(r"`([\w-]+)(?:\.NAME)?`", " ".join(cells)))

    assert names("rules.md") == {*ERROR_RULES, *WARNING_RULES}
    assert names("settings.md") == set(Settings._fields) - {"path"}


def test_import_in_the_wrong_directory_says_where_it_looked(tree, cli):
    tree({"notes/readme.txt": "no tests here"})
    assert "there is no C file under" in cli("import").output
    tree({"lib/helper.c": "int helper(void) { return 0; }\n"})
    assert "there is no C file under" not in cli("import").output
