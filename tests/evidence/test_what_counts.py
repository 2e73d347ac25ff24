"""What keeps a pass from covering: a crash after it, a changed script, or other targets."""

import json
import subprocess

import pytest

from tests.support.writing import ask, case, expect, markdown, procedure, shell

DO_IT = case(shell("true", step="Do it."), id="pkg/one", title="One")


@pytest.fixture
def cells(cli):
    """The state of each cell of coverage, by its test and its target."""

    def cells(*arguments):
        rows = json.loads(cli("coverage", "--format=json", *arguments).stdout)["capabilities"]
        return {
            row["capability"]: {k: cell["state"] for k, cell in row["targets"].items()}
            for row in rows
        }

    return cells


@pytest.mark.parametrize(
    "teardown", [[], [shell("touch go; until [ -e said ]; do sleep 0.02; done")]]
)
def test_a_pass_that_a_crash_follows(tree, run, cells, teardown):
    crash = "until [ -e go ]; do sleep 0.02; done; echo panic; sleep 0.1; touch said"
    script = f"pty:read x; echo OK; read x; echo OK; {crash}; exec cat"
    setup = [{"command": "open_serial", "script": script, "fail_on": "panic"}]
    later = [shell("touch go; until [ -e said ]; do sleep 0.02; done")]
    files = {
        "p/package.yaml": json.dumps({"setup": setup, "teardown": teardown}),
        "p/a.yaml": case(ask("go"), id="a"),
        "p/b.yaml": case(ask("go"), id="b"),
    }
    if not teardown:  # it crashes while the next package is set up
        files |= {"p/q/package.yaml": json.dumps({"setup": later}), "p/q/c.yaml": case(shell(":"))}
    tree({"scenario.toml": "", **files})
    assert run().outcomes[:2] == ["passed", "passed"]
    assert (cells()["a"], cells()["b"]) == ({"*": "passed"}, {"*": "error"})


def test_a_crash_just_after_the_last_case_of_a_setup(tree, run, cells):
    script = "pty:read x; echo OK; sleep 0.3; echo panic; exec cat"
    setup = [{"command": "open_serial", "script": script, "fail_on": "panic", "idle_ms": 2000}]
    tree({"package.yaml": json.dumps({"setup": setup}), "a.yaml": case(ask("go"))})
    assert (run().status, cells()) == (2, {"tc": {"*": "error"}})


@pytest.mark.parametrize(
    ("script", "is_called"),
    [
        ("sh tools/verify.sh", True),
        ("./tools/verify.sh --all", True),
        ("if bash -e 'tools/verify.sh' | cat; then :; fi", True),
        ("cd tools && x=$(timeout 5 env A=1 ./verify.sh)", True),
        (". $TOOL", True),
        ("bash -euo pipefail tools/verify.sh", True),
        ("/usr/bin/env sh tools/verify.sh", True),
        ("timeout -s KILL 5 tools/verify.sh", True),
        ('"$$PWD/tools/verify.sh"', True),
        ("cat tools/verify.sh", False),
        ("sh -c : tools/verify.sh", False),
    ],
)
@pytest.mark.parametrize("is_in_setup", [False, True])
def test_a_pass_is_stale_once_a_script_that_it_ran_has_changed(
    tree, run, cells, script, is_called, is_in_setup
):
    files = {
        "a.yaml": case(shell(script)),
        "projects/p.yaml": "parameters: {TOOL: tools/verify.sh}",
    }
    if is_in_setup:
        files |= {
            "a.yaml": case(shell(":")),
            "package.yaml": json.dumps({"setup": [shell(script)]}),
        }
    root = tree({"scenario.toml": "", "tools/verify.sh": "#!/bin/sh\ntrue\n", **files})
    (root / "tools/verify.sh").chmod(0o755)
    assert (run("--project=p").outcomes, cells()) == (["passed"], {"tc": {"*": "passed"}})
    (root / "tools/verify.sh").write_text("exit 1\n")
    assert cells() == {"tc": {"*": "stale" if is_called else "passed"}}


def test_a_script_that_a_case_makes_and_deletes_is_no_file_of_the_suite(tree, run, cells):
    tree({"a.yaml": case(shell("echo : >made.sh"), shell("sh made.sh"), shell("rm made.sh"))})
    assert (run().outcomes, cells()) == (["passed"], {"tc": {"*": "passed"}})


def with_package_label(label):
    return markdown("Do it.").replace("Things\n", f"Things\n\n{label}\n")


FOR_CCC_AND_NUCLEO = {
    "a test's": {"pkg/package.md": markdown("Do it.", notes="Targets: CCC/*, nucleo")},
    "in backticks": {"pkg/package.md": markdown("Do it.", notes="**Targets:** `ccc/*`, `nucleo`")},
    "formatted": {"pkg/package.md": markdown("Do it.", notes=r"Targets: CCC/\*, _/nucleo")},
    "a package's": {"pkg/package.md": with_package_label("Targets: CCC/*, nucleo")},
    "a list": {"pkg/package.md": with_package_label("Targets:\n\n- CCC/*\n- nucleo")},
    "over its package's": {
        "pkg/package.md": with_package_label("Targets: COT/*").replace(
            "It works.\n", "It works.\n\nTargets: CCC/*, nucleo\n"
        )
    },
    "a package's above": {
        "scenario.toml": 'root = "ts"',
        "ts/package.md": "# ts: All\n\nTargets: CCC/*, nucleo\n",
        "ts/pkg/package.md": markdown("Do it."),
        "ts/pkg/one.yaml": DO_IT,
    },
    "a lone case file's": {
        "pkg/one.yaml": case(shell(":"), id="pkg/one", targets=["CCC/*", "nucleo"])
    },
}


@pytest.mark.parametrize("files", FOR_CCC_AND_NUCLEO.values(), ids=FOR_CCC_AND_NUCLEO)
def test_other_targets_are_not_run_and_not_counted(tree, cli, run, cells, files):
    root = "ts/" * ("ts/package.md" in files)
    project = {f"{root}projects/p.yaml": "targets: [CCC/apple, COT/phone]"}
    tree({"scenario.toml": "", f"{root}pkg/one.yaml": DO_IT, **project, **files})
    assert cli("check").exit_code == 0
    shown = cli("show", "pkg/one").output
    assert (shown.count("Targets:"), "nucleo" in shown, "COT" in shown) == (1, True, False)
    assert [result["target"] for result in run("--project=p").results] == ["CCC/apple"]
    assert cells() == {"pkg/one": {"CCC/apple": "passed", "*/nucleo": "never_run"}}
    assert cells("--project=p") == {"pkg/one": {"CCC/apple": "passed"}}
    assert run("--target=Nucleo").outcomes == ["passed"]
    assert cells("--target=nucleo") == {"pkg/one": {"*/nucleo": "passed"}}
    assert "among its Targets" in run("--target=COT/phone").output
    assert run("pkg/one", "--target=COT/phone").outcomes == ["skipped"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (markdown("Do it.", notes="Targets: CCC"), 7),
        (markdown("Do it.", notes="Targets: the rear doors"), 7),
        (with_package_label("Targets: CC/*"), 3),
        (markdown("Do it.", notes="Requirements: REQ-3 \u2013 REQ-1"), 7),
        (markdown("Do it.", notes="Requirements: REQ-1 to SYS-3"), 7),
        (markdown("Do it.", notes="Requirements: REQ-1 - REQ-3 door locks"), 7),
        (markdown("Do it.", notes="Requirements: SYS-2, REQ 1 - REQ 3"), 7),
        (markdown("Do it.", notes="Requirements: REQ-1a - REQ-1c"), 7),
    ],
)
def test_a_field_that_cannot_be_read_is_reported(tree, cli, run, text, line):
    tree({"scenario.toml": "", "pkg/package.md": text, "pkg/one.yaml": DO_IT})
    assert f"package.md:{line}: case-file" in cli("check").output
    assert run().outcomes == ["error"]


def test_a_protocol_s_name_alone_is_no_target(tree, run):
    tree({"a.yaml": case(shell(":"))})
    assert "a target is DEVICE, PROTOCOL/DEVICE" in run("--target=ccc").output


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        ("REQ-1 \u2013 REQ-3", "REQ-1 REQ-2 REQ-3"),
        ("REQ-1 - REQ-3: the doors", "REQ-1 REQ-2 REQ-3"),
        ("SYS-7, `REQ-09`..`REQ-11`, SYS-8", "SYS-7 REQ-09 REQ-10 REQ-11 SYS-8"),
        ("R1.9\u201311 and R2", "R1.9 R1.10 R1.11 R2"),
        ("[REQ-1](a) to [REQ-2](b).", "REQ-1 REQ-2"),
        ("REQ-1-3", "REQ-1-3"),
        ("REQ-17 - RS485", "REQ-17"),
        ("REQ-1 \u2013 3 doors open", "REQ-1"),
        ("REQ-1: opens, 2 to 3", "REQ-1"),
    ],
)
def test_a_range_of_requirements_is_counted_out(tree, run, written, ids):
    tree({"a.yaml": case(shell(":"), requirements=written)})
    assert run().result["definition"]["requirements"] == ids.split()


def test_diff_move_and_publish_know_a_package_s_targets(tree, cli, need):
    files = {"pkg/package.md": with_package_label("Targets: CCC/*, ICCE/*"), "pkg/one.yaml": DO_IT}
    files |= {"pkg/sub/a.yaml": case(shell(":")), "other/package.md": "# other: More\n"}
    root = tree({"scenario.toml": "", **files})
    git = [need("git"), "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a case"]):
        subprocess.run([*git, *arguments], check=True)
    cli("publish", "site")
    assert any("Targets: CCC/*, ICCE/*" in page.read_text() for page in root.glob("site/**/*.html"))
    tree({"pkg/package.md": with_package_label("Targets: CCC/*")})
    assert cli("diff", "HEAD").output.count("ICCE/*") == 2
    assert "it applied to CCC/*, and now to all" in cli("move", "pkg/sub/a", "other/a").output


WANTS = shell("echo OPEN", expect("text", "equals", "$VALUE"))
ASKS = "from scenario import setup\n@setup\ndef f(t): t.params.get('VALUE', 'LOCKED')"
GIVES = json.dumps({"setup": [shell("echo OPEN", capture={"VALUE": {"extractor": "reply.text"}})]})
FROM_A_BENCH = {
    "the file's": ({"a.yaml": case(WANTS, parameters={"VALUE": "LOCKED"})}, "OPEN", "stale"),
    "at first the same": ({"a.yaml": case(WANTS, parameters={"VALUE": "OPEN"})}, "OPEN", "stale"),
    "a default in Python": (procedure("assert t.params.get('VALUE', 'x')"), "OPEN", "stale"),
    "a setup's default": ({"a.yaml": case(shell(":")), "package.py": ASKS}, "OPEN", "stale"),
    "an address": ({"a.yaml": case(shell("echo $VALUE"))}, "rig1.lab", "passed"),
    "not used": ({"a.yaml": case(shell(":"), parameters={"VALUE": "x"})}, "OPEN", "passed"),
    "captured": (
        {"a.yaml": case(WANTS, parameters={"VALUE": "x"}), "package.yaml": GIVES},
        "LOCKED",
        "passed",
    ),
    "a port": (
        {"a.yaml": case({"command": "open_serial", "script": "$VALUE"}, parameters={"VALUE": "x"})},
        "loop://",
        "passed",
    ),
}


@pytest.mark.parametrize(("files", "value", "state"), FROM_A_BENCH.values(), ids=FROM_A_BENCH)
def test_a_pass_is_stale_once_its_bench_replaces_a_value_otherwise(
    tree, run, cells, bench_name, files, value, state
):
    bench = bench_name("rig")
    tree({"scenario.toml": f"bench.{bench}.parameters.VALUE = '{value}'", **files})
    assert (run(f"--bench={bench}").outcomes, *cells().values()) == (["passed"], {"*": "passed"})
    tree({"scenario.toml": f"bench.{bench}.parameters.VALUE = 'other'"})
    assert [*cells().values()] == [{"*": state}]
