"""New packages, those that TE leaves out, and where the iterations of package.xml are shown."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.packages import package_xml

MARKDOWN = (
    "# {}: Links & more\n\n## t: T\n\nIt works.\n\nParameters:\n\n- `mtu`: MTU\n  - `1500`\n"
    "  - `9000`\n\nSteps:\n\n1. Do it.\n"
)
BUILD = """project('lab', 'c')
package_dir = 'lab-ts'
libraries = ['link', 'off']
packages = [
    'a',
#    'off',
    'z',
]
foreach package : packages
    subdir(package)
endforeach
"""
SIZES = '<enum name="size"><value>64</value><value>&lt;b&gt;</value></enum>'


@pytest.fixture
def suite(tree):
    def write(*packages):
        files = {f"{path}/package.md": MARKDOWN.format(Path(path).name) for path in packages}
        top = package_xml(SIZES + '<!-- <run><package name="off"/></run> -->')
        return tree({"scenario.toml": "", "package.xml": top, "meson.build": BUILD, **files})

    return write


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_register_makes_a_package_and_enters_it_in_its_parents(suite, cli):
    root = suite("link/rx")
    assert cli("generate", "link/rx", "--register", "--author=A <a@example.com>").exit_code == 0
    assert cli("check", "--strict").output.startswith("ok: 1 test checked")
    assert "warning" not in cli("check").output
    assert json.loads(cli("list", "--format=json").output)[0]["iterations"] == 2
    assert "    'link',\n    'z'," in (root / "meson.build").read_text()
    assert (root / "link/meson.build").read_text().endswith("\nsubdir('rx')\n")
    assert "'lab-ts/link/rx'" in (root / "link/rx/meson.build").read_text()
    xml = (root / "link/rx/package.xml").read_text()
    assert "<description>Links &amp; more</description>" in xml
    assert '<author mailto="a@example.com"/>' in xml
    assert "nothing to generate" in cli("generate", "link/rx", "--register").stderr


def test_a_package_that_was_switched_off_stays_off_and_is_named(suite, cli):
    root = suite("off")
    cli("generate", "off", "--register")
    assert (root / "meson.build").read_text() == BUILD
    assert cli("check").output.splitlines()[:2] == [
        "meson.build:1: unregistered: warning: the package off is not in meson.build, "
        "so it is never built",
        "package.xml:1: unregistered: warning: the package off is not in package.xml, "
        "so it is never run",
    ]


def test_a_name_that_the_build_could_not_hold_is_refused(suite, cli):
    root = suite("it's")
    assert "needs a name of" in cli("generate", "it's", "--register").stderr
    assert (root / "meson.build").read_text() == BUILD


def test_a_package_that_the_build_enters_needs_its_own_file(suite, cli):
    root = suite("a")
    cli("generate", "a", "--register")
    (root / "a/meson.build").unlink()
    assert "package-xml: this enters a, which has no meson.build" in cli("check", "--strict").output


def test_import_takes_no_keep_alive_for_a_test(tree, cli):
    xml = package_xml('<keepalive><script name="t"/></keepalive>')
    tree({"scenario.toml": "", "a/t.c": CODE, "a/package.xml": xml})
    assert cli("import").output.startswith("imported 0 tests")
    assert "imported 1 test" in cli("import", "a/t.c").output


def test_a_folder_whose_scripts_another_package_runs_is_not_left_out(suite, cli):
    suite("a", "z")
    cli("generate", "a", "--register")
    cli("generate", "z")
    assert "the package z is not in package.xml" in cli("check").output
    edit("a/package.xml", "</session>", '<run><script name="../z/t"/></run></session>')
    assert "unregistered" not in cli("check").output
    edit("a/package.xml", '<script name="../z/t"/>', '<package name="../z"/>')
    assert "unregistered" not in cli("check").output


def test_only_strict_or_the_setting_reads_as_the_tester_does(suite, cli, tree):
    suite("a")
    cli("generate", "a", "--register")
    edit("a/package.xml", '<arg name="mtu">', '<arg name="size" type="sizes"/><arg name="mtu">')
    assert cli("check").exit_code == 0
    strict = cli("check", "--strict")
    assert strict.exit_code == 1
    assert "sizes is not declared, so TE runs no test at all; did you mean size?" in strict.output
    assert json.loads(cli("list", "--format=json").output)[0]["iterations"] is None
    tree({"scenario.toml": 'errors = ["package-xml"]'})
    assert cli("check").exit_code == 1


def test_show_publish_and_diff_give_the_arguments(suite, cli, need):
    root = suite("a")
    cli("generate", "a", "--register")
    edit("a/package.xml", '<arg name="mtu">', '<arg name="size" type="size"/><arg name="mtu">')
    assert "Iterations: 4\n  mtu: 1500, 9000\n  size: 64, <b>\n" in cli("show", "a/t").output
    git = [need("git"), "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], check=True)
    cli("publish", "site")
    page = (root / "site/tests/a/t.html").read_text()
    assert "4 iterations" in page
    assert "<code>64</code>, <code>&lt;b&gt;</code>" in page
    edit("package.xml", "<value>64</value>", "")
    assert cli("diff").output.splitlines()[:4] == [
        "changed a/t: T",
        "  - iterations: 4",
        "  + iterations: 2",
        "  - argument size=64",
    ]


CODE = """/** @page a-t T
 *
 * @objective It works.
 *
 * @param mtu  MTU
 * @param size  Size:
 *              - @c 1 (least)
 *              - @c 2 (found BUG-7)
 * @param rate  Rate
 * @param name  Name
 */
int main(void)
{
    TEST_START;
    TEST_GET_INT_PARAM(more);
    TEST_STEP("Do it.");
    send(mtu, size, rate, name, more);
}
"""


def values_of(cli):
    parameters = json.loads(cli("show", "a/t", "--format=json").output)["parameters"]
    return {one["name"]: one["values"] for one in parameters}


def argument(name, *values):
    return f'<arg name="{name}">{"".join(f"<value>{v}</value>" for v in values)}</arg>'


@pytest.fixture
def imported(tree, cli):
    arguments = argument("mtu", 576, 1500) + argument("size", 1, 3) + argument("more", "a b")
    arguments += argument("rate", *range(9)) + argument("name", "{a}")
    xml = package_xml(f'<run><script name="t"/>{arguments}</run>')
    tree({"scenario.toml": "", "a/t.c": CODE, "a/package.xml": xml})
    assert cli("import").exit_code == 0


def test_import_takes_short_plain_lists_that_the_header_lacks(imported, cli):
    assert values_of(cli) == {
        "mtu": ["576", "1500"],
        "size": ["1", "2"],
        "more": ["a b"],
        "rate": [],
        "name": [],
    }
    assert "header-drift" not in cli("check").output
    assert cli("sync", "--diff").stdout == ""


def test_sync_to_markdown_takes_and_settles_values_and_sync_then_mends_the_header(imported, cli):
    edit("a/package.md", "  - `576`\n  - `1500`\n", "")
    assert cli("sync", "--to-markdown").exit_code == 0
    assert (values_of(cli)["mtu"], values_of(cli)["size"]) == (["576", "1500"], ["1", "3"])
    assert "least" in cli("show", "a/t").output
    assert "BUG-7" in Path("a/package.md").read_text()
    assert "BUG-7" not in cli("show", "a/t").output
    assert cli("sync", "--to-markdown", "--diff").stdout == ""
    assert cli("sync").exit_code == 0
    assert not {"header-drift", "parameter-values"} & {*cli("check").output.split(": ")}


def test_the_values_of_a_test_that_another_package_runs_are_left_alone(imported, cli, tree):
    other = package_xml(f'<run><script name="../a/t"/>{argument("size", 2)}</run>')
    tree({"b/package.xml": other})
    cli("sync", "--to-markdown")
    assert values_of(cli)["size"] == ["1", "2"]
