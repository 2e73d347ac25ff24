"""The commands of a script, by the grammar of POSIX and the usual additions of bash."""

import re
from functools import lru_cache

from scenario.bench.shell.tree import SLOT, Edit, Pipeline, ShellCommand, Slot, Tree, Unreadable
from scenario.bench.shell.words import HereDocument, WordReader

_WORD_END = r"(?![^ \t\n;&|<>()])"
_CLOSER = rf"(?:then|elif|else|fi|do|done|esac|\}}){_WORD_END}|\)|;;&?|;&|\Z"
_OPENER = rf"(?:if|while|until|for|select|case|function|\{{|\[\[){_WORD_END}|\("
_SUM = r"\(\((?=(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\))"  # else `((` opens two subshells
_REDIRECTION = r"(?:\d*(?:<<<|<<-?|>>|[<>]&|<>|>\||[<>](?!\())|&>>?)"
_DELIMITER = r"""(?:\\.|'[^']*'|"[^"]*"|[^\s;&|<>()'"\\])+"""
_ASSIGNMENT = r"[A-Za-z_]\w*(?:\[[^]\s]*])?\+?="
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


@lru_cache(maxsize=256)
def read_script(text: str) -> Tree:
    """Parse a shell script, or raise Unreadable. The tree is shared, so do not change it."""
    tree = Tree()
    tree.pipelines = _CommandReader(text, tree).commands()
    return tree


class _CommandReader(WordReader):
    def __init__(self, text: str, tree: Tree) -> None:
        super().__init__(text, tree)
        self._awaited: list[HereDocument] = []

    def commands(self, *closers: str) -> list[Pipeline]:
        pipelines = []
        with self.nested():
            self._skip_lines()
            while not (closer := self.sees(_CLOSER)):
                listed = self._and_or_list()
                if self.takes("&"):
                    for pipeline in listed:
                        pipeline.background = True
                elif not self.takes(";(?![;&])") and not self.sees(rf"\n|{_CLOSER}"):
                    raise self._unexpected()
                pipelines += listed
                self._skip_lines()
        if closer[0] not in (closers or ("",)):
            raise self._unexpected(*closers[-1:])
        return pipelines

    def _and_or_list(self) -> list[Pipeline]:
        pipelines, tested, excused = [self._pipeline()], 0, 0
        while operator := self.takes(r"&&|\|\|"):
            self._skip_lines()
            following = self._pipeline()
            following.follows_another, pipelines[-1].chained = True, operator[0] == "&&"
            if operator[0] == "||":
                tested = len(pipelines)
                if [command.name for command in following.commands] in (["true"], [":"]):
                    excused = tested
            pipelines.append(following)
        _mark_tested(pipelines[:tested])
        for pipeline in pipelines[:excused]:
            pipeline.excused = True
        return pipelines

    def _pipeline(self) -> Pipeline:
        self._skip_blanks()
        start, negated = self.origin[self.at], self._keyword("!")
        commands = [self._command()]
        while self.takes(r"\|(?!\|)&?"):
            self._skip_lines()
            commands.append(self._command())
        return Pipeline(commands, start, negated)

    def _command(self) -> ShellCommand:
        self._skip_blanks()
        outer = self.command
        self.command = command = ShellCommand(self.origin[self.at])
        if self.takes(_SUM):
            command.name = "(("
            self.enclosed("))", "sum")
        elif opener := self.takes(_OPENER):
            command.name = opener[0]
            self._compound(opener[0])
        elif name := self.takes(r"([\w.:-]+)[ \t]*\([ \t]*\)"):
            self._function(name[1])
        else:
            self._simple()
        command.end = command.end or self.origin[self.at]
        while self._redirection():
            command.end = self.origin[self.at]
        self.command = outer
        return command

    def _simple(self) -> None:
        command = self.command
        command.kind = "assignment"
        while True:
            if self._redirection():
                pass
            elif command.name or self.sees(_ASSIGNMENT):
                if not (word := self.word("sum" if command.name == "let" else "bare")):
                    break
                if command.name:
                    command.arguments.append(word)
            else:
                command.name_start, command.name = self.origin[self.at], self.word("leading")
                if not command.name:
                    break
                command.kind = "simple"
            command.end = self.origin[self.at]
        if not command.end:
            raise self._unexpected()

    def _compound(self, opener: str) -> None:
        if opener in ("(", "{"):
            self._block(")" if opener == "(" else "}")
        elif opener == "if":
            closer = "elif"
            while closer == "elif":
                self._block("then", tested=True)
                closer = self._block("elif", "else", "fi")
            if closer == "else":
                self._block("fi")
        elif opener in ("while", "until"):
            self._block("do", tested=True)
            for condition in self.command.body:
                condition.awaited = condition.negated == (opener == "while")
            self._block("done")
        elif opener in ("for", "select"):
            self._loop()
        elif opener == "case":
            self._case()
        elif opener == "[[":
            self._condition()
        else:
            name = self._next_word()
            self.takes(r"[ \t]*\([ \t]*\)")
            self._function(name)

    def _block(self, *closers: str, tested: bool = False) -> str:
        """Read commands into the present one's body, and return the word that closed them."""
        pipelines = self.commands(*closers)
        _mark_tested(pipelines if tested else [])
        self.command.body += pipelines
        closer = self.takes(_CLOSER)
        assert closer is not None
        return closer[0]

    def _loop(self) -> None:
        self._skip_blanks()
        if self.takes(r"\(\("):
            self.enclosed("))", "sum")
        else:
            self.word()
        self._skip_lines()
        if self._keyword("in"):
            while self._next_word():
                pass
        self.takes(";")
        self._require("do")
        self._block("done")

    def _case(self) -> None:
        self._next_word()
        self._require("in")
        self._skip_lines()
        while not self._keyword("esac"):
            self.takes(r"\(")
            while self._next_word():
                self._skip_blanks()
                self.takes(r"\|")
            self.close(")")
            if self._block(";;", ";&", ";;&", "esac") == "esac":
                return
            self._skip_lines()

    def _condition(self) -> None:
        """Read `[[ ... ]]`, in which bash takes both sides of `-eq` and its like for sums."""
        words: list[tuple[str, range]] = []
        while not self._keyword("]]"):
            start = self.origin[self.at]
            if word := self.word():
                words.append((word, range(start, self.origin[self.at])))
            elif not self.takes(r"[\n&|<>()]"):
                raise self._unexpected("]]")
        for (_, left), (operator, _), (_, right) in zip(words, words[1:], words[2:], strict=False):
            for at in (*left, *right) if operator in _COMPARISONS else ():
                if slot := self.tree.slots.get(at):
                    self.tree.slots[at] = Slot("sum", slot.backticks)

    def _function(self, name: str) -> None:
        self.tree.functions.add(name)
        self._skip_lines()
        with self.nested():
            body = self._command()
        self.command.kind, self.command.name, self.command.end = "function", name, body.end
        self.command.body.append(Pipeline([body]))

    def _redirection(self) -> bool:
        self._skip_blanks()
        if not (operator := self.takes(_REDIRECTION)):
            return False
        self._skip_blanks()
        if operator[0].lstrip("0123456789") not in ("<<", "<<-"):
            if not self.word():
                raise self._unexpected("a file's name")
            if operator[0].startswith("&"):
                start, end = self.origin[operator.start()], self.origin[self.at]
                edits = Edit(start, start + 1, " "), Edit(end, end, " 2>&1")
                self.tree.portable_redirections += edits
        elif not (word := self.takes(_DELIMITER)) or SLOT in word[0]:
            raise Unreadable("a here-document needs a delimiter that is written out")
        else:
            self._awaited.append(HereDocument(self.command, word, operator[0].endswith("-")))
        return True

    def _next_word(self) -> str:
        self._skip_blanks()
        return self.word()

    def _keyword(self, word: str) -> bool:
        self._skip_blanks()
        return bool(self.takes(re.escape(word) + _WORD_END))

    def _require(self, word: str) -> None:
        self._skip_lines()
        if not self._keyword(word):
            raise self._unexpected(word)

    def _skip_blanks(self) -> None:
        self.takes(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.takes(r"\n"):
            awaited, self._awaited = self._awaited, []
            for document in awaited:
                self.here_document(document)
            self._skip_blanks()

    def _unexpected(self, wanted: str = "") -> Unreadable:
        # Only the shell's own signs are quoted, since a script may hold a secret.
        sign = self.sees(rf"{_CLOSER}|[;&|<>(]")
        found = (sign[0] or "end") if sign else "word"
        return Unreadable(
            f"the script has an unexpected {found}" + f" where {wanted} should be" * bool(wanted)
        )


def _mark_tested(pipelines: list[Pipeline]) -> None:
    for pipeline in pipelines:
        pipeline.tested = True
