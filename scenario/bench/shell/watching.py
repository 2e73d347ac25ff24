"""Making any POSIX shell tell of the failures that it would pass over.

A shell keeps only the last status of a pipeline, and under `if` or `!` it takes a missing command
for an answer. `pipefail` is no cure: dash lacks it, and it lets `if flash | grep -q ERROR` pass
when the flasher fails. So each command whose status would be lost is wrapped, and leaves a bad
status in a file of its own. Nothing is added that holds a quote or a line end, so the additions
are safe within backticks, and the shell's messages keep their line numbers.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from scenario.bench.shell.grammar import read_script
from scenario.bench.shell.tree import Edit, Pipeline, ShellCommand, edited

FOLDER_VARIABLE = "SCENARIO_STATUSES"

# Each function hands on the `$?` that it found, and is called as `f && :` so that this does not
# trip `set -e`. `_sc_excused` counts the calls under way that `|| true` follows.
_FUNCTIONS = f"""
    _sc_folder=${FOLDER_VARIABLE}; unset {FOLDER_VARIABLE}; _sc_excused=0;
    _sc_pause() {{ _sc_status=$? _sc_flags=$-; set +e; }};
    _sc_resume() {{ case $_sc_flags in *e*) set -e;; esac; return $_sc_status; }};
    _sc_note() {{
        _sc_status=$?;
        case $_sc_excused:$_sc_status:$2 in
            0:0:* | 0:141:* | 0:129:job | 0:130:job | 0:137:job | 0:143:job) ;;
            0:*:piped | 0:*:job | 0:*:substituted) command echo $_sc_status >| "$_sc_folder/$1";;
            0:126:* | 0:127:* | 0:2:test)
                command echo $_sc_status >| "$_sc_folder/$1"; exit $_sc_status;;
        esac;
        return $_sc_status;
    }};
    _sc_find() {{ command -v $2 || _sc_return 127 || _sc_note $1 missing; }};
    _sc_check() {{
        _sc_status=$?;
        for _sc_each; do if command test -e "$_sc_folder/$_sc_each"; then exit 1; fi; done;
        return $_sc_status;
    }};
    _sc_excuse() {{
        _sc_status=$? _sc_excused=$((_sc_excused + 1));
        _sc_return $_sc_status && :; "$@";
        _sc_return $? $((_sc_excused -= 1));
    }};
    _sc_forbid() {{ command echo $1 >| "$_sc_folder/forbidden"; return 1; }};
    _sc_return() {{ return $1; }};
"""
# For a bash that is handed the script's own functions, which call ours.
_EXPORTING = """
    export _sc_folder _sc_excused; test -z ${BASH_VERSION+x} ||
    export -f _sc_pause _sc_resume _sc_note _sc_find _sc_check _sc_excuse _sc_forbid _sc_return;
"""
_QUIETLY = "{{ {} && :; }} 2>/dev/null"  # out of the trace of `set -x`
_TESTS = ("[", "test", "[[", "((", "case")
_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "cmp", "diff")  # like a test, they err with 2
_PLAIN_NAME = re.compile(r"[\w./+-]+")
_ANSWERING = ("expr", "pgrep", "pidof")  # to these, 1 means no or none
_QUIET_OPTION = re.compile(r"-[a-zA-Z]*s[a-zA-Z]*|--no-messages")  # by which a file may be missing
_ERRORS_DROPPED = re.compile(r"(?:2|&)>\s*/dev/null|>\s*/dev/null\s+2>&1")
# What stands before a program that it starts, as in `nohup timeout 5 `.
_LAUNCHERS = re.compile(r"(?:(?:nohup|setsid|exec|nice|env(?: \w+=[\w./:-]*)*|timeout \d\w*) )*")
_END_OF_SHELL = re.compile(r"[\s;]*(?:\)|\\*`)")
_READS_STATUS = re.compile(r"[ \t]*[;\n]\s*[^;\n]*\$\?")

# What is noted of a command: any failure in a pipeline or in `$(...)`, the same but for a kill,
# that it could not be run, or that and its status 2, by which a test says that it cannot judge.
NoteKind = Literal["piped", "substituted", "job", "missing", "test"]


class LostStatus(NamedTuple):
    """A command failed where the shell would not have noticed."""

    status: int
    name: str
    line: int
    kind: NoteKind

    @property
    def place(self) -> str:
        return f"on line {self.line} of the script"

    @property
    def command(self) -> str:
        """The command's name, if that is written out."""
        return self.name if _PLAIN_NAME.fullmatch(self.name) else "a command"


class _Place(NamedTuple):
    """What the commands around a pipeline mean for it."""

    tested: bool = False
    may_go_on: bool = False  # after a failure here, whatever `set -e` says
    excused: bool = False
    background: bool = False  # where to be killed is a usual way to end
    discarded: bool = False  # in a substitution whose status nothing sees
    forbidden: bool = False  # right after a `!` that no `if` or `||` tests
    awaited: bool = False  # a loop goes round again until it succeeds


class _WatchedCommand(NamedTuple):
    command: ShellCommand
    kind: NoteKind


class WatchedScript:
    """A script that stops after a failure that a shell would pass over. Raises Unreadable."""

    def __init__(self, script: str) -> None:
        self._written, self._tree = script, read_script(script)
        self._watched: list[_WatchedCommand] = []
        self._edits = list(self._tree.portable_redirections)
        may_turn_off = re.search(r"\bset\s[^\n;&|]*\+", script) is not None
        self._visit(self._tree.pipelines, _Place(may_go_on=may_turn_off))
        self.text = edited(script, self._edits)
        self.needs_folder = "_sc_" in "".join(edit.text for edit in self._edits)
        if self.needs_folder:
            exports = re.search(r"\bexport\s+-\w*f|\bset\s+-\w*a", script)
            prelude = _FUNCTIONS + _EXPORTING if exports else _FUNCTIONS
            self.text = f"{' '.join(prelude.split())} {self.text}"

    def lost_status(self, folder: Path) -> LostStatus | None:
        """Give the failure that the script left in the folder named by FOLDER_VARIABLE.

        Of several that is the first, but a command that could not be run comes before any other.
        """
        lost = []
        for note in sorted(folder.glob("[0-9]*"), key=lambda note: int(note.name)):
            command, kind = self._watched[int(note.name)]
            status = int(note.read_text() or 1)  # a full disk takes the name and not the text
            lost.append(LostStatus(status, command.name, self._line_at(command.start), kind))
        return min(lost, key=lambda one: one.status not in (126, 127), default=None)

    def forbidden_line(self, folder: Path) -> int:
        """Give the line of the `!` whose command has ended the script by succeeding, or 0."""
        note = folder / "forbidden"
        start = note.read_text().strip() if note.exists() else ""
        return self._line_at(int(start)) if start else 0

    def _line_at(self, offset: int) -> int:
        return self._written.count("\n", 0, offset) + 1

    def _visit(self, pipelines: list[Pipeline], around: _Place) -> None:
        for at, pipeline in enumerate(pipelines):
            is_tested = around.tested or pipeline.tested or pipeline.negated
            is_a_statement = not (around.tested or pipeline.tested or pipeline.chained)
            place = _Place(
                is_tested,
                around.may_go_on or is_tested or pipeline.chained,
                around.excused or pipeline.excused,
                around.background or pipeline.background,
                around.discarded and not (pipeline.chained or is_tested),
                pipeline.negated and is_a_statement,
                around.awaited or pipeline.awaited,
            )
            opening = len(self._edits)
            self._visit_pipeline(pipeline, place)
            if pipeline.background:
                if not (pipeline.follows_another or place.excused):
                    self._look_up(opening, pipelines, at)
            elif place.forbidden:
                # `set -e` heeds this `false` wherever it would heed any other command.
                note, unnote = (_QUIETLY.format(f"_sc_forbid {n}") for n in (pipeline.start, ""))
                after = f" || {{ {note}; false; {unnote}; }}; }}"
                self._wrap(opening, pipeline.start, pipeline.commands[-1].end, "{ ", after)

    def _visit_pipeline(self, pipeline: Pipeline, place: _Place) -> None:
        first, opening = len(self._watched), len(self._edits)
        *upstream, last = pipeline.commands
        for command in upstream:
            self._visit_command(command, place, for_any_failure=True)
        self._visit_command(last, place, for_any_failure=bool(upstream) and place.discarded)
        # A note ends only the shell that makes it, so the one around a subshell has to look.
        has_subshell = bool(upstream or last.substituted) or last.name == "("
        numbers = " ".join(map(str, range(first, len(self._watched))))
        # `$!` must stay the pipeline's own process, and any command would replace PIPESTATUS.
        if has_subshell and numbers and not (pipeline.background or "PIPESTATUS" in self._written):
            check = _QUIETLY.format(f"_sc_check {numbers}")
            self._wrap(opening, pipeline.commands[0].start, last.end, "{ ", f"; {check}; }}")

    def _visit_command(self, command: ShellCommand, place: _Place, for_any_failure: bool) -> None:
        """Watch a command for any failure, or else for not having run."""
        opening = len(self._edits)
        self._visit_inside(command, place)
        if place.excused or not (for_any_failure or _could_be_missing_unseen(command, place)):
            return
        kind = self._kind_of(command, place, for_any_failure)
        is_a_function = command.name in self._tree.functions
        if is_a_function and kind in ("missing", "test"):
            return  # its own commands are watched
        note = _QUIETLY.format(f"_sc_note {len(self._watched)} {kind}")
        # `set -e` may end the shell inside a function. One more shell does no harm to the last.
        if for_any_failure or (is_a_function and _END_OF_SHELL.match(self._written, command.end)):
            before = f" ( {_QUIETLY.format('_sc_pause')}; ( {_QUIETLY.format('_sc_resume')}; "
            after = f" ); {note} )"  # and the first space keeps `$(` from becoming `$((`
        elif command.name in ("eval", ".", "source") or self._may_call_a_function(command):
            before, after = "{ ", f"; {note}; }}"  # `||` would turn `set -e` off inside it
        else:  # nothing runs after a success, so `$_` and the like stay as they are
            before, after = "{ ", f" || {note} || _sc_return $?; }}"
        self._wrap(opening, command.start, command.end, before, after)
        self._watched.append(_WatchedCommand(command, kind))

    def _kind_of(self, command: ShellCommand, place: _Place, for_any_failure: bool) -> NoteKind:
        if for_any_failure:
            return "job" if place.background else "piped"
        program = command.name.rpartition("/")[2]
        if program in _TESTS or (program in _SEARCHES and place.forbidden):
            return "test"
        if _ERRORS_DROPPED.search(self._written, command.start, command.end):
            return "missing"  # so the script expects that it may go wrong
        if program in _SEARCHES:
            may_lack_a_file = place.awaited or any(map(_QUIET_OPTION.fullmatch, command.arguments))
            return "missing" if may_lack_a_file else "test"
        is_seen = program in _ANSWERING or _READS_STATUS.match(self._written, command.end)
        return "substituted" if place.discarded and not is_seen else "missing"

    def _visit_inside(self, command: ShellCommand, place: _Place) -> None:
        if place.excused and command.kind == "simple" and self._may_call_a_function(command):
            self._edits.append(Edit(command.name_start, command.name_start, "_sc_excuse "))
        if command.kind != "function":
            self._visit(command.body, place)
        elif not self._is_printed(command.name):
            self._visit(command.body, _Place(may_go_on=True))
        # An assignment has the status of its last substitution, and a test judges their output.
        kept = len(command.substituted) - (command.kind == "assignment")
        is_discarded = not (place.tested or command.name in _TESTS)
        inside = place._replace(may_go_on=True)
        self._visit(command.substituted[:kept], inside._replace(discarded=is_discarded))
        self._visit(command.substituted[kept:], inside)

    def _look_up(self, opening: int, pipelines: list[Pipeline], at: int) -> None:
        """Look for the first program of a job, since nothing waits for it in the background.

        Any `cd` before it is done in a subshell. What other commands would change is not known.
        """
        steps, first = [], len(self._watched)
        for pipeline in _job_from(pipelines, at):
            command = pipeline.commands[-1]
            written = self._written[command.start : command.end]
            if pipeline.excused or command.kind != "simple" or "PATH=" in written:
                break
            if command.name == "cd" and not (command.substituted or set("\n<>") & set(written)):
                steps.append(written)
                continue
            words = " ".join([command.name, *command.arguments])
            program = _LAUNCHERS.sub("", words, count=1).partition(" ")[0]
            for name in dict.fromkeys((command.name, program)):
                if _PLAIN_NAME.fullmatch(name) and name[0] != "-":
                    steps.append(f"_sc_find {len(self._watched)} {name}")
                    self._watched.append(_WatchedCommand(replace(command, name=name), "missing"))
            break
        if numbers := " ".join(map(str, range(first, len(self._watched)))):
            search = f"( _sc_pause; {' && '.join(steps)}; exit $_sc_status ) >/dev/null && :"
            find = _QUIETLY.format(f"{search}; _sc_check {numbers}")
            self._edits.insert(opening, Edit(pipelines[at].start, pipelines[at].start, f"{find}; "))

    def _is_printed(self, function: str) -> bool:
        """Whether the script prints a function's text, for another shell that lacks ours."""
        names = rf"(?:[ \t]+[\w.:-]+)*?[ \t]+{re.escape(function)}\b|[ \t]*(?:[)|;>`]|$)"
        return bool(re.search(rf"(?m)\b(?:declare|typeset) -f(?:{names})", self._written))

    def _may_call_a_function(self, command: ShellCommand) -> bool:
        functions = self._tree.functions
        return command.name in functions or (bool(functions) and "$" in command.name)

    def _wrap(self, opening: int, start: int, end: int, before: str, after: str) -> None:
        """Enclose a part of the script, outside of all that was added to it since `opening`."""
        self._edits.insert(opening, Edit(start, start, before))
        self._edits.append(Edit(end, end, after))


def _job_from(pipelines: list[Pipeline], at: int) -> Iterator[Pipeline]:
    """Yield the pipelines of the list that begins at one, with those of a group in its place."""
    for index in range(at, len(pipelines)):
        pipeline = pipelines[index]
        if index > at and not pipelines[index - 1].chained:
            return
        last = pipeline.commands[-1]
        yield from last.body if last.name in ("(", "{") and not pipeline.excused else [pipeline]


def _could_be_missing_unseen(command: ShellCommand, place: _Place) -> bool:
    """Whether a command's 127 would mean that it is missing, and might not end the script."""
    is_a_command = command.kind == "simple" or command.name in ("[[", "((")  # those are, to dash
    # To wrap one in the background would make `$!` another process.
    return is_a_command and place.may_go_on and not (place.background or command.is_a_lookup)
