"""Making any POSIX shell tell when a command inside a pipeline fails.

A shell keeps only the last status of a pipeline. `pipefail` is no cure: dash lacks it, and it
turns `if yes | grep -q y` false. So each command whose status would be lost is wrapped, and leaves
a bad status in a file of its own. Nothing is added that holds a quote or a line end, so the
additions are safe within backticks, and the shell's messages keep their line numbers.
"""

import re
from pathlib import Path
from typing import NamedTuple

from scenario.bench.shell.grammar import read_script
from scenario.bench.shell.tree import Edit, Pipeline, ShellCommand, edited

FOLDER_VARIABLE = "SCENARIO_STATUSES"

# Each function hands on the `$?` that it found, and is called as `f && :` so that this does not
# trip `set -e`.
_FUNCTIONS = f"""
    _sc_folder=${FOLDER_VARIABLE}; unset {FOLDER_VARIABLE}; _sc_tests=0;
    _sc_pause() {{ _sc_status=$? _sc_flags=$-; set +e; }};
    _sc_resume() {{ case $_sc_flags in *e*) set -e;; esac; return $_sc_status; }};
    _sc_note() {{
        _sc_status=$?;
        case $_sc_tests:$_sc_status:${{2-}} in
            0:0:* | 0:141:* | 0:129:job | 0:130:job | 0:137:job | 0:143:job) ;;
            0:*) command echo $_sc_status >| "$_sc_folder/$1";;
        esac;
        return $_sc_status;
    }};
    _sc_check() {{
        _sc_status=$?;
        for _sc_each; do if command test -e "$_sc_folder/$_sc_each"; then exit 1; fi; done;
        return $_sc_status;
    }};
    _sc_test() {{
        _sc_status=$? _sc_tests=$((_sc_tests + 1));
        _sc_return $_sc_status && :; "$@";
        _sc_return $? $((_sc_tests -= 1));
    }};
    _sc_return() {{ return $1; }};
"""
_QUIETLY = "{{ {} && :; }} 2>/dev/null"  # out of the trace of `set -x`


class LostStatus(NamedTuple):
    """A command failed where the shell would not have noticed."""

    status: int
    name: str
    line: int

    def __str__(self) -> str:
        name = self.name if re.fullmatch(r"[\w./+-]+", self.name) else "a command"
        return f"{name} exited with {self.status} in a pipeline, on line {self.line} of the script"


class _Place(NamedTuple):
    """What the commands around a pipeline mean for it."""

    tested: bool = False
    background: bool = False  # where to be killed is a usual way to end
    discarded: bool = False  # in a substitution whose status nothing sees


class WatchedScript:
    """A script that stops after a pipeline in which a command failed. Raises Unreadable."""

    def __init__(self, script: str) -> None:
        self._written = self.text = script
        self.watched: list[ShellCommand] = []
        if not re.search(r"(?<!\|)\|(?!\|)|\\\|\|", script):
            return
        self._tree = read_script(script)
        self._edits: list[Edit] = []
        self._visit(self._tree.pipelines, _Place())
        if self.watched:
            self.text = f"{' '.join(_FUNCTIONS.split())} {edited(script, self._edits)}"

    def lost_status(self, folder: Path) -> LostStatus | None:
        """The first failure that the script left in the folder named by FOLDER_VARIABLE."""
        if not (notes := sorted(folder.iterdir(), key=lambda note: int(note.name))):
            return None
        command = self.watched[int(notes[0].name)]
        status = int(notes[0].read_text() or 1)  # a full disk takes the name and not the text
        return LostStatus(status, command.name, self._written.count("\n", 0, command.start) + 1)

    def _visit(self, pipelines: list[Pipeline], around: _Place) -> None:
        for pipeline in pipelines:
            place = _Place(
                around.tested or pipeline.tested,
                around.background or pipeline.background,
                around.discarded and not pipeline.chained,
            )
            first, opening = len(self.watched), len(self._edits)
            *upstream, last = pipeline.commands
            for command in upstream:
                self._visit_command(command, place, watch=True)
            self._visit_command(last, place, watch=bool(upstream) and place.discarded)
            numbers = " ".join(map(str, range(first, len(self.watched))))
            # `$!` must stay the pipeline's own process, and to define a function runs nothing.
            if numbers and not (place.tested or pipeline.background or last.kind == "function"):
                check = _QUIETLY.format(f"_sc_check {numbers}")
                self._wrap(opening, pipeline.commands[0], last, "{ ", f"; {check}; }}")

    def _visit_command(self, command: ShellCommand, place: _Place, watch: bool) -> None:
        opening = len(self._edits)
        functions = self._tree.functions
        calls = command.name in functions or (functions and "$" in command.name)
        if place.tested and command.kind == "simple" and calls:  # its pipelines are tested too
            self._edits.append(Edit(command.name_start, command.name_start, "_sc_test "))
        self._visit(command.body, _Place() if command.kind == "function" else place)
        # Only an assignment has the status of a substitution, and only that of its last one.
        kept = len(command.substituted) - (command.kind == "assignment")
        self._visit(command.substituted[:kept], place._replace(discarded=True))
        self._visit(command.substituted[kept:], place)
        if watch and not place.tested:
            note = _QUIETLY.format(f"_sc_note {len(self.watched)}{' job' * place.background}")
            before = f"( {_QUIETLY.format('_sc_pause')}; ( {_QUIETLY.format('_sc_resume')}; "
            self._wrap(opening, command, command, before, f" ); {note} )")
            self.watched.append(command)

    def _wrap(
        self, opening: int, first: ShellCommand, last: ShellCommand, before: str, after: str
    ) -> None:
        """Enclose commands, outside of all that was added to them since `opening`."""
        self._edits.insert(opening, Edit(first.start, first.start, before))
        self._edits.append(Edit(last.end, last.end, after))
