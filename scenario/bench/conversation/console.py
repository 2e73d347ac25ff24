"""Running a command at a device's prompt."""

import re
import time

from msgspec.structs import replace

from scenario.bench.conversation.arrival import Arrival
from scenario.bench.conversation.echo import Echo, SoughtEcho, visible
from scenario.bench.conversation.endings import begins_line
from scenario.bench.conversation.talk import Conversation
from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Console
from scenario.bench.screen import Screen, characters, readable, size_of
from scenario.bench.waiting import Deadline

_FIRST_NUDGE_MS = 500  # of silence, before a device is asked for its prompt
_SECOND_PROMPT_MS = 1000  # for the answer to that, if the prompt that came may have been its own
_STATUS = re.compile(rb"^[ \t]*(-?[0-9]{1,10})[ \t]*$", re.MULTILINE)


def run_command(talk: Conversation, request: Console, prompt_ms: int) -> RawReply:
    """Type a command at the prompt and read its output, and then its status if there is a way.

    `prompt_ms` is how much of the request's timeout may go on waiting for the prompt.
    """
    if talk.prompt is None:
        raise BenchError(f"port {talk.port.name} has no prompt; give open_serial one")
    reply = _type(talk, talk.prompt, request, request.line, prompt_ms)
    if reply.failure or not talk.settings.exit_code_from:
        return reply
    try:
        answer = _type(talk, talk.prompt, request, talk.settings.exit_code_from, request.timeout_ms)
    except BenchError as error:
        raise BenchError(str(error), reply) from error
    statuses = {*map(int, _STATUS.findall(readable(answer.data)))}
    if answer.failure or len(statuses) != 1:
        lack = f"its reply has {'several lines' if statuses else 'no line'} with only a number"
        return replace(reply, failure=f"exit_code_from gave no status: {answer.failure or lack}")
    if meanwhile := _said_besides(talk.prompt, talk.settings.exit_code_from, answer):
        talk.port.give_back(meanwhile, talk.port.heard_at)
    return replace(reply, exit_code=statuses.pop())


def _said_besides(prompt: re.Pattern[str], question: bytes, answer: RawReply) -> bytes:
    """The lines that came unasked while the status was asked for. A read may wait for them."""

    def is_news(line: bytes) -> bool:
        words = visible(prompt.sub("", characters(readable(line))).encode(errors="replace"))
        return bool(words) and not words.endswith(visible(question))

    output = [line for line in answer.data.splitlines(True) if not _STATUS.search(readable(line))]
    return b"".join(line for line in (*answer.before.splitlines(True), *output) if is_news(line))


def _type(
    talk: Conversation, prompt: re.Pattern[str], request: Console, line: bytes, prompt_ms: int
) -> RawReply:
    port, payload = talk.port, line + request.newline
    port.catch_up()
    if not _prompt_stands(prompt, port.recent):
        talk.settle(request)
    deadline = talk.deadline(request, len(payload))
    heard_at = port.heard_at
    is_at_prompt = _reach_prompt(talk, prompt, request, Deadline(prompt_ms, talk.checkpoint))
    talk.missed_prompt = not is_at_prompt and talk.prompt_lead is None
    if not is_at_prompt:
        failure = f"no prompt within {prompt_ms} ms, so the command was not typed"
        silent = port.heard_at == heard_at
        if not silent:
            failure += "; the device spoke, but not the prompt that open_serial gives"
        reply = RawReply(prompt_ms, failure=failure, before=port.taken(), silent=silent)
        if port.lost:
            raise BenchError(f"port {port.name} was lost: {port.lost}", reply)
        return reply
    if talk.prompt_lead is None:
        talk.prompt_lead = _lead_of(prompt, port.recent)
    talk.owed.clear()
    talk.clear(deadline)
    echo = None
    if request.drops_echo:
        sought = talk.echoes is not False
        echo = SoughtEcho(payload, prompt, bool(talk.echoes)) if sought else Echo(payload)
    arrival = Arrival(request, prompt, echo)
    reply = talk.exchange(arrival, deadline, payload, with_prompt=False)
    if echo and arrival.ended and line.strip():
        talk.echoes = bool(talk.echoes)
    if talk.prompt_lead and arrival.cut and not arrival.cut.sure:
        screen = Screen.of(reply.data)
        last_line = screen.text.rfind(b"\n") + 1
        if (lead := screen.text.rfind(talk.prompt_lead, last_line)) >= 0:
            end = screen.place(lead)
            return replace(reply, data=reply.data[:end], after=reply.data[end:] + reply.after)
    return reply


def _lead_of(prompt: re.Pattern[str], recent: bytes) -> bytes:
    """How a prompt begins of which only the end was given: `root@box` for `root@box:~# `."""
    line = readable(recent).rpartition(b"\n")[2]
    match = prompt.search(text := characters(line))
    lead = line[: size_of(text[: match.start()])] if match else b""
    return re.split(rb"(?<=...)[: ]", lead, maxsplit=1)[0]  # what follows changes with `cd`


def _reach_prompt(
    talk: Conversation, prompt: re.Pattern[str], request: Console, deadline: Deadline
) -> bool:
    """Wait until the device is at its prompt, with no other coming. Asks for one if need be."""
    port = talk.port
    talk.set_aside()
    if stands := _prompt_stands(prompt, port.recent):
        return True
    waiting = Arrival(request, prompt)
    if stands is None and port.recent:
        waiting.add(port.recent, port.heard_at)
    patience_ms = min(_FIRST_NUDGE_MS, request.timeout_ms / 4)
    asked_at, rounds = 0.0, 0
    ask = stands is False  # it has said more since its prompt: a log line, or a whole new boot
    while True:
        size = waiting.size
        asked_at = asked_at or (time.perf_counter() if ask else 0)
        round_ = Deadline(min(patience_ms, deadline.left_ms()), talk.checkpoint)
        # Not an empty line, at which U-Boot repeats its last command.
        talk.converse(waiting, round_, b" " + request.newline if ask else b"")
        if waiting.ended:
            break
        if port.lost or deadline.passed() or (request.settle_ms and port.alarm.rings()):
            return False
        patience_ms *= 2 if ask else 1
        rounds += 1
        ask = waiting.size == size or rounds % 4 == 0
    if asked_at:
        was_prompt = waiting.ended_at - asked_at < request.idle_ms / 1000
        calm_ms = request.idle_ms if was_prompt else _SECOND_PROMPT_MS
        while waiting.ended and not deadline.passed():
            waiting = Arrival(request, prompt)
            talk.converse(waiting, Deadline(min(calm_ms, deadline.left_ms() / 2), talk.checkpoint))
    return True


def _prompt_stands(prompt: re.Pattern[str], recent: bytes) -> bool | None:
    """Whether a prompt that begins a line is the device's last word. None if there is none."""
    text = characters(readable(recent))
    ends = [match.end() for match in prompt.finditer(text) if match[0] and begins_line(match)]
    return not text[ends[-1] :].strip() if ends else None
