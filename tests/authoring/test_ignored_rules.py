"""A rule that the settings ignore stops no verb."""

import pytest

PACKAGE = "# Another title\n\n## foo: Foo\n\nCheck it.\n\nSteps:\n\n1. Do it.\n"
C = 'int main(int argc, char *argv[]) { TEST_START; TEST_STEP("Do it."); TEST_END; }\n'


@pytest.mark.parametrize(
    "command", ["move pkg/foo pkg/new", "generate pkg/foo", "show pkg/foo", "import", "sync"]
)
def test_an_ignored_fault_of_the_markdown(command, tree, cli):
    tree({"pkg/package.md": PACKAGE, "pkg/bar.c": C, "scenario.toml": ""})
    assert "must open with" in cli(*command.split()).output
    tree({"scenario.toml": 'ignore = ["package-heading"]\n'})
    result = cli(*command.split())
    assert result.exit_code == 0
    assert "must open with" not in result.output


def test_no_stub_is_made_in_an_unknown_language(tree, cli):
    package = "---\nlanguage: rust\n---\n" + PACKAGE.replace("Another", "pkg: A")
    tree({"pkg/package.md": package, "scenario.toml": 'ignore = ["front-matter"]\n'})
    result = cli("generate", "pkg/foo")
    assert result.exit_code == 1
    assert "language must be one of" in result.output
    assert cli("generate", "pkg/foo", "--lang", "c").exit_code == 0
