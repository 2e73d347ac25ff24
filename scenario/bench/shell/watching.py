"""Making any POSIX shell tell of the failures that it would pass over.

A shell keeps only the last status of a pipeline, and under `if` or `!` it takes a missing command
for an answer. `pipefail` is no cure: dash lacks it, and it lets `if flash | grep -q ERROR` pass
when the flasher fails. So each command whose status would be lost is wrapped, and leaves a bad
status in a file of its own. Nothing is added that holds a quote or a line end, so the additions
are safe within backticks, and the shell's messages keep their line numbers.
"""

import re
from pathlib import Path
from typing import NamedTuple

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
            0:*:piped | 0:*:job) command echo $_sc_status >| "$_sc_folder/$1";;
            0:126:* | 0:127:* | 0:2:test)
                command echo $_sc_status >| "$_sc_folder/$1"; exit $_sc_status;;
        esac;
        return $_sc_status;
    }};
    _sc_find() {{
        _sc_before=$?;
        command -v $2 >/dev/null || {{ _sc_return 127 || _sc_note $1 any; }};
        return $_sc_before;
    }};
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
    _sc_return() {{ return $1; }};
"""
_QUIETLY = "{{ {} && :; }} 2>/dev/null"  # out of the trace of `set -x`
_TESTS = ("[", "test", "[[")
_PLAIN_NAME = re.compile(r"[\w./+-]+")


class LostStatus(NamedTuple):
    """A command failed where the shell would not have noticed."""

    status: int
    name: str
    line: int
    is_piped: bool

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
    unheeded: bool = False  # `set -e` may not end the script at a failure here
    excused: bool = False
    background: bool = False  # where to be killed is a usual way to end
    discarded: bool = False  # in a substitution whose status nothing sees


class _WatchedCommand(NamedTuple):
    command: ShellCommand
    is_piped: bool


class WatchedScript:
    """A script that stops after a failure that a shell would pass over. Raises Unreadable."""

    def __init__(self, script: str) -> None:
        self._written, self._tree = script, read_script(script)
        self._watched: list[_WatchedCommand] = []
        self._edits = list(self._tree.portable_redirections)
        may_turn_off = re.search(r"\bset\s[^\n;&|]*\+", script) is not None
        self._visit(self._tree.pipelines, _Place(unheeded=may_turn_off))
        self.text = edited(script, self._edits)
        self.needs_folder = "_sc_" in "".join(edit.text for edit in self._edits)
        if self.needs_folder:
            self.text = f"{' '.join(_FUNCTIONS.split())} {self.text}"

    def lost_status(self, folder: Path) -> LostStatus | None:
        """Give the failure that the script left in the folder named by FOLDER_VARIABLE.

        Of several that is the first, but a command that could not be run comes before any other.
        """
        lost = []
        for note in sorted(folder.iterdir(), key=lambda note: int(note.name)):
            command, is_piped = self._watched[int(note.name)]
            status = int(note.read_text() or 1)  # a full disk takes the name and not the text
            line = self._written.count("\n", 0, command.start) + 1
            lost.append(LostStatus(status, command.name, line, is_piped))
        return min(lost, key=lambda one: one.status not in (126, 127), default=None)

    def _visit(self, pipelines: list[Pipeline], around: _Place) -> None:
        for pipeline in pipelines:
            is_tested = around.tested or pipeline.tested or pipeline.negated
            place = _Place(
                is_tested,
                around.unheeded or is_tested or pipeline.chained,
                around.excused or pipeline.excused,
                around.background or pipeline.background,
                around.discarded and not (pipeline.chained or is_tested),
            )
            opening = len(self._edits)
            self._visit_pipeline(pipeline, place)
            is_a_statement = not (around.tested or pipeline.tested or pipeline.chained)
            if pipeline.background:
                self._look_up(opening, pipeline, place)
            elif pipeline.negated and is_a_statement:
                # `set -e` heeds this `false` wherever it would heed any other command.
                self._wrap(opening, pipeline.start, pipeline.commands[-1].end, "{ ", " || false; }")

    def _visit_pipeline(self, pipeline: Pipeline, place: _Place) -> None:
        first, opening = len(self._watched), len(self._edits)
        *upstream, last = pipeline.commands
        for command in upstream:
            self._visit_command(command, place, is_piped=True)
        self._visit_command(last, place, is_piped=bool(upstream) and place.discarded)
        # A note ends only the shell that makes it, so the one around a subshell has to look.
        has_subshell = bool(upstream or last.substituted) or last.name == "("
        numbers = " ".join(map(str, range(first, len(self._watched))))
        # `$!` must stay the pipeline's own process, and any command would replace PIPESTATUS.
        if has_subshell and numbers and not (pipeline.background or "PIPESTATUS" in self._written):
            check = _QUIETLY.format(f"_sc_check {numbers}")
            self._wrap(opening, pipeline.commands[0].start, last.end, "{ ", f"; {check}; }}")

    def _visit_command(self, command: ShellCommand, place: _Place, is_piped: bool) -> None:
        """Watch a command for any failure if it `is_piped`, and else for not having run."""
        opening = len(self._edits)
        self._visit_inside(command, place)
        if place.excused:
            return
        number = len(self._watched)
        if is_piped:
            note = _QUIETLY.format(f"_sc_note {number} {'job' if place.background else 'piped'}")
            before = f"( {_QUIETLY.format('_sc_pause')}; ( {_QUIETLY.format('_sc_resume')}; "
            after = f" ); {note} )"
        elif place.unheeded and self._may_be_missing(command, place):
            # Nothing runs after a success, so `$_` and the like stay as they are.
            kind = "test" if command.name in _TESTS else "any"
            note = _QUIETLY.format(f"_sc_note {number} {kind}")
            before, after = "{ ", f" || {note} || _sc_return $?; }}"
        else:
            return
        self._wrap(opening, command.start, command.end, before, after)
        self._watched.append(_WatchedCommand(command, is_piped))

    def _visit_inside(self, command: ShellCommand, place: _Place) -> None:
        if place.excused and command.kind == "simple" and self._may_call_a_function(command):
            self._edits.append(Edit(command.name_start, command.name_start, "_sc_excuse "))
        self._visit(command.body, _Place(unheeded=True) if command.kind == "function" else place)
        # An assignment has the status of its last substitution, and a test judges their output.
        kept = len(command.substituted) - (command.kind == "assignment")
        is_discarded = not (place.tested or command.name in _TESTS)
        inside = place._replace(unheeded=True)
        self._visit(command.substituted[:kept], inside._replace(discarded=is_discarded))
        self._visit(command.substituted[kept:], inside)

    def _look_up(self, opening: int, job: Pipeline, place: _Place) -> None:
        """Look for a command before it starts in the background, where nothing waits for it."""
        command = job.commands[-1]
        is_plain = command.name_start == command.start and _PLAIN_NAME.fullmatch(command.name)
        if is_plain and command.kind == "simple" and not (place.excused or job.follows_another):
            find = _QUIETLY.format(f"_sc_find {len(self._watched)} {command.name}")
            self._edits.insert(opening, Edit(job.start, job.start, f"{find}; "))
            self._watched.append(_WatchedCommand(command, is_piped=False))

    def _may_be_missing(self, command: ShellCommand, place: _Place) -> bool:
        """Whether a command's 127 would mean that, and `||` after it would change nothing else."""
        if place.background or command.is_a_lookup or command.name in self._tree.functions:
            return False
        if command.name in ("eval", ".", "source") or self._may_call_a_function(command):
            return place.tested  # or else `||` would turn `set -e` off inside it
        return command.kind == "simple" or command.name in ("[[", "((")  # commands, to dash

    def _may_call_a_function(self, command: ShellCommand) -> bool:
        functions = self._tree.functions
        return command.name in functions or (bool(functions) and "$" in command.name)

    def _wrap(self, opening: int, start: int, end: int, before: str, after: str) -> None:
        """Enclose a part of the script, outside of all that was added to it since `opening`."""
        self._edits.insert(opening, Edit(start, start, before))
        self._edits.append(Edit(end, end, after))
