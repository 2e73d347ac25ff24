"""Time the verbs over markdown and C as whole processes, and `check` beside TE's script.

python tests/benchmarks/check.py [--only verbs|shapes|peer] [--te-script PATH/scenario.py]
    [--real-suite TEST_ROOT]... [--earlier PATH/bin/scenario]
"""

import argparse
import compileall
import itertools
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from c_suites import write_suite
from real_suites import imported_packages, write_real_suite
from timing import SCENARIO, empty_cache, median, once, print_row

SIZES = {f"{tests:,} tests": {"tests": tests} for tests in (500, 5000)}
SHAPES = {
    "5,000 tests in one package": {"tests": 5000, "per_package": 5000},
    "one test of 2,000 steps": {"tests": 1, "steps": 2000},
    "a C file of 5 MB": {"tests": 1, "steps": 9, "padding": 3000},
}
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
_edits = itertools.count()


def touch(path):
    """Edit a file without making it drift."""
    comment = "/* {} */\n" if path.suffix == ".c" else "\n<!-- {} -->\n"
    with path.open("a") as file:
        file.write(comment.format(next(_edits)))


def time_verbs(root, tests, runs, earlier):
    """Each row's name and measure. Every command's output is checked for the work it did."""
    documents = {path: path.read_text() for path in root.glob("ts/*/package.md")}
    code = {path: path.read_text() for path in root.glob("ts/*/*.c")}
    first = root / "ts/p0/t0.c"

    def restore(files, old="", new=""):
        for path, text in files.items():
            path.write_text(text.replace(old, new) if old else text)

    def remove(paths):
        for path in paths:
            path.unlink(missing_ok=True)

    def timed(words, expected, before=lambda: None, status=0, program=SCENARIO):
        command = [program, *(words.split() if isinstance(words, str) else words)]
        measure = median(command, root, runs, before, status, enough=5)
        assert expected in measure.output, measure.output[-500:]
        return measure

    def undescribe():
        remove(documents)
        restore(code)

    def drift():
        restore(documents, " 2.\n", " two.\n")
        restore(code)
        empty_cache()

    ok, imported = f"ok: {tests} test", f"imported {tests:,} test"
    yield "`check`, a first run", timed("check", ok, empty_cache)
    yield "`check` after one edit", timed("check", ok, lambda: touch(first))
    yield "`list`", timed("list", "p0/t0 implemented")
    yield "`show` of one test", timed("show p0/t0", "Steps:")
    yield "`generate` of one test", timed("generate p0/t0", "t0.c", lambda: remove([first]))
    restore(code)
    names = itertools.cycle([("t0", "moved"), ("moved", "t0")])
    moves = [
        once([SCENARIO, "move", f"p0/{old}", new], root)
        for old, new in itertools.islice(names, runs + runs % 2)
    ]
    assert first.exists()
    assert all("moved" in move.output for move in moves)
    yield "`move` of one test", sorted(moves)[len(moves) // 2]
    with tempfile.TemporaryDirectory() as site:
        yield "`publish`", timed(["publish", site], f"published {tests:,} test")
        assert len([*Path(site).glob("tests/**/*.html")]) >= tests
    yield "`import`", timed("import", imported, undescribe)
    if earlier:
        name = once([earlier, "--version"], root).output.strip()
        yield f"`import` by {name}", timed("import", imported, undescribe, program=earlier)

    restore(documents)
    for words in ("init", "add .", "commit -m start"):
        once([*GIT, *words.split()], root)
    first.write_text(code[first].replace("mtu, NULL", "0, NULL", 1))
    yield "`diff` after one edit", timed("diff", "p0/t0")
    drift()
    yield "`diff`, most tests reworded", timed("diff", "two.")
    yield "`check`, most tests reworded", timed("check", "finding(s)", empty_cache, 1)
    yield "`sync --diff`, the same", timed("sync --diff", "TODO(scenario)", empty_cache)
    yield "`sync`, the same", timed("sync --wording-only", ".c", drift)
    assert once([SCENARIO, "check"], root).output.startswith(ok)
    yield "`sync --to-markdown`, the same", timed("sync --to-markdown", "package.md", drift)
    assert once([SCENARIO, "check"], root).output.startswith(ok)


def table(suites, runs, earlier):
    columns = []
    for shape in suites.values():
        with tempfile.TemporaryDirectory() as directory:
            write_suite(Path(directory), **shape)
            columns.append(dict(time_verbs(Path(directory), shape["tests"], runs, earlier)))
    print_row("", *suites)
    print_row(*["---"] * (len(suites) + 1))
    for name in columns[0]:
        print_row(name, *(f"{c[name].seconds:.2f} s, {c[name].peak_mb:.0f} MB" for c in columns))
    print()


def beside_peer(root, kind, script, runs):
    """The two take turns, so that a slow spell of the machine falls on both."""
    theirs, ours = [sys.executable, script], [SCENARIO]
    lists = (once([*one, "list"], root).output for one in (theirs, ours))
    their_tests, tests = (sorted(re.findall(r"(\S+) implemented\n", text)) for text in lists)
    assert tests == their_tests
    sources = [root / "ts" / f"{test}.c" for test in tests]
    # The script reads only macros, so on real tests it has findings about those with other steps.
    said = [once([*one, "check"], root, status=None) for one in (theirs, ours)]
    assert f"ok: {len(tests)} tests checked" in said[1].output
    ways = {
        "A first run": empty_cache,
        "After editing one C file": partial(touch, sources[0]),
        "After editing one package.md": partial(touch, sources[0].with_name("package.md")),
    }
    for name, prepare in ways.items():
        times = []
        for _ in range(runs):
            prepare()
            pair = [once([*one, "check"], root, status=None) for one in (theirs, ours)]
            assert [one.output for one in pair] == [one.output for one in said]
            times.append([one.seconds for one in pair])
        peer, own = map(statistics.median, zip(*times, strict=True))
        seconds = f"{peer:.3f} s", f"{own:.3f} s"
        print_row(name, f"{len(tests):,} {kind}", *seconds, f"{peer / own:.2f}x")
    step = re.compile(r'^( {4}TEST_STEP\(")', re.MULTILINE)
    last = next(path for path in reversed(sources) if step.search(path.read_text()))
    last.write_text(step.sub(r"\1Planted ", last.read_text(), 1))
    for one in (theirs, ours):  # both read to the end
        assert "Planted" in once([*one, "check"], root, status=1).output


def peer_table(script, real_suites, runs):
    compileall.compile_dir(script.parent, quiet=1)
    with tempfile.TemporaryDirectory() as directory:
        scratch, writers = Path(directory), {"generated": write_suite}
        if real_suites:
            packages = imported_packages(real_suites, script, scratch)
            writers["real"] = partial(write_real_suite, packages=packages, scratch=scratch)
        print_row("`check`", "Tests", "TE's script", "scenario", "Ratio")
        print_row(*["---"] * 5)
        for (kind, write), size in itertools.product(writers.items(), SIZES.values()):
            write(root := scratch / f"{kind}{size['tests']}", size["tests"])
            beside_peer(root, kind, script, runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--te-script", type=Path)
    parser.add_argument("--real-suite", type=Path, action="append", help="a TE suite's test root")
    parser.add_argument("--earlier", type=Path, help="another release, to compare `import` with")
    parser.add_argument("--only", choices=["verbs", "shapes", "peer"])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.te_script and arguments.only in (None, "peer"):
        peer_table(arguments.te_script.resolve(), arguments.real_suite, arguments.runs)
    for name, suites in (("verbs", SIZES), ("shapes", SHAPES)):
        if arguments.only in (None, name):
            table(suites, arguments.runs, arguments.earlier and arguments.earlier.absolute())


if __name__ == "__main__":
    main()
