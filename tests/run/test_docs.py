import re
from pathlib import Path

from tests.support.writing import procedure

DOCS = Path(__file__).parents[2] / "docs"


def yaml_in(page):
    return re.search(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_reference_s_case_file_passes(tree, run):
    tree({"loopback.yaml": yaml_in("case-files.md")})
    answer = run("--target=ICCE/watch", "--target=ICCE/watch/nord")
    assert answer.outcomes == ["passed", "passed"]
    assert [result["variant"] for result in answer.results] == ["icce", "icce.nord"]


def test_the_manual_s_project_loads(tree, run):
    tree({"a.yaml": yaml_in("case-files.md"), "projects/estate.yaml": yaml_in("parameters.md")})
    answer = run("--project=estate", "--param=SERIAL_PORT=loop://")
    assert answer.outcomes == ["passed", "skipped"]


def test_the_examples_between_steps_pass(tree, run):
    page = (DOCS / "between-steps.md").read_text()
    python = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    tree({"order.yaml": yaml_in("between-steps.md")} | procedure(python))
    assert run().outcomes == ["passed", "passed"]


def test_the_first_case_of_the_page_on_consoles_passes(tree, run):
    tree({"a.yaml": yaml_in("consoles.md")})
    assert run().outcomes == ["passed"]
