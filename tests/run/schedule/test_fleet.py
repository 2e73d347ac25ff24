"""Whole runs on a real Dask cluster of worker processes."""

import getpass
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from scenario.bench.local import LocalDriver
from tests.support.cluster import Cluster
from tests.support.lab import after, finish, outcomes, unless
from tests.support.rig import AGENT, HURRY, echo, eventually, free_port

REPOSITORY = Path(__file__).parents[3]
# A simulator's parent drives the bench, and hangs up on it once the steps are done.
KILL_AT_HANG_UP = """\
      - {command: close_serial, kind: cleanup}
      - {command: open_serial, kind: cleanup, script: "pty:echo; read _ || kill -9 $$PPID"}
      - {command: serial_write, kind: cleanup, script: "", length: 1}
"""
NO_WAITING = "from scenario.run.schedule import dask_controller as it; it.SCHEDULER_SECONDS = 0.3"
FULL_DISK = """
from scenario.results.journal import Journal, StepRow
def append(journal, row, usual=Journal.append):
    if isinstance(row, StepRow):
        raise OSError("the disk is full")
    usual(journal, row)
Journal.append = append
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


def stop_and_hurry(process, fate, run):
    process.send_signal(fate)
    run.send_signal(HURRY)


def refusal(lab, *options, prelude=""):
    """What a run says when it stops with nothing stored."""
    status, results, errors = lab.run(*options, prelude=prelude)
    assert (status, results, (lab.root / ".scenario/results.db").exists()) == (2, None, False)
    return errors


def on(cluster):
    return ("--scheduler", cluster.address)


def test_the_example_gives_the_same_results_locally_over_ssh_and_on_dask(
    lab, ssh, cluster, bench_name
):
    for folder in ("digital_key", "projects"):
        shutil.copytree(REPOSITORY / "suites" / folder, lab.root / folder)

    def run(benches, *options):
        (lab.root / "scenario.toml").write_text(benches)
        status, results, errors = lab.run("digital_key", *project, *options)
        assert status == 0, errors
        keys = ("capability", "target", "variant", "outcome", "procedure_hash")
        return [[*map(result.get, keys), outcomes(result["steps"])] for result in results]

    simulator = f"SERIAL_PORT=pty:{sys.executable} -IS digital_key/simulator.py"  # starts sooner
    project = ("--project", "roadster", "--param", simulator)
    first, second = bench_name("a"), bench_name("b")
    over_ssh = json.dumps(["ssh", "rig", f"cd {lab.root} && scenario agent"])
    cluster.add_worker(first)
    cluster.add_worker(second)
    local = run("")
    assert sum(row[3] == "passed" and len(row[4]) == 64 for row in local) > 10
    assert run(f"[bench.{first}]\ncommand = {over_ssh}") == local
    assert run(f"[bench.{first}]\n[bench.{second}]", *on(cluster)) == local


def test_a_package_is_set_up_on_each_worker(lab, cluster):
    lab.cases(3)
    (lab.root / "package.py").write_text(
        "from scenario import setup, teardown\n"
        "@setup\ndef up(t): t.serial_write(b'up\\n', until=b'\\n')\n"
        "@teardown\ndef down(t): t.serial_write(b'down\\n', until=b'\\n')\n"
    )
    cluster.add_worker(lab.bench("a"))
    assert lab.run(*on(cluster))[0] == 0
    assert (lab.frames[0], len(lab.frames), lab.frames[-1]) == ("up", 11, "down")


def test_a_worker_killed_during_a_step_costs_one_case(lab, cluster):
    killed = threading.Event()

    def doomed(device, line):
        if line.endswith(b".1"):
            return echo(device, line)
        worker.kill()
        return killed.set()

    lab.cases(4)
    lost, sound = lab.bench("lost", doomed), lab.bench("sound", after(killed))
    worker = cluster.add_worker(lost)
    cluster.add_worker(sound)
    status, results, _ = lab.run(*on(cluster))
    (broken,) = (result for result in results if result["outcome"] != "passed")
    assert (status, broken["outcome"], broken["steps"][0]["outcome"]) == (2, "error", "passed")
    assert broken["reason"].startswith(f"bench {lost}: lost the Dask worker")
    assert len(lab.frames) == 3 * 3 + 2


def test_a_case_whose_agent_is_killed_as_it_ends_is_an_error_with_its_steps(lab, cluster):
    lab.cases(2)
    with (lab.root / "c0.yaml").open("a") as case:
        case.write(KILL_AT_HANG_UP)
    cluster.add_worker(lab.bench("a", command=AGENT))
    status, results, _ = lab.run(*on(cluster))
    assert (status, outcomes(results)) == (2, ["error", "error"])
    assert {step["outcome"] for step in results[0]["steps"]} == {"passed"}
    assert re.match("not begun: .*lost the agent", results[1]["reason"])
    assert lab.frames == ["c0.1", "c0.2", "c0.clean"]


def test_a_worker_restarted_at_the_same_address_repeats_nothing(lab, cluster):
    """With the controller paused, Dask gives the task to the new worker before anyone objects."""
    port, replaced = free_port(), threading.Event()

    def replace_worker(device, line):
        echo(device, line)
        if line == b"c0.clean":
            worker.kill()
            run.send_signal(signal.SIGSTOP)
            worker.wait()
            cluster.add_worker(name, port=port)
            replaced.set()

    lab.cases(1)
    name = lab.bench("a", replace_worker)
    worker = cluster.add_worker(name, port=port)
    run = lab.start(*on(cluster))
    assert replaced.wait(120)
    run.send_signal(signal.SIGCONT)
    _, results, _ = finish(run)
    assert outcomes(results[0]["steps"][:2]) == ["passed", "passed"]
    assert lab.frames == ["c0.1", "c0.2", "c0.clean"]


def test_a_frozen_worker_is_given_up(lab, cluster):
    lab.cases(2)
    name = lab.bench("a", unless(b"c0.2", lambda: stop_and_hurry(worker, signal.SIGSTOP, run)))
    worker = cluster.add_worker(name)
    status, results, _ = finish(run := lab.start(*on(cluster)))
    assert (status, lab.frames) == (2, ["c0.1", "c0.2"])
    assert all("silent for" in result["reason"] for result in results)


def test_ctrl_c_reaches_a_worker_that_has_two_benches_and_one_thread(lab, cluster):
    def hang(device, line):
        if line.endswith(b".clean"):
            echo(device, line)

    lab.cases(3)
    cluster.add_worker(name := lab.bench("a", hang), lab.bench("b", hang, command=AGENT))
    run = lab.start(*on(cluster))
    eventually(lambda: len(lab.frames) == 2)
    with LocalDriver() as other:  # the lock names the run, and not the worker
        assert re.fullmatch(f"{getpass.getuser()} on .*, pid {run.pid}", other.lock(name, "next"))
    run.send_signal(signal.SIGINT)
    assert finish(run)[0] == 130
    assert sorted(lab.frames) == ["c0.1", "c0.clean", "c1.1", "c1.clean"]


def test_a_killed_controller_frees_the_workers_bench(lab, cluster):
    lab.cases(2)
    name = lab.bench("a", unless(b"c0.2", lambda: run.kill()))
    cluster.add_worker(name)
    run = lab.start(*on(cluster))
    run.wait()
    with LocalDriver() as local:
        eventually(lambda: not local.lock(name, "next"))
    assert (lab.frames, outcomes(lab.stored())) == (["c0.1", "c0.2"], ["error", "error"])


def test_a_store_that_fails_ends_the_run_after_the_cleanup(lab, cluster):
    lab.cases(2)
    cluster.add_worker(lab.bench("a"))
    status, _, errors = lab.run(*on(cluster), prelude=FULL_DISK)
    assert (status, lab.frames) == (2, ["c0.1", "c0.clean"])
    assert errors == "scenario: the disk is full\n"


def test_a_bench_that_no_worker_offers_is_a_wrong_call(lab, cluster):
    lab.cases(1)
    name, _ = lab.bench("a"), lab.bench("not-needed", targets=["COT/x"])
    prelude = "from scenario.run.schedule import dask_controller as it; it.WORKER_SECONDS = 0"
    errors = refusal(lab, *on(cluster), "--target", "CCC/x", prelude=prelude)
    assert f'no worker offers {name}; start one with --resources "{name}=1"' in errors


def test_a_run_waits_for_a_worker_that_is_starting(lab, cluster):
    lab.cases(1)
    name, log = lab.bench("a"), cluster.scheduler.log
    clients = log.read_text().count("Receive client")
    run = lab.start(
        *on(cluster),
        prelude="from scenario.run.schedule import dask_controller as it; it.WORKER_SECONDS = 99",
    )
    eventually(lambda: log.read_text().count("Receive client") > clients)
    cluster.add_worker(name)
    assert finish(run)[0] == 0


def test_a_worker_of_another_release_runs_nothing_and_logs_no_secret(lab, cluster):
    lab.cases(1)
    name = lab.bench("a", **{"parameters.CODE": "hunter2"})
    worker = cluster.add_worker(name)
    status, results, _ = lab.run(
        *on(cluster), prelude="import scenario; scenario.__version__ = '9'"
    )
    assert (status, lab.frames) == (2, [])
    assert "version mismatch" in results[0]["reason"]
    assert "hunter2" not in worker.log.read_text() + cluster.scheduler.log.read_text()
    assert "that is the address of a worker" in lab.run("--scheduler", worker.address)[2]


@pytest.mark.parametrize("listener", ["none", "mute", "sshd"])
def test_an_address_with_no_scheduler_is_a_wrong_call(lab, request, closed_port, listener):
    lab.cases(1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = closed_port if listener == "none" else mute.getsockname()[1]
        if listener == "sshd":
            config = (request.getfixturevalue("sshd") / "sshd_config").read_text()
            port = re.search(r"127.0.0.1:(\d+)", config)[1]
        errors = refusal(lab, "--scheduler", f"tcp://127.0.0.1:{port}", prelude=NO_WAITING)
    assert errors.startswith(f"scenario: cannot reach the scheduler tcp://127.0.0.1:{port}: ")
    assert errors.count("\n") == 1


@pytest.mark.parametrize(
    ("address", "prelude", "message"),
    [
        ("", "", "needs an address"),
        ("nothing://127.0.0.1", "", "cannot reach the scheduler"),
        ("nothing://127.0.0.1", "import sys; sys.modules['distributed'] = None", "extra `fleet`"),
    ],
    ids=["empty", "scheme", "no Dask"],
)
def test_other_wrong_calls_for_a_cluster(lab, address, prelude, message):
    lab.cases(1)
    assert message in refusal(lab, "--scheduler", address, prelude=prelude)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_scheduler_lost_in_mid_step(lab, tmp_path_factory, fate):
    lab.cases(2)
    name = lab.bench("a", unless(b"c0.2", lambda: stop_and_hurry(own.scheduler, fate, run)))
    with Cluster(tmp_path_factory.mktemp("dask")) as own:
        own.add_worker(name)
        status, results, _ = finish(run := lab.start(*on(own)))
    assert (status, outcomes(results), lab.frames) == (2, ["error"] * 2, ["c0.1", "c0.2"])


FREEZE = """
import os, signal, distributed
from scenario.run.schedule import dask_controller
def frozen(*arguments, usual=distributed.Client.{method}, **options):
    os.kill({pid}, signal.SIGSTOP)
    link.PATIENCE = 0.5
    return usual(*arguments, **options)
distributed.Client.{method} = frozen
dask_controller.SCHEDULER_SECONDS = 2
"""


@pytest.mark.parametrize("method", ["start", "scheduler_info", "submit"])
def test_a_scheduler_that_freezes_just_after_connecting(lab, cluster, method):
    lab.cases(1)
    cluster.add_worker(lab.bench("a"))
    try:
        prelude = FREEZE.format(method=method, pid=cluster.scheduler.pid)
        status, _, errors = lab.run(*on(cluster), prelude=prelude)
    finally:
        cluster.scheduler.send_signal(signal.SIGCONT)
    assert (status, lab.frames) == (2, [])
    assert re.search("cannot reach the scheduler|silent for", errors)


def test_tls_as_the_docs_set_it_up(lab, need, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=lab -keyout host.key -out host.pem"
    subprocess.run([need("openssl"), *request.split()], cwd=folder, check=True)
    shutil.copy(folder / "host.pem", folder / "ca.pem")
    config = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/benches.md").read_text(), re.S)[1]
    (folder / "distributed.yaml").write_text(config.replace("/etc/dask", str(folder)))
    monkeypatch.setenv("DASK_CONFIG", str(folder))
    lab.cases(1)
    with Cluster(folder, "tls") as own:
        own.add_worker(lab.bench("a"))
        assert lab.run(*on(own))[0] == 0
        monkeypatch.delenv("DASK_CONFIG")
        assert "cannot reach the scheduler" in lab.run(*on(own), prelude=NO_WAITING)[2]
    assert len(lab.frames) == 3
