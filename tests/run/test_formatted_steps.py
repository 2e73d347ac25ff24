"""A run finds the markdown's steps by how they read, as `check` does."""

import json

import pytest

MARKDOWN = (
    "# p: P\n\n## t: T\n\nIt works.\n\nSteps:\n\n- [ ] Call \\_exit.\n  - It _really_ stops.\n"
)
FILES = {
    "p/t.yaml": """variants:
  - steps: [{step: [Call _exit., It *really* stops.], command: shell, script: 'true'}]
""",
    "p/t.py": """from scenario import variant

@variant()
def any_target(t):
    with t.step("Call _exit."), t.step("It *really* stops."):
        t.shell("true")
""",
}


@pytest.mark.parametrize("name", FILES)
def test_a_formatter_does_not_stop_a_case_from_passing(name, tree, cli):
    tree({"p/package.md": MARKDOWN, name: FILES[name]})
    (result,) = json.loads(cli("run", "--format", "json").stdout)["results"]
    assert result["outcome"] == "passed"
    assert [step["described"]["line"] for step in result["steps"]] == [10]
