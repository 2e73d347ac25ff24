"""Real runs, in processes of their own, that are killed, crowded or short of disk."""

import json
import resource
import subprocess
import sys

import pytest

from scenario.results.store import open_store

RUN = [sys.executable, "-m", "scenario", "run"]


def case(name, *scripts):
    steps = [{"command": "shell", "script": script} for script in scripts]
    text = json.dumps([{"id": "any", "steps": steps}])
    return {f"{name}.yaml": f"id: {name}\ntitle: It works\nvariants: {text}\n"}


def stored(cli, *run):
    return json.loads(cli("report", *run, "--format", "json").output)


@pytest.mark.parametrize("at", range(6))
def test_kill_9_at_any_step_keeps_the_finished_ones(tree, cli, at):
    scripts = ["kill -9 $$CONTROLLER; sleep 60" if n == at else f"echo {n}" for n in range(6)]
    tree({**case("a", *scripts[:3]), **case("b", *scripts[3:])})
    killed = subprocess.run(
        ["sh", "-c", 'CONTROLLER=$$ exec "$@"', "sh", *RUN], capture_output=True
    )
    assert killed.returncode == -9

    run = stored(cli)
    steps = [step for result in run["results"] for step in result["steps"]]
    assert [step["reply"]["stdout"] for step in steps[:at]] == [f"{n}\n" for n in range(at)]
    assert "passed" not in [step["outcome"] for step in steps[at:]]  # its bench may have told more
    assert [r["outcome"] for r in run["results"]] == ["passed" if at > 2 else "error", "error"]
    assert run["outcome"] == "error"
    assert "never finished" in cli("report").output
    assert '<error message="never finished"' in cli("report", "--format", "junit").output
    assert cli("history").output.startswith("error")
    assert "100% covered" not in cli("coverage").output


def test_two_runs_at_once_both_record(tree, cli):
    wait_for = "touch %s.here; until [ -e %s.here ]; do sleep 0.01; done"
    tree(case("a", wait_for % ("a", "b"), *["echo a"] * 20))
    tree(case("b", wait_for % ("b", "a"), *["echo b"] * 20))
    runs = [subprocess.Popen([*RUN, name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    results = [result for number in (1, 2) for result in stored(cli, number)["results"]]
    assert sorted((r["capability"], len(r["steps"])) for r in results) == [("a", 21), ("b", 21)]


def test_a_run_that_fills_the_disk_stops_and_loses_nothing(tree, cli):
    root = tree(case("a", "echo small"))
    cli("run")
    first = stored(cli)
    tree(case("a", "echo small", "head -c 2000000 /dev/zero", "touch went-on"))

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    full = subprocess.run(RUN, preexec_fn=little_room, capture_output=True, text=True)
    assert full.returncode == 2
    assert "disk full" in full.stderr
    assert "Traceback" not in full.stderr
    assert not (root / "went-on").exists()
    assert stored(cli, 1) == first
    (result,) = stored(cli, 2)["results"]
    assert (result["outcome"], result["steps"][0]["reply"]["stdout"]) == ("error", "small\n")


def test_a_store_on_a_disk_with_no_room_at_all_can_be_read(tree, cli):
    tree(case("a", "echo small"))
    cli("run")

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    history = subprocess.run([*RUN[:-1], "history"], preexec_fn=no_room, capture_output=True)
    assert (history.returncode, history.stdout[:6]) == (0, b"passed")


@pytest.mark.parametrize("verb", ["run", "report", "history", "coverage", "rejudge"])
def test_every_verb_refuses_a_newer_store(tree, cli, verb):
    root = tree(case("a", "touch ran"))
    with open_store(root) as store, store.database.transaction(writes=True) as sql:
        sql.execute("PRAGMA user_version = 99")
    answer = cli(verb)
    assert answer.exit_code == 2
    assert "newer version of scenario" in answer.stderr
    assert not (root / "ran").exists()


def test_a_secret_is_in_no_report_and_not_in_the_store(tree, cli, monkeypatch):
    secret = "hunter2<&>"
    monkeypatch.setenv("DOOR_KEY", secret)
    for script in ("echo $KEY", "echo $KEY; echo $KEY >&2; false"):
        text = case("a", script)["a.yaml"] + "parameters: {KEY: {env: DOOR_KEY}}\n"
        root = tree({"a.yaml": text})
        cli("run")
    calls = [("report", "--format", form) for form in ("text", "json", "junit", "html")]
    calls += [("history", "a", "--format", form) for form in ("text", "json")]
    outputs = [cli(*call).output for call in calls]
    assert all("*" * len(secret) in output for output in outputs[:4])
    outputs.append((root / ".scenario/results.db").read_text("latin-1"))
    assert not [text for text in outputs if "hunter2" in text or b"hunter2".hex() in text]
