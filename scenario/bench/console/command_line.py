"""Running a command at a device's prompt. Enter is never pressed on a guess."""

import re
import time

from msgspec.structs import replace

from scenario.bench.console.conversation import Conversation
from scenario.bench.console.decoder import shown
from scenario.bench.console.echo import Echo
from scenario.bench.console.endings import Cut, spans_of_prompts
from scenario.bench.console.open_port import NOTHING
from scenario.bench.console.reply import PATIENCE, PendingReply
from scenario.bench.console.text import ESC, characters, without_blanks
from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Console, Exchange
from scenario.bench.waiting import Deadline

_POLL_SECONDS = 0.01
_LAST_BYTES = 4096  # in which the line is looked for that the device has left unfinished
_STATUS = re.compile(rb"^[ \t]*(-?[0-9]{1,10})[ \t]*(?:\n|\Z)", re.MULTILINE)
_END_OF_AN_ESCAPE = re.compile(rb"\[?[0-?]*[@-~]|=")


class CommandLine:
    """The prompt of one open port. Call its methods only inside `with talk.port:`."""

    def __init__(self, talk: Conversation) -> None:
        if talk.prompt is None:
            raise BenchError(f"port {talk.port.name} has no prompt; give open_serial one")
        self._talk, self._stream, self._prompt = talk, talk.stream, talk.prompt
        self._prompt_prefix: bytes | None = None  # how the line of its first prompt began
        self.has_missed_prompt = False  # the latest command waited in vain for its first prompt

    def run(self, request: Console, prompt_ms: int) -> RawReply:
        """Type a command at the prompt and read its output, and then its status if there is a way.

        `prompt_ms` is how much of the request's timeout may go on waiting for the prompt.
        """
        talk = self._talk
        talk.port.catch_up()
        if talk.owed and not self._is_at_prompt(request, self._search_since_write(request), 0):
            talk.settle(request)
        deadline = talk.deadline(request, len(request.line + request.newline))
        refusal = self._wait_for_prompt(request, prompt_ms)
        self.has_missed_prompt = refusal is not None and self._prompt_prefix is None
        if refusal:
            return refusal
        talk.owed.clear()
        talk.skip_unread()
        reply = self._type(request, request.line, deadline)
        if reply.failure or not talk.settings.exit_code_from:
            return reply
        try:
            return self._with_status(request, reply)
        except BenchError as error:
            raise BenchError(str(error), reply) from error

    def _type(self, request: Console, line: bytes, deadline: Deadline) -> RawReply:
        talk, payload = self._talk, line + request.newline
        pending = talk.expect_reply(request, payload)
        pending.needs_echo = bool(talk.echoes.device_echoes and line.strip())
        failure = talk.receive(pending, deadline, payload)
        if not (pending.has_ended and pending.cut):
            return talk.reply_of(pending, failure)
        return talk.reply_of(pending, failure, self._output_end(pending.start, pending.cut))

    def _output_end(self, start: int, cut: Cut) -> int:
        """Give the place where a prompt begins, with its colours and any part not given."""
        stream, prompt = self._stream, cut.end if cut.prompt is None else cut.prompt
        line_start = max(start, stream.line_start(prompt))
        line_start += stream.raw(line_start, prompt).rfind(b"\r") + 1
        line = stream.text(line_start, prompt)
        if (
            self._prompt_prefix
            and cut.is_mid_line
            and (at := line.data.rfind(self._prompt_prefix)) >= 0
        ):
            return line.place(at) if at else line_start
        return max(start, prompt if line.data else line_start)

    def _with_status(self, request: Console, reply: RawReply) -> RawReply:
        """Ask for the status. The question and its answer are ours, and all else stays unread."""
        talk, stream, question = self._talk, self._stream, self._talk.settings.exit_code_from
        output_end = talk.read_to
        with talk.aside():
            answer = self._wait_for_prompt(request, request.timeout_ms)
            deadline = talk.deadline(request, len(question + request.newline))
            answer = answer or self._type(request, question, deadline)
            end = talk.read_to
        statuses = {*map(int, _STATUS.findall(shown(answer.data)))}
        if answer.failure or len(statuses) != 1:
            lack = f"its reply has {'several lines' if statuses else 'no line'} with only a number"
            failure = f"exit_code_from gave no status: {answer.failure or lack}"
            return replace(reply, failure=failure)
        talk.echoes.set_aside(spans_of_prompts(self._prompt, stream.text(output_end, end)))
        text = stream.text(talk.write_start, end).without(talk.echoes.ours)
        spans = (text.span(*status.span()) for status in _STATUS.finditer(text.data))
        talk.echoes.set_aside([(start, stream.past_codes(stop)) for start, stop in spans])
        return replace(reply, exit_code=statuses.pop())

    # Being at the prompt

    def _wait_for_prompt(self, request: Console, limit_ms: int) -> RawReply | None:
        """Wait until the device is at its prompt. If it does not get there, give the failure."""
        talk, stream, port = self._talk, self._stream, self._talk.port
        is_last_word = talk.latest_prompt and talk.latest_prompt.end == stream.end
        if not is_last_word or talk.echoes.is_one_due:
            heard_to = stream.end
            if not self._reach_prompt(request, Deadline(limit_ms, talk.checkpoint)):
                failure = f"no prompt within {limit_ms} ms, so the command was not typed"
                is_silent = stream.end == heard_to
                return talk.unanswered(limit_ms, failure + self._advice(is_silent), is_silent)
            port.catch_up()
        if self._prompt_prefix is None and (cut := talk.latest_prompt) and cut.prompt is not None:
            line = stream.text(stream.line_start(cut.prompt), cut.prompt).data.rpartition(b"\n")[2]
            # What follows a host's name changes with `cd`: of `root@box:~# `, keep `root@box`.
            self._prompt_prefix = re.split(rb"(?<=...)[: ]", line, maxsplit=1)[0]
        return None

    def _advice(self, is_silent: bool) -> str:
        advice = ""
        if self._prompt_prefix is None and not is_silent:
            advice += "; the device spoke, but not the prompt that open_serial gives"
        if self._talk.has_written:
            advice += r'; if it waits for an answer or for "\r", send that with serial_write'
        return advice

    def _reach_prompt(self, request: Console, deadline: Deadline) -> bool:
        """Read until the device is at its prompt. Ask for one only if nothing has been written."""
        talk, stream, port = self._talk, self._stream, self._talk.port
        since_write = self._search_since_write(request)
        since_other_step = self._search(request, talk.other_step_start or 0)
        began = asked_at = time.perf_counter()
        patience, has_asked, quiet = min(PATIENCE, request.timeout_ms / 4000), False, 0.0
        while True:
            now = time.perf_counter()
            is_time_to_ask = min(quiet, now - asked_at) >= patience or now > asked_at + 4 * patience
            if self._is_at_prompt(request, since_write, quiet):
                may_come_again = has_asked and self._another_may_come(request, asked_at)
                may_be_booting = quiet < PATIENCE and self._may_be_booting(since_other_step)
                is_half_time = deadline.left_ms() < 1000 * (now - began)  # some never pause
                if is_half_time or not (may_come_again or may_be_booting):
                    return True
            elif is_time_to_ask and not (talk.has_written or talk.latest_prompt):
                # Not an empty line, at which U-Boot repeats its last command.
                talk.send(b" " + request.newline, request.pace_ms, deadline)
                asked_at, has_asked, patience = now, True, 2 * patience
            if (
                port.lost
                or deadline.passed()
                or (request.stops_at_fail_on and talk.fail_on.has_matched())
            ):
                return False
            has_come = port.transfer(NOTHING, min(_POLL_SECONDS, deadline.next_wait()))[1]
            quiet = 0 if has_come else now - stream.heard_at

    def _is_at_prompt(self, request: Console, search: PendingReply, quiet: float) -> bool:
        """Whether a prompt has come since the latest write, and no unfinished line after it."""
        talk, stream = self._talk, self._stream
        is_silent = quiet >= request.idle_ms / 1000
        talk.echoes.follow()
        last_lines = stream.line_start(max(stream.line_start(stream.end) - 1, 0))
        later = talk.latest_prompt or _prompt_found(search, is_silent)
        if not later and quiet >= PATIENCE and talk.has_written and not talk.has_typed_a_line:
            return self._shows_only_prompt()  # keys such as Ctrl-U bring no new one
        if not (cut := later):
            return False
        while later:
            cut = talk.latest_prompt = later
            later = _prompt_found(self._search(request, max(cut.end, last_lines)), is_silent)
        # Of several lines that were typed at once, the last must have had its prompt.
        if cut.end <= talk.echoes.last_end:
            talk.latest_prompt = _prompt_found(
                self._search(request, talk.echoes.last_end), is_silent
            )
            return False
        if talk.echoes.is_one_due and quiet < PATIENCE:
            return False
        since = max(cut.end, stream.end - _LAST_BYTES)
        unfinished = without_blanks(stream.text(since, stream.end).data.rpartition(b"\n")[2])
        if _END_OF_AN_ESCAPE.fullmatch(unfinished):  # it is one, if a log line has cut that
            return ESC in stream.raw(max(since, last_lines), stream.line_start(stream.end))
        return not unfinished

    def _shows_only_prompt(self) -> bool:
        """Whether the terminal's last line ends in the prompt."""
        stream = self._stream
        line = characters(shown(stream.raw(stream.line_start(stream.end), stream.end)))
        ends = [match.end() for match in self._prompt.finditer(line)]
        return bool(ends) and not line[ends[-1] :].strip()

    def _another_may_come(self, request: Console, asked_at: float) -> bool:
        """Whether the latest prompt may have crossed our asking, so that a second will follow."""
        assert self._talk.latest_prompt is not None  # since nothing has been written
        _, came_at = self._stream.read_of(self._talk.latest_prompt.end)
        idle = request.idle_ms / 1000
        wait = idle if came_at - asked_at < idle else 2 * PATIENCE
        return time.perf_counter() < came_at + wait

    def _may_be_booting(self, since_other_step: PendingReply) -> bool:
        """Whether text has followed the prompt, and another step may have reset the device."""
        talk, stream = self._talk, self._stream
        if talk.other_step_start is None or talk.latest_prompt is None:
            return False
        since = max(talk.latest_prompt.end, stream.end - _LAST_BYTES)
        has_text = bool(without_blanks(stream.text(since, stream.end).data))
        return has_text and not _prompt_found(since_other_step, is_silent=False)

    def _search(self, request: Console, start: int, echo: Echo | None = None) -> PendingReply:
        until_prompt = Exchange(text=True, idle_ms=request.idle_ms)
        return self._talk.pending_reply(until_prompt, start, echo)

    def _search_since_write(self, request: Console) -> PendingReply:
        echo = self._talk.latest_echo
        whole_echo = echo if isinstance(echo, Echo) and echo.end else None
        return self._search(request, self._talk.write_start, whole_echo)


def _prompt_found(search: PendingReply, is_silent: bool) -> Cut | None:
    search.look()
    return search.search_at_silence() if is_silent else search.cut
