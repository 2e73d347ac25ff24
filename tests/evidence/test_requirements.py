"""Requirements, from the markdown or a case file to selection and coverage."""

import json

import pytest

from scenario.spec.labels import requirement_ids

STEPS = "variants: [{steps: [{step: Look., command: shell, script: '%s'}]}]\n"
SECTION = "\n## {0}: Test {0}\n\nIt works.\n\nRequirements: {1}\n\nSteps:\n\n1. Look.\n"
SUITE = {
    "scenario.toml": "",
    "p/package.md": "# p: P\n"
    + SECTION.format("a", "REQ-9, REQ-10")
    + SECTION.format("b", "REQ-10"),
    "p/a.yaml": STEPS % "true",
    "p/b.yaml": STEPS % "false",
    "c.yaml": "id: c\ntitle: C\nrequirements: [REQ-9, REQ-11]\n" + STEPS % "true",
}


@pytest.mark.parametrize(
    ("items", "ids"),
    [
        (["REQ-17, REQ-18."], "REQ-17|REQ-18"),
        (["REQ-17 REQ-18 and REQ-19; REQ-17"], "REQ-17|REQ-18|REQ-19"),
        (["`SRS_1_2`, **SRS_1_3**"], "SRS_1_2|SRS_1_3"),
        (["[REQ-1](https://example.com/a,b), [REQ-2][ref]"], "REQ-1|REQ-2"),
        (["REQ-1: it boots, and quickly", "REQ-2 - it halts"], "REQ-1|REQ-2"),
        (["REQ-1 (partly), REQ-2: boots, REQ-3"], "REQ-1|REQ-2|REQ-3"),
        (["RFC 791, SAFETY"], "RFC 791|SAFETY"),
    ],
)
def test_ids_are_read_as_people_write_them(items, ids):
    assert "|".join(requirement_ids(items)) == ids


def run(cli, *arguments):
    results = json.loads(cli("run", "--format=json", *arguments).stdout)["results"]
    return {result["capability"]: result["definition"]["requirements"] for result in results}


def test_a_run_selects_by_requirement_and_records_them(tree, cli):
    tree(SUITE)
    assert run(cli, "--requirement=req-9") == {"p/a": ["REQ-9", "REQ-10"], "c": ["REQ-9", "REQ-11"]}
    assert set(run(cli, "--requirement=REQ-10", "--requirement=REQ-11")) == {"p/a", "p/b", "c"}


def test_an_unknown_requirement_is_a_wrong_call(tree, cli):
    tree(SUITE)
    answer = cli("run", "--requirement=REQ-19")
    assert answer.exit_code == 2
    assert "verifies REQ-19; did you mean REQ-" in answer.stderr


def test_a_test_too_broken_to_tell_its_requirements_is_selected(tree, cli):
    tree(SUITE | {"d.yaml": "id: d\ntitle: D\nsuite: smoke\nrequirment: REQ-11\n" + STEPS % ":"})
    assert set(run(cli, "--requirement=REQ-11")) == {"c", "d"}


def test_a_case_file_may_not_disagree_with_the_markdown(tree, cli):
    tree(SUITE | {"p/a.yaml": "requirements: REQ-10, REQ-9\n" + STEPS % ":"})
    assert cli("check").exit_code == 0
    tree({"p/a.yaml": "requirements: REQ-9\n" + STEPS % ":"})
    assert "capability-drift" in cli("check").output


def test_a_requirement_rests_on_all_its_tests_whichever_are_selected(tree, cli):
    old = "id: d\ntitle: D\nstatus: deprecated\nrequirements: REQ-12\n" + STEPS % ":"
    tree(SUITE | {"d.yaml": old})
    cli("run")

    def verified(*references):
        answer = cli("coverage", "--by=requirement", "--format=json", *references)
        listed = json.loads(answer.stdout)["requirements"]
        return [(one["requirement"], one["verified"]) for one in listed]

    expected = [("REQ-9", True), ("REQ-10", False), ("REQ-11", True), ("REQ-12", False)]
    assert verified() == expected
    assert verified("p/a") == expected[:2]


def test_a_c_test_s_requirements_reach_junit_and_coverage(endings, cli):
    endings.leave_out("jumbo")
    endings.ingest()
    assert 'name="requirement" value="NET-1"' in cli("report", "--format=junit").output
    listed = endings.ask("coverage", "--by=requirement")["requirements"]
    assert [one["verified"] for one in listed] == [True, False]


@pytest.mark.parametrize(
    "more",
    [
        {"d.yaml": "id: d\ntitle: D\nrequirements: req-11\n" + STEPS % "false"},
        {"d.yaml": "id: d\ntitle: D\nrequirements: [REQ-11\n" + STEPS % ":"},
        {"q/package.md": b"# q: \xff\n" + SECTION.format("d", "REQ-11").encode()},
    ],
    ids=["other capitals", "broken case file", "broken markdown"],
)
def test_no_test_that_names_a_requirement_is_overlooked(tree, cli, more):
    site = tree(SUITE | more) / "site"
    cli("run")
    listed = json.loads(cli("coverage", "--by=requirement", "--format=json").stdout)
    eleventh = [one for one in listed["requirements"] if one["requirement"].upper() == "REQ-11"]
    assert [one["verified"] for one in eleventh] == [False]
    if cli("publish", site).exit_code != 1:  # which refuses what is broken
        assert "1 of 3 requirements verified" in (site / "requirements.html").read_text("utf-8")
