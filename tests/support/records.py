"""Records for the tests of the store and of the reports."""

from msgspec.structs import replace

from scenario.core.position import Position
from scenario.results.record import (
    Attachment,
    Capability,
    Expectation,
    RecordedBytes,
    ReplyRecord,
    Result,
    Run,
    StepRecord,
    Traffic,
)
from scenario.results.rows import ResultRow, StepRow

HOSTILE = '\x1b[31m\x00\x07\x9b\r]]></script><img src=x onerror="alert(1)">[bold]&amp;\udcff\uffff'


def step(ordinal=1, outcome="passed", data=b"\x01\x02\x03\x04\x00\x90\x00", **fields):
    passed = outcome == "passed"
    judged = Expectation(
        0, "reply.hex[8:10]", "equals", "0x00" if passed else "0x17", "00", passed, span=(4, 5)
    )
    return replace(
        StepRecord(
            ordinal,
            outcome,
            step=("Wake the reader.", "Send the frame."),
            command="serial_write",
            script="80 3C",
            options={"timeout_ms": "2000"},
            request=RecordedBytes(b"\x80\x3c"),
            reply=ReplyRecord(RecordedBytes(data), 1.5),
            expectations=(judged,),
            source=Position("keys/open.yaml", 10 + ordinal),
            described=Position("keys/package.md", 12),
        ),
        **fields,
    )


def result(name="open", outcome="passed", target="CCC/apple", **fields):
    capability = Capability(
        f"tc.{name}",
        f"Can {name}",
        f"keys/{name}",
        "The door obeys the key.",
        ("A key is enrolled",),
        "The reader answers in time",
        suites=("smoke", "nightly"),
        source=Position("keys/package.md", 3),
    )
    return replace(
        Result(
            capability,
            target,
            "v.ccc",
            bench="rig1",
            parameters={"FRAME": "80 3C"},
            procedure="1 serial_write 80 3C\n",
            procedure_hash="ab" * 32,
            outcome=outcome,
            reason="" if outcome == "passed" else f"it is {outcome}",
            cause="other",
            started=1_700_000_000.0,
            elapsed_ms=12.5,
            steps=() if outcome == "skipped" else (step(1), step(2, outcome)),
        ),
        **fields,
    )


def run(*results, **fields):
    whole = Run(1_700_000_000.0, 1, 1_700_000_002.0, commit="c0ffee" * 6 + "abcd", results=results)
    return replace(whole, **fields)


def mixed_run():
    outcomes = {"open": "passed", "close": "failed", "share": "error", "revoke": "skipped"}
    return run(*(result(*pair) for pair in outcomes.items()), result("open", target="ICCE/google"))


def eventful_run():
    """A run with all that a record can hold besides commands and their replies."""
    current = Expectation(0, "current", "at_most", "20", "12.5", True, unit="mA")
    steps = (
        step(
            1, captured={"NONCE": "5ca1ab1e"}, attachments=(Attachment("boot.log", b"\xff booted"),)
        ),
        StepRecord(2, "passed", ("Measure.",), expectations=(current,)),
        StepRecord(3, "waived", ("Check the fan.",), reason="this board has no fan"),
    )
    heard = (Traffic("loop://", False, 1500, RecordedBytes(b"\x1b[31mdata abort\r\n")),)
    traced = result(steps=steps, artifacts=("rate is 940 Mbps",))
    setup = result("rig", role="setup", captured={"FIRMWARE": "2024.07"})
    return run(
        replace(traced, capability=replace(traced.capability, requirements=("REQ-17",))),
        result("close", "known", known="BUG-9", steps=(), verdicts=("the link stayed down",)),
        result("share", repetition=1),
        result(
            "share",
            "failed",
            repetition=2,
            steps=(step(1, "failed", attempts=7),),
            transcript=heard,
        ),
        labels={"build": "nightly-412"},
        setups=(setup, result("rig", "error", role="teardown", reason="the relay stuck")),
        faults=("the device rebooted between cases",),
    )


def hostile_run():
    """A failed run with HOSTILE wherever a user or a device can put text."""
    text, raw = HOSTILE, RecordedBytes(HOSTILE.encode(errors="surrogatepass"))
    place = Position(text, 1)
    judged = Expectation(0, text, text, text, text, False, text, text, (1, 9), place)
    reply = ReplyRecord(raw, 1, raw, 1, raw, raw)
    steps = tuple(
        StepRecord(
            1, "failed", (text,), text, command, text, {text: text}, raw, reply, (judged,), text
        )
        for command in ("shell", "serial_write", "get_system_info")
    )
    capability = Capability(*[text] * 4, (text,), *[text] * 4, (text,), (text,), place)
    failed = Result(capability, text, text, {text: text}, text, text, {text: text}, steps=steps)
    return run(failed.ended("failed", text), project=text, commit=text)


def put_step(store, run_id, position, number, step):
    store.journals[run_id].append(StepRow.of(position, number, step))


def put_result(store, run_id, position, result, new=False):
    store.journals[run_id].append(ResultRow.of(position, result, new))


def record(store, whole):
    """Store a run as the runner does, and give its number."""
    plan = tuple(Result(r.capability, r.target, r.variant, r.combination) for r in whole.results)
    run_id = store.begin(replace(whole, results=plan, finished=None))
    for position, finished in enumerate(whole.results):
        for number, done in enumerate(finished.steps):
            put_step(store, run_id, position, number, done)
        put_result(store, run_id, position, finished)
    store.end(run_id, whole.interrupted)
    return run_id
