"""Where a reply begins and ends, however the device's bytes are cut and delayed."""

import random
import time
import tracemalloc
from contextlib import suppress

import pytest
from msgspec.structs import replace

from scenario.bench.console.decoder import shown
from scenario.bench.console.forbidden import listen_again
from scenario.bench.console.stream import Stream
from scenario.bench.console.text import bytes_outside
from scenario.bench.driver import MAX_REPLY_BYTES, BenchError
from scenario.bench.ports.wire import HungUp
from scenario.bench.requests import (
    CloseSerial,
    Console,
    GetSystemInfo,
    LengthField,
    OpenSerial,
    SerialRead,
    SerialWrite,
)
from tests.support.rig import eventually
from tests.support.scripted import ScriptedWire, in_pieces, plugged

TEXT = {"text": True, "drops_echo": True}
LINE = {"until": b"\n", **TEXT}
LONG = b"setenv bootargs console=ttyAMA0 root=/dev/vda"
SCROLLED = b"setenv boo\r<setenv boota\r\r<" + LONG[20:]  # its first window ends as the line does
MODBUS = LengthField(at=2, plus=5)


def say(payload, **keys):
    return SerialWrite(payload, **TEXT | keys)


def heard(driver, words):
    stream = driver.port().stream
    eventually(lambda: stream.find(words, stream.end - 999) >= 0)


@pytest.mark.parametrize(
    ("request_", "stream", "answer"),
    [
        (say(b"go\n", until=b"> "), b"go\r\ndone\r\n> x", b"done\r\n> "),
        (say(b"a > b\r", until=b"> "), b"a > b\r\n> ", b"> "),
        (say(b"go\r", until=b"\r\n> "), b"go\r\n> ", b"> "),
        (say(b"go\n", until=b"\n"), b"go\r\ngo\r\n", b"go\r\n"),
        (say(b"go\n", until=b"\n"), b"\r\n\x1b[1mgo\x1b[0m\r\nOK\r\n", b"OK\r\n"),
        (say(b"ON\n", until=b"\n"), b"ONLINE\r\n", b"ONLINE\r\n"),
        (say(b"ON?\n", until=b"\n"), b"ON\r\n", b"ON\r\n"),
        (say(b"go\n", until=b"."), b"OK\r\ngo\r\n.", b"OK\r\ngo\r\n."),
        (say(b"AT\r", until=b"OK\r\n"), b"AT\r\r\nO\x1b[0mK\r\n", b"O\x1b[0mK\r\n"),
        (say(LONG + b"\r", until=b"."), LONG[:20] + b" \r" + LONG[20:] + b"\r\nOK.", b"OK."),
        (say(LONG + b"\r", until=b"."), SCROLLED + b"\r\nOK.", b"OK."),
        (say(b"?", until=b"\r\n"), b"10%\r20%\rdone\r\nx", b"10%\r20%\rdone\r\n"),
        (say(b"?", until=b"\n"), b"one\rtwo", b"one\r"),
        (say(b"?", until=b"\n\r"), b"one\n\rtwo", b"one\n\r"),
        (say(b"?", until=b"a\nb"), b"a\r\nbc", b"a\r\nb"),
        (say(b"?", until=b"m"), b"\x1b[1mam.", b"\x1b[1mam"),
        (say(b"?", until=b"\x1b[0m"), b"a\x1b[0mb", b"a\x1b[0m"),
        (say(b"?", until_pattern=r"t=\d+"), b"t=\x1b[1m-t=425 C", b"t=\x1b[1m-t=425"),
        (say(b"?", until_pattern=r"^OK$"), b"OKAY\r\nOK\r\n", b"OKAY\r\nOK"),
        (say(b"?", until_pattern=r"°\w+"), "5 °Cél.".encode(), "5 °Cél".encode()),
        (say(b"go\r", length=2), b"go\r\nOK!", b"OK"),
        (SerialWrite(b"\1\3", length=MODBUS), b"\1\3\2abccX", b"\1\3\2abcc"),
        (SerialWrite(b"\1", length=LengthField(0, 2, "little")), b"\3\0ab", b"\3\0a"),
        (SerialWrite(b"\1\2", length=2, drops_echo=True), b"\1\2\1\2\3", b"\1\2"),
        (SerialWrite(b"\1\2", length=2, drops_echo=True), b"\1\3\4", b"\1\3"),
        (SerialWrite(b"\1", until=b"ab", length=9), b"aaabab", b"aaab"),
    ],
    ids=lambda value: value if isinstance(value, bytes) else "",
)
def test_the_answer_is_the_same_in_any_pieces(request_, stream, answer):
    rng = random.Random(stream)
    for _ in range(8):
        with plugged(ScriptedWire(in_pieces(rng, stream, pause=0.002))) as driver:
            reply = driver.execute(replace(request_, idle_ms=20_000))
        assert (reply.data, reply.failure) == (answer, "")
        assert stream.startswith(reply.before + reply.data + reply.after)


@pytest.mark.parametrize(
    ("request_", "stream", "answer"),
    [
        (say(b"a\nb\n", until=b"."), b"a\r\nb\r\nc.", b"c."),
        (
            say(b"a && say OK\r", until=b"OK"),
            b"boot\r\na && say OK\r\nno\r\nOK",
            b"boot\r\nno\r\nOK",
        ),
        (say(b"say OK && a\r", until=b"OK"), b"boot\rsay OK && a\rOK", b"boot\rOK"),
        (say(b"say OK\r", until=b"OK"), b"root# say OK\r\r\nno\r\nOK", b"no\r\nOK"),
        (say(b"say OK\r", until=b"OK"), b"\xffsay OK\r\nno\r\nOK", b"\xffno\r\nOK"),
        (say(b"say OK\r", until=b"OK"), b"say OK\r\n$ say OK\r\nno\r\nOK", b"no\r\nOK"),
        (say(b"say OK\r", until=b"."), b"say OK\r\nx\r\nsay OK\r\n.", b"x\r\nsay OK\r\n."),
        (say(b"say OK\r", until=b"."), b"x\nsay OK\nsay OK\n.", b"x\nsay OK\n."),
        (say(b"a\rsay OK\r", until=b"OK"), b"a\r\n1\r\n$ say OK\r\nOK", b"1\r\nOK"),
        (say(b"a\rsay OK\r", until=b"$ "), b"a\r\n1\r\n$ say OK\r\nOK\r\n$ ", b"1\r\n$ "),
    ],
    ids=lambda value: value if isinstance(value, bytes) else "",
)
def test_an_echo_behind_other_text_is_left_out_or_doubtful_in_any_pieces(request_, stream, answer):
    rng = random.Random(stream)
    for _ in range(12):
        with plugged(ScriptedWire(in_pieces(rng, stream, pause=0.002))) as driver:
            reply = driver.execute(replace(request_, idle_ms=20_000))
        assert (bytes_outside(reply.data, 0, reply.doubtful), reply.failure) == (answer, "")


def test_words_that_begin_like_an_echo_count_once_silence_shows_that_they_are_none():
    with plugged(ScriptedWire(b"x\nsay OK then\n")) as driver:
        assert driver.execute(say(b"say OK now\r", until=b"OK")).data == b"x\nsay OK"


@pytest.mark.parametrize("seed", range(8))
def test_no_pause_in_or_after_an_echo_ends_a_reply(seed):
    echo = in_pieces(random.Random(seed), b"fl\x1b[0mash\r\n", pause=0.03)
    with plugged(ScriptedWire([*echo, 0.03, b"Unknown"])) as driver:
        assert driver.execute(say(b"flash\n", idle_ms=5)).data == b"Unknown"


@pytest.mark.parametrize(
    ("stream", "answer"),
    [
        (b"[log]\r\ntest && say OK\r\nno\r\n> ", b"no\r\n> "),
        (b"\r\n> test && say OK\r\nno\r\n> ", b"no\r\n> "),
        (b"\r\nunechoed\r\n> ", b"\r\nunechoed\r\n> "),
    ],
)
def test_once_a_device_has_echoed_its_answer_follows_its_echo(stream, answer):
    with plugged(ScriptedWire(b"a\r\n> ", stream)) as driver:
        driver.execute(say(b"a\r", until=b"> "))
        assert driver.execute(say(b"test && say OK\r", until=b"> ")).data == answer


@pytest.mark.parametrize("stream", [b"ON", b"ON\r\n"])
def test_only_an_echo_names_the_way_out(stream):
    with plugged(ScriptedWire(stream)) as driver:
        reply = driver.execute(say(b"ON", timeout_ms=100))
    assert reply.failure.endswith("set echo: keep")
    assert not reply.silent


def test_an_answer_that_is_the_start_of_the_request_counts_in_the_end():
    with plugged(ScriptedWire(b"ON")) as driver:
        reply = driver.execute(say(b"ON?", timeout_ms=100, idle_ms=5))
    assert (reply.data, reply.failure) == (b"ON", "")


@pytest.mark.parametrize(
    ("writes", "answers"),
    [
        ([say(b"say OK", wants_reply=False), say(b"\r", wants_reply=False)], [b"", b"say OK\r\n"]),
        ([say(b"say OK\r", until=b"busy\n")], [b"busy\nsay OK\r\n"]),
        ([say(line, wants_reply=False) for line in (b"say OK\r", b"a\r")], [b"", b"$ say OK\n"]),
    ],
)
def test_an_echo_that_comes_steps_later_is_no_answer(writes, answers):
    with plugged(ScriptedWire(*answers)) as driver:
        for write in writes:
            driver.execute(write)
        with suppress(BenchError):  # which says that it cannot tell
            assert driver.execute(SerialRead(until=b"OK", timeout_ms=50, **TEXT)).failure


def test_a_device_with_no_echo_may_answer_a_query_with_the_command_before_it():
    with plugged(ScriptedWire(b"PSU\n", b"", b"VOLT 5\n")) as driver:
        driver.execute(say(b"*IDN?\n", until=b"\n"))
        driver.execute(say(b"VOLT 5\n", wants_reply=False))
        assert driver.execute(say(b"VOLT?\n", until=b"\n")).data == b"VOLT 5\n"


def test_a_read_leaves_out_the_echo_of_a_write_that_wanted_no_reply():
    with plugged(ScriptedWire(b"go\r\nOK\r\n")) as driver:
        driver.execute(say(b"go\r", wants_reply=False))
        assert driver.execute(SerialRead(**LINE)).data == b"OK\r\n"


@pytest.mark.parametrize("end", [b"\r\n", b"\n\r"])
def test_the_late_half_of_a_line_end_ends_no_second_reply(end):
    with plugged(ScriptedWire(b"one" + end[:1], end[1:] + b"two" + end)) as driver:
        replies = [driver.execute(say(b"?", until=b"\n", idle_ms=5)) for _ in range(2)]
    assert [shown(reply.data) for reply in replies] == [b"one\n", b"two\n"]


def test_silence_ends_a_shorter_frame_only_if_asked_to():
    with plugged(ScriptedWire(b"\1\x83\2cc", b"\1\x83\2cc")) as driver:
        short = driver.execute(SerialWrite(b"?", length=MODBUS, idle_ms=5, idle_ends=True))
        late = driver.execute(SerialWrite(b"?", length=MODBUS, idle_ms=5, timeout_ms=50))
    assert (short.data, short.failure) == (b"\1\x83\2cc", "")
    assert late.failure.endswith("5 of 7 bytes arrived")


@pytest.mark.parametrize(("stream", "answer"), [(b"", b""), (b"go\r\n", b""), (b"!", b"!")])
def test_listening_takes_all_or_nothing(stream, answer):
    with plugged(ScriptedWire(stream)) as driver:
        start, reply = time.monotonic(), driver.execute(say(b"go\r", listen_ms=60, timeout_ms=5))
    assert (reply.data, reply.failure) == (answer, "")
    assert time.monotonic() - start >= 0.06


def test_pacing_writes_one_byte_at_a_time():
    with plugged(wire := ScriptedWire()) as driver:
        reply = driver.execute(SerialWrite(b"abc", wants_reply=False, pace_ms=20))
    assert (wire.written, reply.failure) == ([b"a", b"b", b"c"], "")
    assert reply.elapsed_ms >= 60


def test_a_read_takes_only_what_came_since_the_step_before():
    with plugged(wire := ScriptedWire(first=b"old\n")) as driver:
        heard(driver, b"old")
        driver.execute(GetSystemInfo())
        wire.say([0.02, b"one\ntwo\n"])
        replies = [driver.execute(SerialRead(**LINE)) for _ in range(2)]
    assert [(r.before, r.data) for r in replies] == [(b"old\n", b"one\n"), (b"", b"two\n")]
    assert replies[0].elapsed_ms == replies[1].elapsed_ms >= 20


def test_a_reply_from_before_the_step_has_no_elapsed_time():
    with plugged(ScriptedWire(first=b"old\n")) as driver:
        heard(driver, b"old")
        driver.execute(GetSystemInfo())
        reply = driver.execute(say(b"", until=b"\n"))
    assert (reply.data, reply.elapsed_ms) == (b"old\n", None)


@pytest.mark.parametrize("between", ["nothing", "the end of a case", "a cleanup"])
def test_a_late_reply_is_recorded_and_answers_nothing(between):
    answers = [[0.3, b"late\n"], *([b""] if between == "a cleanup" else []), b"own\n"]
    with plugged(ScriptedWire(*answers)) as driver:
        assert driver.execute(say(b"slow\n", timeout_ms=1, **LINE)).silent
        if between == "a cleanup":
            driver.execute(say(b"off\n", wants_reply=False, settle_ms=0))
        elif between != "nothing":
            driver.end_case()
            driver.execute(OpenSerial("scripted"))
        reply = driver.execute(say(b"next\n", **LINE))
    assert reply.data == b"own\n"
    assert b"late\n" in b"".join(passage.data for passage in reply.traffic)


def test_a_late_reply_is_out_before_the_bench_is_let_go():
    with plugged(wire := ScriptedWire([0.5, b"late\n"])) as driver:
        assert driver.execute(SerialWrite(b"a\n", timeout_ms=50, **LINE)).failure
    assert wire.transfer(b"", 0) == (0, b"late\n")


def test_a_retry_that_takes_the_late_reply_leaves_its_own_to_nobody():
    with plugged(ScriptedWire([0.2, b"1\n"], [0.05, b"2\n"], b"own\n")) as driver:
        driver.execute(say(b"poll\n", timeout_ms=1, **LINE))
        assert driver.execute(say(b"poll\n", settle_ms=0, **LINE)).data == b"1\n"
        assert driver.execute(say(b"next\n", **LINE)).data == b"own\n"


def test_a_control_character_waits_for_no_reply_and_cancels_it():
    with plugged(ScriptedWire(b"", b"^C\n", b"own\n")) as driver:
        patient = {"settle_ms": 10**9, **LINE}
        driver.execute(say(b"hang\n", timeout_ms=1, **patient))
        assert driver.execute(say(b"\x03", **patient)).data == b"^C\n"
        assert driver.execute(say(b"next\n", **patient)).data == b"own\n"


def test_a_last_reply_before_hanging_up_is_whole_but_one_before_vanishing_is_not():
    with plugged(ScriptedWire([b"bye", HungUp("closed")])) as driver:
        assert driver.execute(say(b"go", idle_ms=10**6)).data == b"bye"
    with plugged(ScriptedWire([b"by", OSError("gone")])) as driver:
        with pytest.raises(BenchError, match="was lost: gone") as lost:
            driver.execute(say(b"go", idle_ms=10**6))
        assert lost.value.arrived.data == b"by"


@pytest.mark.parametrize("end", [HungUp("bye"), OSError("unplugged")])
def test_a_port_may_be_expected_to_go(end):
    with plugged(
        ScriptedWire(b"=> ", [b"reboot\r\nbye\r\n=> ", 0.05, end]), prompt_pattern="=> "
    ) as driver:
        stays = driver.execute(say(b"sync\r", until_gone=True, timeout_ms=50))
        assert stays.failure == "the port did not go away within 50 ms"
        goes = driver.execute(say(b"reboot\r", until_gone=True, idle_ms=1))
        assert (goes.data, goes.failure) == (b"bye\r\n=> ", "")
        assert goes.elapsed_ms >= 50
        with pytest.raises(BenchError, match="was lost"):
            driver.execute(say(b"again\r"))


def test_only_an_explicit_opening_brings_back_a_port_that_vanished():
    with plugged(ScriptedWire(b"up\n", first=OSError("gone"))) as driver:
        for request in (say(b"go"), SerialRead(listen_ms=50)):
            with pytest.raises(BenchError, match="was lost"):
                driver.execute(request)
        driver.execute(CloseSerial())
        with pytest.raises(BenchError, match="only open_serial opens it again"):
            driver.execute(OpenSerial("scripted", implicit=True))
        driver.execute(OpenSerial("scripted"))
        assert driver.execute(say(b"go", **LINE)).data == b"up\n"


@pytest.mark.parametrize("size", [7, 1000, 10**6])
@pytest.mark.parametrize("lines", [3449, 3450, 4000])
def test_an_echo_is_found_however_late_it_comes(size, lines):
    stream = b"a line of the log\r\n" * lines + b"READY\r\n."
    pieces = [stream[at : at + size] for at in range(60_000, len(stream), size)]
    with plugged(ScriptedWire([stream[:60_000], *pieces])) as driver:
        reply = driver.execute(say(b"READY\r", until=b"."))
    assert [reply.data[start:stop] for start, stop in reply.doubtful] == [b"READY\r\n"]


def test_a_flood_costs_bounded_memory_and_its_end_is_still_found():
    flood = [b"x" * 2**16] * 800 + [b"login: "]
    with plugged(wire := ScriptedWire()) as driver:
        tracemalloc.start()
        try:
            wire.say(flood)
            heard(driver, b"login")
            reply = driver.execute(SerialRead(until=b"login: ", **TEXT))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert (reply.failure, reply.truncated) == ("", True)
    assert sum(len(each.data) + each.skipped for each in reply.traffic) == sum(map(len, flood))
    assert sum(len(each.data) for each in reply.traffic) < MAX_REPLY_BYTES
    assert reply.traffic[-1].data.endswith(b"login: ")
    assert peak < 6 * MAX_REPLY_BYTES


@pytest.mark.parametrize("unit", [b"a log, go on\r\n", b"\x1b[1mgo\x1b[0m on\r\n", b"\rgoing 4%"])
@pytest.mark.parametrize("echo", [b"", b"go\r\n"])
@pytest.mark.parametrize("settings", [{}, {"fail_on": ("panic",), "idle_ms": 1}])
def test_each_byte_of_a_long_reply_is_read_only_a_few_times(monkeypatch, unit, echo, settings):
    piece, sizes, raw = unit * 200, [], Stream.raw

    def counted(stream, start, stop):
        sizes.append(len(data := raw(stream, start, stop)))
        return data

    monkeypatch.setattr(Stream, "raw", counted)
    with plugged(ScriptedWire([echo, *[piece] * 150, b"\r\nDONE"]), **settings) as driver:
        reply = driver.execute(say(b"go\r", until=b"DONE"))
    assert (reply.failure, reply.data.count(b"go")) == ("", 200 * 150)
    assert sum(sizes) < 12 * len(reply.data)


@pytest.mark.parametrize("echo", ["le~~1 ON ✓", "led 1 ON ?", "led 1 ON", "l~d ~ ON ~"])
def test_no_word_of_a_mangled_echo_is_surely_the_device_s(echo):
    wire = ScriptedWire(b"a\r\n1\r\n", f"{echo}\r\nunknown\r\n".encode())
    with plugged(wire) as driver:
        driver.execute(say(b"a\r", until=b"1\n"))
        reply = driver.execute(say("led 1 ON ✓\r".encode(), until=b"unknown"))
    sure = bytes_outside(reply.data, 0, reply.doubtful)
    assert (b"ON" in sure, b"unknown" in sure) == (False, True)


def test_only_silence_may_run_past_the_timeout():
    with plugged(ScriptedWire([b"abcde", 0.3, b"fgh"])) as driver:
        request = SerialWrite(b"?", length=8, idle_ends=True, idle_ms=5000, timeout_ms=50)
        assert driver.execute(request).failure.endswith("50 ms: it was still arriving")


def test_a_port_that_had_gone_before_the_step_before_meets_no_until_gone():
    with plugged(ScriptedWire(first=OSError("it crashed"))) as driver:
        driver.execute(GetSystemInfo())
        with pytest.raises(BenchError, match="earlier than the step before this one: it crashed"):
            driver.execute(SerialRead(until_gone=True))


class TestConsole:
    def run(self, wire, *lines, **keys):
        settings = {"prompt_pattern": "=> ", **keys.pop("settings", {})}
        with plugged(wire, **settings) as driver:
            return [driver.execute(Console(line, **TEXT | keys)) for line in lines]

    def test_a_prompt_that_readline_draws_as_it_scrolls_ends_no_reply(self):
        # As bash does on a dumb terminal. The window behind `<` happens to end as the line does.
        windows = [LONG[:14], b"<" + LONG[4:19] + b"a", b"=> " + LONG[10:30], b"=> " + LONG[20:]]
        wire = ScriptedWire(b"a\r\n=> ", b"\r".join(windows) + b"\r\nERROR\r\n=> ", first=b"=> ")
        assert self.run(wire, b"a", LONG)[1].data == b"ERROR\r\n"

    @pytest.mark.parametrize(
        ("stream", "output"),
        [
            (b"sum\r\n5\r\n=> ", b"5\r\n"),
            (b"sum\r\n=> ", b""),
            (b"sum\r\ncrc ==> 12\r\n\x1b[32m=\x1b[0m> [log]\r\n", b"crc ==> 12\r\n"),
            (b" \r\n=> sum\r\n5\r\n=> ", b"5\r\n"),
            (b"late output\r\n=> \r\n=> sum\r\n5\r\n=> ", b"5\r\n"),
            (b"[log]\r\nsum\r\nsum\r\n=> ", b"sum\r\n"),
            (b"su[log]\r\nm\r\n5\r\n=> ", b"5\r\n"),
            (b"sum[log]\r\n\r\n5\r\n=> ", b"5\r\n"),
        ],
    )
    def test_the_reply_is_the_output_alone_in_any_pieces(self, stream, output):
        rng = random.Random(stream)
        for _ in range(8):
            wire = ScriptedWire(b"a\r\n=> ", in_pieces(rng, stream, 0.002), first=b"banner\n=> ")
            reply = self.run(wire, b"a", b"sum", idle_ms=20_000)[-1]
            assert (reply.data, reply.failure) == (output, "")

    def test_a_prompt_in_mid_line_ends_a_reply_only_before_silence(self):
        wire = ScriptedWire(b"printf\r\na=> b=> ", first=b"=> ")
        assert self.run(wire, b"printf", idle_ms=5)[0].data == b"a=> b"

    def test_the_rest_of_a_prompt_that_was_given_by_its_end_is_no_output(self):
        wire = ScriptedWire(b"a\r\nout\r\nbox:~=> ", b"b\r\nno endbox:/a=> ", first=b"box:~=> ")
        replies = self.run(wire, b"a", b"b", idle_ms=5)
        assert [reply.data for reply in replies] == [b"out\r\n", b"no end"]

    def test_a_silent_device_is_asked_for_its_prompt_with_a_space(self):
        wire = ScriptedWire(b" \r\n=> ", b"sum\r\n5\r\n=> ")
        assert self.run(wire, b"sum", timeout_ms=2000)[0].data == b"5\r\n"
        assert wire.written == [b" \r", b"sum\r"]

    def test_a_device_with_no_echo_and_a_prompt_that_crosses_the_question(self):
        wire = ScriptedWire([0.15, b"boot\n=> ", 0.15, b"=> "], b"5\n=> ", b"6\n=> ")
        assert [reply.data for reply in self.run(wire, b"a", b"b")] == [b"5\n", b"6\n"]

    def test_a_boot_that_swallowed_the_command_is_no_answer(self):
        wire = ScriptedWire(b"a\r\n=> ", b"U-Boot\r\n=> ", first=b"=> ")
        failure = self.run(wire, b"a", b"b", timeout_ms=800)[-1].failure
        assert "did not repeat the command" in failure

    def test_with_no_prompt_nothing_is_typed(self):
        (reply,) = self.run(wire := ScriptedWire(), b"erase", timeout_ms=100)
        assert (reply.failure[:9], reply.silent) == ("no prompt", True)
        assert set(wire.written) == {b" \r"}
        assert "spoke" not in reply.failure

    def test_another_prompt_is_told_apart_from_silence(self):
        (reply,) = self.run(ScriptedWire(b"\r\n# ", b"\r\n# "), b"erase", timeout_ms=800)
        assert "the device spoke, but not the prompt" in reply.failure

    @pytest.mark.parametrize(
        ("said", "status"), [(b"[log]\r\n3\r\n", 3), (b"what?\r\n", None), (b"0\r\n1\r\n", None)]
    )
    def test_the_status_is_asked_for(self, said, status):
        wire = ScriptedWire(b"a\r\nout\r\n=> ", b"rc\r\n" + said + b"=> ", first=b"=> ")
        (reply,) = self.run(wire, b"a", settings={"exit_code_from": b"rc"})
        assert (reply.data, reply.exit_code) == (b"out\r\n", status)
        assert bool(reply.failure) == (status is None)

    @pytest.mark.parametrize(
        ("answers", "unread"),
        [
            ([b"a\r\n=> done\r\n=> ", b"rc\r\n0\r\n=> "], b"done\r\n"),
            ([b"a\r\n=> ", b"rc\r\ndone\r\n0\r\n=> "], b"done\r\n"),
            ([b"a\r\n=> ", b"rc\r\n0\r\n=> "], b""),
        ],
    )
    def test_asking_for_the_status_hides_nothing_from_a_read(self, answers, unread):
        wire = ScriptedWire(*answers, first=b"=> ")
        with plugged(wire, prompt_pattern="=> ", exit_code_from=b"rc") as driver:
            assert driver.execute(Console(b"a", **TEXT)).exit_code == 0
            assert driver.execute(SerialRead(listen_ms=5, **TEXT)).data == unread


class TestFailOn:
    @pytest.mark.parametrize(
        ("typed", "stream", "rings"),
        [
            (b"go", b"go\r\nKernel \x1b[1mpanic\r\n", True),
            (b"go", b"go\r\nKernel panic", True),
            (b"go", b"x\n" * 50_000 + b"Kernel panic\n" + b"x\n" * 50_000, True),
            (b"grep 'Kernel panic'", b"grep 'Kernel panic'\r\n", False),
            (b"grep 'Kernel panic'", b"[log]\r\ngrep 'Kernel panic'\r\n0\r\n", False),
            (b"grep 'Kernel panic'", b"[log]\r\ngrep 'Kernel panic'\r\nKernel panic\r\n", True),
            (b"Kernel panic", b"Kernel panic\r\nKernel panic\r\n", True),
            (b"go", b"ERRORS: 0\r\nno ERROR\r\n", False),
            (b"go", b"OK\r\nERROR\r\n", True),
        ],
        ids=range(9),
    )
    def test_a_match_in_any_pieces(self, typed, stream, rings):
        rng = random.Random(stream)
        for _ in range(1 if len(stream) > 100 else 6):
            rest = [stream[at : at + 999] for at in range(99, len(stream), 999)]
            wire = ScriptedWire([*in_pieces(rng, stream[:99]), *rest])
            with plugged(wire, fail_on=("Kernel panic", "^ERROR$")) as driver:
                alarm = driver.execute(say(typed + b"\r", wants_reply=False)).alarm
                eventually(wire.has_said_all)
                assert bool(alarm or driver.end_case().alarm) == rings

    @pytest.mark.parametrize("lines_before", [0, 20_000, 25_000])
    def test_a_match_may_span_a_register_dump(self, lines_before):
        stream = b"all is well\r\n" * lines_before + b"Oops\r\n" + b"r0: 0000\r\n" * 3000
        wire = ScriptedWire(
            [*(stream[at : at + 999] for at in range(0, len(stream), 999)), b"end\n"]
        )
        with plugged(wire, fail_on=("(?s)Oops.*end",)) as driver:
            assert driver.execute(say(b"go\r", until=b"end")).alarm or driver.end_case().alarm

    @pytest.mark.parametrize(
        ("pattern", "unit", "count", "said"),
        [
            ("(?s)Oops.*end", b"r0: 0000\r\n", 60_000, "alarm"),
            ("Oops.*end", b"r0: 0000 ", 20_000, "alarm"),
            ("Oops.*end", b"r0: 0000\r\n", 450_000, ""),
            ("(?s)Oops.{0,5000}end", b"r0: 0000\r\n", 450_000, ""),
            ("(?s)Oops.*end", b"r0: 0000\r\n", 450_000, "may have begun over 2 MiB ago"),
        ],
    )
    def test_a_long_match_is_found_or_refused(self, pattern, unit, count, said):
        pieces = [b"all is well\r\n" * 3000, b"Oops ", *[unit * 100] * (count // 100), b"end\n"]
        news = listen_again([(False, False, piece) for piece in pieces], [pattern])
        assert (bool(news.alarms), bool(news.unwatched)) == (said == "alarm", "MiB" in said)
        assert all(said in reason for reason in news.unwatched)

    def test_a_pause_in_a_word_makes_no_match_of_its_start(self):
        with plugged(ScriptedWire([b"ERROR", 0.4, b"S: 0\n"]), fail_on=(r"ERROR\b",)) as driver:
            assert not driver.execute(say(b"go\r", until=b"\n")).alarm

    def test_a_match_ends_the_wait(self):
        with plugged(ScriptedWire(b"data abort\r\n"), fail_on=("data abort",)) as driver:
            reply = driver.execute(say(b"go\r", until=b"never", timeout_ms=10**9))
        assert reply.alarm == "the device said what fail_on names: data abort"

    def test_a_match_between_cases_is_told_apart_and_answers_nothing(self):
        with plugged(wire := ScriptedWire(), fail_on=("panic",)) as driver:
            driver.keep()
            driver.end_case()  # of the setup
            assert not driver.end_case().alarm
            wire.say(b"panic\n")
            heard(driver, b"panic")
            between = driver.begin_case()
            assert (bool(between.alarm), between.traffic[0].data) == (True, b"panic\n")
            reply = driver.execute(say(b"", listen_ms=5))
            assert (reply.data, reply.alarm) == (b"", "")
            wire.say(b"panic again\n")
            heard(driver, b"again")
            assert driver.end_case().alarm
