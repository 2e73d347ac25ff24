"""What a procedure does beside `t`: threads, files, logs and side effects."""

import gzip
import textwrap
import zipfile

import pytest

from tests.support.writing import case, procedure, shell

TOP = """
import asyncio, functools, multiprocessing, subprocess, sys, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
def probe(door="open"):
    "A docstring."
    assert door == "locked", "it is open"
def mistaken():
    {}[1]
def slow():
    time.sleep(600)
def patient():
    try:
        probe()
    except AssertionError:
        pass
async def task():
    probe()
async def forgets():
    asyncio.create_task(task())
    await asyncio.sleep(0.01)
async def catches():
    try:
        await asyncio.create_task(task())
    except AssertionError:
        pass
"""
POOL = "with ThreadPoolExecutor() as pool:\n    "
START = "(it := threading.Thread({})).start()\nit.join()"
FORK = "(it := multiprocessing.Process({})).start()\n"
FALSE = "pool.submit(subprocess.check_call, ['false'])"
WORKERS = "with multiprocessing.Pool(1) as p:\n    "
THREADS = {
    "a lambda in a thread": (START.format("target=lambda: 1 / 0"), "error", "ZeroDivisionError"),
    "a library in a thread": (START.format("target=int, args='a'"), "error", "ValueError"),
    "an exit with a fault": (START.format("target=sys.exit, args=[1]"), "error", "SystemExit"),
    "an exit with none": (START.format("target=sys.exit"), "passed", ""),
    "a lambda in a pool": (POOL + "pool.map(lambda n: 1 / n, [0])", "error", "ZeroDivisionError"),
    "a library in a pool": (POOL + FALSE, "error", "CalledProcessError"),
    "a library's, caught": (POOL + f"try: {FALSE}.result()\n    except Exception: 0", "passed", ""),
    "no Exception": (POOL + "pool.submit(t.skip, 'no card')", "skipped", "no card"),
    "a callback": (
        "def done(_): probe()\n" + POOL + "it = pool.submit(int)\nit.add_done_callback(done)",
        "failed",
        "it is open",
    ),
    "a finalizer": ("class A:\n    def __del__(self): probe()\nA()", "failed", "it is open"),
    "never awaited": ("task()", "error", "'task' was never awaited"),
    "a child's error": (
        FORK.format("target=mistaken") + "it.join()",
        "error",
        "in a child process: KeyError",
    ),
    "a child left running": (
        FORK.format("target=time.sleep, args=[600], name='dog'"),
        "error",
        "its process dog is still running",
    ),
    "a daemon left running": (FORK.format("target=slow, daemon=True"), "error", "still running"),
    "a daemon that is ended": (FORK.format("target=slow, daemon=True") + "it.kill()", "passed", ""),
    "an unfetched error": (WORKERS + "p.apply_async(mistaken).wait()", "error", "KeyError"),
    "one of a map": (WORKERS + "p.map_async(int, '1a').wait()", "error", "ValueError"),
    "one of imap": (WORKERS + "p.imap(int, '1a'); p.close(); p.join()", "error", "ValueError"),
    "fetched": (WORKERS + "try: p.map(int, 'ab')\n    except ValueError: 0", "passed", ""),
    "all fetched": (WORKERS + "assert [*p.imap_unordered(int, '1')] == [1]", "passed", ""),
    "a job that is dropped": (WORKERS + "p.apply_async(slow)", "error", "pool is still running"),
    "a job that is ended": (WORKERS + "p.apply_async(slow); p.terminate()", "passed", ""),
    "a busy pool": ("global p\n(p := ProcessPoolExecutor(1)).submit(slow)", "error", ""),
    "an error in a pool of processes": (
        "with ProcessPoolExecutor(1) as p:\n    p.submit(int, 'a')",
        "error",
        "ValueError",
    ),
    "a pool's map": (POOL + "pool.map(probe, ['locked', 'open'])", "failed", "it is open"),
    "through a lambda": (POOL + "pool.submit(lambda: [probe() for _ in 'a'])", "failed", "open"),
    "a result that is read": (POOL + "pool.submit(probe).result()", "failed", "it is open"),
    "one of its own": ("def bad(): {}[1]\n" + POOL + "pool.submit(bad)", "error", "KeyError"),
    "multiprocessing": ("with ThreadPool(1) as p:\n    p.apply_async(probe).wait()", "failed", ""),
    "a process": ("with ProcessPoolExecutor(1) as p:\n    p.submit(probe)", "failed", "it is open"),
    "a patient process": ("with ProcessPoolExecutor(1) as p:\n    p.submit(patient)", "passed", ""),
    "a forgotten task": ("asyncio.run(forgets())", "failed", "it is open"),
    "a task that is awaited": ("asyncio.run(catches())", "passed", ""),
    "caught in the thread": (POOL + "pool.submit(patient)", "passed", ""),
    "caught after result()": (
        POOL + "try: pool.submit(probe).result()\n    except AssertionError: pass",
        "passed",
        "",
    ),
    "an idle pool": (
        "global p\n(p := ThreadPoolExecutor()).submit(int).result()",
        "passed",
        "",
    ),
    "left running": (
        "threading.Thread(target=lambda: time.sleep(600), name='dog').start()",
        "error",
        "its thread dog is still running",
    ),
    "a timer": ("threading.Timer(600, functools.partial(probe)).start()", "error", "still running"),
    "the docstring": ("assert probe.__doc__ == 'A docstring.'", "passed", ""),
}


@pytest.mark.parametrize(("body", "outcome", "words"), THREADS.values(), ids=THREADS)
def test_threads_and_tasks(tree, run, body, outcome, words):
    tree(procedure(f"t.shell('true')\n{body}", TOP))
    result = run().result
    assert (result["outcome"], words in result["reason"]) == (outcome, True)


def test_a_thread_that_is_left_running_is_gone_before_the_next_case(tree, run):
    top = "import threading, time\ndef tick():\n    while True:\n        open('ticks', 'w')"
    body = "t.shell('true')\nthreading.Thread(target=tick).start()"
    later = case(shell("rm -f ticks; sleep 0.2; test ! -e ticks"))
    tree(procedure(body, top) | {"z/z.yaml": later, "scenario.toml": ""})
    assert run().outcomes == ["error", "passed"]


FILES = """
import atexit, colorsys, gzip, pathlib, zipfile
class Log:
    shared = open("class", "w")
    def __init__(self):
        self.file, self.me = pathlib.Path("object").open("w"), self
        self.packed, self.archive = gzip.open("packed", "wt"), zipfile.ZipFile("archive", "w")
log, files = Log(), {"a": open("dict", "w")}
colorsys.kept = gzip.open("library", "wt")
atexit.register(lambda: pathlib.Path("exit").write_text("kept"))
"""


@pytest.mark.parametrize("end", ["pass", "assert False"])
def test_files_that_are_left_open_are_written_as_in_plain_python(tree, run, end):
    body = f"""
        local = open("local", "w")
        for file in Log.shared, log.file, log.packed, files["a"], local, colorsys.kept:
            file.write("kept")
        log.archive.writestr("member", "kept")
        t.shell("true")
        {end}
    """
    root = tree(procedure(body, FILES) | {"z/z.yaml": case(shell("grep -q kept object"))})
    tree({"scenario.toml": ""})
    assert run().outcomes[1] == "passed"
    texts = [(root / name).read_bytes() for name in ("class", "object", "dict", "local", "exit")]
    texts += [gzip.decompress((root / name).read_bytes()) for name in ("packed", "library")]
    assert {*texts, zipfile.Path(root / "archive", "member").read_bytes()} == {b"kept"}


def test_every_part_of_a_log_record_is_masked(tree, run, monkeypatch):
    monkeypatch.setenv("THE_TOKEN", "hunter-42")
    body = """
        log, token = logging.Logger("rig"), t.params["TOKEN"]
        log.addHandler(handler := logging.FileHandler("log"))
        handler.setFormatter(logging.Formatter("%(who)s %(message)s"))
        try:
            raise OSError("no such key") from KeyError(token)
        except OSError:
            log.exception("as %r", token, extra={"who": [token]})
        t.shell("true")
    """
    root = tree(procedure(body, "import logging"))
    tree({"projects/p.yaml": "parameters: {TOKEN: {env: THE_TOKEN}}"})
    assert run("--project=p").outcomes == ["passed"]
    text = (root / "log").read_text()
    assert text.startswith("['***'] as '***'\nKeyError: '***'\n")
    assert "OSError: no such key" in text


DEEDS = {
    "subprocess.run(['touch', 'trace'])": "starts a process",
    "os.system('touch trace')": "starts a process",
    "ctypes.CDLL(None).system(b'touch trace')": "calls a library in C",
    "open('trace', 'a').close()": "writes trace",
    "sqlite3.connect('trace').execute('create table a (b)')": "writes trace",
    "os.mkfifo('trace')": "changes a file",
    "os.symlink('x', 'trace')": "changes a file",
    "with contextlib.suppress(Exception): open('trace', 'w')": "writes trace",
    "threading.Thread(target=open, args=('trace', 'w')).start(); time.sleep(0.05)": "writes trace",
    "socket.create_server(('127.0.0.1', 0)).close()": "uses the network",
    "open('/dev/ptmx', 'rb').close()": "opens /dev/ptmx",
    "print(open(__file__).read(), file=open(os.devnull, 'w')); asyncio.run(asyncio.sleep(0))": "",
}


@pytest.mark.parametrize(("deed", "words"), DEEDS.items())
def test_judging_again_repeats_nothing_that_a_procedure_did(tree, run, deed, words):
    top = "import asyncio, contextlib, ctypes, os, socket, sqlite3, subprocess, threading, time"
    root = tree(procedure(f"t.shell('true')\n{deed}", top))
    assert run().outcomes == ["passed"]
    (root / "trace").unlink(missing_ok=True)
    result = run(verb="rejudge").result
    assert result["reason"] == (words and f"needs a bench: the procedure {words}")
    assert "trace" not in [path.name for path in root.iterdir()]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("text.isdigit", "text.isdigit is a method"),
        ("text and Path(text).exists", "Path(text).exists is a method"),
        ("map(str.isdigit, text)", "is an iterator"),
        ("re.finditer('7', text)", "is an iterator"),
    ],
)
def test_an_assert_of_what_is_always_true_is_an_error(tree, run, test, words):
    tree(procedure(f"assert {test}", "import re\nfrom pathlib import Path\ntext = 'ERROR'"))
    result = run().result
    assert result["outcome"] == "error"
    assert words in result["reason"]


def test_an_assert_may_ask_whether_there_is_a_callback(tree, run):
    top = "import sys, types\nrig = types.SimpleNamespace(on_done=[].append)"
    tree(procedure("assert rig.on_done and sys.stdout", top))
    assert run().outcomes == ["passed"]


ASSERTS = {
    "assert volts > limit - 1": "assert volts > limit - 1, where volts = 3.1, limit - 1 = 4",
    "assert 4 < volts < 1 / 0, 'too low'": "too low, where volts = 3.1",
    "assert not volts or next(count) == -1": "next(count) == -1, where next(count) = 0",
    "assert name.startswith('b')": "assert name.startswith('b'), where name = 'lamp'",
    "assert name * 999 == ''": "lam...",
    "assert all(n > 5 for n in [limit])": "for n in [limit])",
    "assert 'x' * 195 + t.params['PIN'] == ''": "xx***'",
}


@pytest.mark.parametrize(("line", "ending"), ASSERTS.items())
def test_a_failed_assert_shows_what_it_compared(tree, run, monkeypatch, line, ending):
    monkeypatch.setenv("THE_PIN", "hunter-42")
    top = "volts, limit, name, count = 3.1, 5, 'lamp', iter(range(9))"
    tree(procedure(line, top) | {"projects/p.yaml": "parameters: {PIN: {env: THE_PIN}}"})
    result = run("--project=p").result
    assert result["outcome"] == "failed"
    assert result["reason"].endswith(ending)


CHILDREN = {
    "a process": ("(it := way.Process(target=probe)).start()\nit.join()", "failed"),
    "a sound one": ("(it := way.Process(target=patient)).start()\nit.join()", "passed"),
    "a pool": ("with way.Pool(1) as pool:\n    pool.apply_async(probe).wait()", "failed"),
}


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize(("body", "outcome"), CHILDREN.values(), ids=CHILDREN)
def test_a_child_s_assert_counts_whatever_its_start_method(tree, run, method, body, outcome):
    way = f"way = multiprocessing.get_context({method!r})"
    tree(procedure(f"t.shell('true')\n{way}\n{body}", TOP))
    result = run().result
    assert (result["outcome"], "it is open" in result["reason"]) == (outcome, outcome == "failed")


@pytest.mark.parametrize("end", ["pass", "assert not image"])
def test_a_module_is_freed_with_its_case_and_a_package_s_before_its_next_setup(tree, run, end):
    top = """
import colorsys, weakref
class Image: pass
image = Image()
vars(colorsys).setdefault("images", weakref.WeakSet()).add(image)
"""
    setup = f"import scenario\n{top}\n@scenario.setup\ndef up(t): pass"
    body = f"t.shell('echo $N >> alive', values={{'N': len(colorsys.images)}})\n{end}"
    root = tree(procedure(body, top) | {"pkg/package.py": setup})
    run("--repeat=3")
    assert (root / "alive").read_text().split() == ["2"] * 3


TERMINATES = """
for _ in range(20):
    (child := multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])).start()
    child.terminate()
    child.join(10)
    assert child.exitcode == -15
"""


@pytest.mark.parametrize("block", ["t.cleanup()", "t.setup()"])
def test_terminate_ends_a_forked_child_however_soon_it_comes(tree, run, block):
    body = f"t.shell('true')\nwith {block}:{textwrap.indent(TERMINATES, '    ')}"
    tree(procedure(body, "import multiprocessing, time"))
    assert run().outcomes == ["passed"]


def test_a_daemon_that_a_procedure_has_forked_does_not_hold_up_the_run_s_end(tree, run):
    daemon = "get_context('fork').Process(target=sleep, args=[600], daemon=True)"
    top = "from multiprocessing import get_context\nfrom time import sleep"
    tree(procedure(f"t.shell('true')\n{daemon}.start()", top))
    assert run().outcomes == ["passed"]
