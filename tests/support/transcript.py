"""Titled examples in text files: some files, then commands with all that they print.

=== a title
--- foo.c (main)      a file under ts/pkg/, here wrapped in a main() of four lines
--- package.md (test) wrapped in a package and a test foo, of six lines
--- /scenario.toml    a file from the top
$ check --strict      a verb of scenario; also `cd DIR`, `cat FILE` and `grep PATTERN FILE`
what it prints, and its exit status as [1] unless that is 0
"""

import os
import re
import shlex
from pathlib import Path

WRAPPERS = {
    "": "{}",
    "test": "# pkg: Package\n\n## foo: Foo test\n\nCheck the port.\n\n{}",
    "main": "int\nmain(int argc, char *argv[])\n{{\n    TEST_START;\n{}}}\n",
}


def examples(path):
    """Each example's title, files and session."""
    for example in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]:
        title, _, rest = example.partition("\n")
        files, _, session = f"\n{rest}".partition("\n$ ")
        yield title, files + "\n", f"$ {session.rstrip()}\n"


def files_of(text):
    files = {}
    for name, wrapper, content in re.findall(
        r"(?ms)^--- (\S+)(?: \((\w+)\))?\n(.*?)(?=^--- \S|\Z)", text
    ):
        files[name[1:] if name[0] == "/" else f"ts/pkg/{name}"] = WRAPPERS[wrapper].format(content)
    return files


def replay(session, cli):
    top, printed = os.getcwd(), []
    for line in re.findall(r"(?m)^\$ (.*)", session):
        verb, *arguments = shlex.split(line)
        printed.append(f"$ {line}\n")
        if verb == "cd":
            os.chdir(*arguments)
        elif verb in ("cat", "grep"):
            lines = Path(arguments[-1]).read_text(encoding="utf-8").splitlines(keepends=True)
            printed += [text for text in lines if verb == "cat" or re.search(arguments[0], text)]
        else:
            result = cli(verb, *arguments)
            printed += [
                result.output.replace(top, "."),
                f"[{result.exit_code}]\n" * bool(result.exit_code),
            ]
    return "".join(printed).rstrip() + "\n"
