import pytest

from tests.support.rig import echo
from tests.support.writing import ask, case, expect, procedure, shell

SECRET = "c0ffee15900d"
DECLARED = {"TOKEN": {"env": "THE_TOKEN"}}
PROJECT = {"projects/p.yaml": "parameters: {TOKEN: {env: THE_TOKEN}}"}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("THE_TOKEN", SECRET)


@pytest.fixture
def leaks(cli, tmp_path):
    """Run, and give each place that then holds six or more of the secret's digits."""

    def after_running(*arguments, status=1):
        done = cli("run", "--junit=out/r.xml", "--html=out/r.html", *arguments)
        assert done.exit_code == status, done.output
        places = {"run": done.output, "dry": cli("run", "--dry-run", *arguments).output}
        places["dry json"] = cli("run", "--dry-run", "--format=json", *arguments).output
        for verb in (["report", "--format=json"], ["rejudge"], ["report", "--format=json"]):
            places[f"{verb} {len(places)}"] = cli(*verb).output
        for path in (*tmp_path.glob("out/*"), *tmp_path.glob(".scenario/results.db*")):
            places[path.name] = path.read_bytes().decode("latin-1")
        parts = [SECRET[at : at + 6] for at in range(len(SECRET) - 5)]
        parts += [part.encode().hex() for part in parts]
        return [n for n, text in places.items() if any(p in text.lower() for p in parts)]

    return after_running


WRONG = expect("text", "equals", "other")
ECHOES = {
    "stdout": shell("echo is $TOKEN", WRONG),
    "stderr": shell("echo $TOKEN >&2", expect("stderr", "equals", "other")),
    "upper case": shell("echo $TOKEN | tr a-z A-Z", WRONG),
    "a hex dump": shell("printf %s $TOKEN | od -An -tx1", WRONG),
    "the environment": shell("env; false"),
    "a trace": shell("set -x; false $TOKEN"),
    "a slice": shell("echo $TOKEN", expect("text[1:9]", "equals", "other")),
    "a slice of hex": shell("echo $TOKEN", expect("hex[2:20]", "equals", "00")),
    "a pattern": shell("echo $TOKEN", expect("text", "equals", "x", pattern="0(.*)d")),
    "a slice of JSON": shell("""echo '{"a": "$TOKEN"}'""", expect("json.a[1:9]", "equals", "x")),
    "the expected value": shell("echo other", expect("text", "one_of", ["$TOKEN"])),
    "a missing key": shell("echo {}", expect("json.$TOKEN", "equals", "x")),
    "serial text": ask("PIN $TOKEN", WRONG, echo="keep"),
    "an echo that is left out": ask("PIN $TOKEN", WRONG, timeout_ms=300),
    "serial bytes": ask("", WRONG) | {"script": "80 $TOKEN 0a", "encoding": "hex", "until": "0a"},
    "half a byte in": ask("", WRONG) | {"script": "8${TOKEN}f0a", "encoding": "hex", "until": "0a"},
    "across the reply's end": ask("$TOKEN", WRONG, length=6, echo="keep"),
    "a timeout": ask("$TOKEN", until="never", timeout_ms=300, echo="keep"),
    "cut by a timeout": shell("printf %.8s $TOKEN; sleep 60", timeout_ms=300),
}


@pytest.mark.parametrize("step", ECHOES.values(), ids=ECHOES)
def test_a_secret_echoed_in_a_failure_is_masked_everywhere(tree, leaks, device, step):
    tree({"a.yaml": case(step, parameters=DECLARED | {"SERIAL_PORT": device(echo).port})})
    assert leaks() == []


def test_the_search_for_leaks_finds_a_value_that_is_no_secret(tree, leaks):
    tree({"a.yaml": case(ECHOES["stdout"], parameters={"TOKEN": SECRET})})
    assert {"run", "dry", "r.xml", "r.html", "results.db"} <= set(leaks())


def test_a_secret_that_lies_across_two_replies_is_masked_in_both(tree, leaks, device):
    halves = {b"one": SECRET[:5], b"two": SECRET[5:]}
    halving = device(lambda device, line: device.send(halves[line].encode()))
    steps = ask("one", length=5), ask("two", WRONG, length=7)
    tree({"a.yaml": case(*steps, parameters=DECLARED | {"SERIAL_PORT": halving.port})})
    assert leaks() == []


@pytest.mark.parametrize(
    "step",
    [
        {"command": "open_serial", "script": "./$TOKEN"},
        shell("true", expect("text", "$TOKEN", "x")),
    ],
)
def test_a_secret_in_an_error_is_masked(tree, leaks, step):
    tree({"a.yaml": case(step, parameters=DECLARED)})
    assert leaks(status=2) == []


@pytest.mark.parametrize(
    "body",
    [
        "assert False, t.params['TOKEN']",
        "print(t.params['TOKEN'], dict(t.params), t.params); assert False",
        "import sys; [sys.stdout.write(c) for c in t.params['TOKEN']]; assert False",
        "import pprint, sys; pprint.pprint(t.params['TOKEN'], sys.stderr); assert False",
        "import logging; log = logging.Logger('x'); log.addHandler(logging.FileHandler('out/log'))"
        "; log.warning('%s', t.params['TOKEN']); log.handlers[0].close(); assert False",
        "t.shell('false ' + t.params['TOKEN'])",
        "t.shell('echo a'); t.expect('reply.text', 'equals', t.params['TOKEN'])",
        "assert False, bytes.fromhex(t.params['TOKEN']).hex(':')",
        "t.open_serial('loop://'); t.serial_write(bytes.fromhex(t.params['TOKEN']), length=6).json",
    ],
)
def test_a_secret_in_python_is_masked(tree, leaks, body):
    tree(procedure(body) | PROJECT)
    assert leaks("--project=p") == []


LAYERS = {
    "--param": ({}, [f"--param=TOKEN={SECRET}"]),
    "a project": ({"projects/p.yaml": f"parameters: {{TOKEN: {SECRET}}}"}, ["--project=p"]),
    "a bench": ({"scenario.toml": f"[bench.b.parameters]\nTOKEN = '{SECRET}'"}, ["--bench=b"]),
}


@pytest.mark.parametrize(("files", "arguments"), LAYERS.values(), ids=LAYERS)
@pytest.mark.parametrize(("reference", "status"), [(".", 1), ("other", 0)])
def test_a_secret_s_name_stays_secret_whichever_layer_gives_its_value(
    tree, leaks, monkeypatch, files, arguments, reference, status
):
    monkeypatch.delenv("THE_TOKEN")
    tree({"a.yaml": case(ECHOES["stdout"], parameters=DECLARED), **files})
    tree({"other.yaml": case(shell("true"), id="other")})
    if reference == "other" and not files:
        arguments = []  # a --param that nothing uses is a wrong call
    assert leaks(reference, *arguments, status=status) == []


def test_one_case_s_secret_is_masked_in_another(tree, leaks):
    tree({"a.yaml": case(shell("true"), parameters=DECLARED), "b.yaml": case(shell("env"), id="b")})
    assert leaks(status=0) == []


def test_a_param_for_a_case_too_broken_to_read_is_not_stored(tree, leaks):
    tree({"a.yaml": "id: a\nparameters: {TOKEN: {env: X}}\nvariants: ["})
    assert leaks(f"--param=TOKEN={SECRET}", status=2) == []


def test_the_real_bytes_are_judged_and_only_what_overlaps_is_masked(tree, run):
    checks = expect("text[3:]", "equals", "$TOKEN"), expect("text[0:2]", "equals", "is")
    tree({"a.yaml": case(shell("echo is $TOKEN", *checks), parameters=DECLARED)})
    step = run().result["steps"][0]
    assert [(e["actual"], e["passed"]) for e in step["expectations"]] == [
        ("***", True),
        ("is", True),
    ]
    assert (step["script"], step["reply"]["stdout"]) == ("echo is ${TOKEN}", "is ************\n")


def test_the_hash_does_not_depend_on_a_secret(tree, run, monkeypatch):
    tree({"a.yaml": case(ECHOES["stdout"], parameters=DECLARED)})
    before = run().result["procedure_hash"]
    monkeypatch.setenv("THE_TOKEN", "echo")
    assert run().result["procedure_hash"] == before


LOOK = "cat /proc/$$$$/cmdline > line; : "


@pytest.mark.parametrize(
    "files",
    [{"a.yaml": case(shell(LOOK + "$TOKEN"))}, procedure(f"t.shell({LOOK!r} + t.params['TOKEN'])")],
    ids=["case", "python"],
)
def test_a_secret_is_on_no_command_line(tree, run, files):
    root = tree(files | PROJECT)
    assert run("--project=p").outcomes == ["passed"]
    line = (root / "line").read_text()
    assert "sh" in line
    assert SECRET not in line


@pytest.mark.parametrize("arguments", [[], ["--project=dev"]])
def test_a_name_that_any_project_holds_secret_is_secret(tree, leaks, monkeypatch, arguments):
    monkeypatch.delenv("THE_TOKEN")
    tree({"a.yaml": case(ECHOES["stdout"]), "projects/dev.yaml": "name: Dev"} | PROJECT)
    assert leaks(f"--param=TOKEN={SECRET}", *arguments) == []


@pytest.mark.parametrize("cut", [1, 3, 7])
def test_a_secret_that_lies_across_two_cases_is_masked_in_both(tree, run, device, cut):
    halves = {b"one": f"bad {SECRET[:cut]}", b"two": f"{SECRET[cut:]}\n"}
    port = device(lambda device, line: device.send(halves[line].encode())).port
    first, second = ask("one", timeout_ms=1000), ask("two", settle_ms=0)
    tree({"a.yaml": case(first), "b.yaml": case(second, id="b")} | PROJECT)
    results = run(f"--param=SERIAL_PORT={port}").results
    heard = "".join(result["steps"][0]["reply"]["text"] for result in results)
    assert heard == f"bad {'*' * len(SECRET)}\n"


def test_a_prompt_that_shares_a_word_with_a_secret_is_kept(tree, run, monkeypatch):
    monkeypatch.setenv("THE_TOKEN", "password123")
    step = shell("echo Enter password: $TOKEN", expect("text", "starts_with", "Enter password"))
    tree({"a.yaml": case(step, parameters=DECLARED)})
    assert run().result["steps"][0]["reply"]["stdout"] == "Enter password: ***********\n"
    assert run(verb="rejudge").outcomes == ["passed"]
