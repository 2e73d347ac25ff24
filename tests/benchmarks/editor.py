"""Time how soon a finding follows a keystroke in `scenario lsp`, beside TE's script on that suite.

python -m tests.benchmarks.editor [--te-script PATH/scenario.py] [--tests 5000] [--per-package 20]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.c_suites import write_suite
from tests.benchmarks.timing import median, print_row
from tests.support.editor import Editor, uri

KEYSTROKES = 100
TYPED_AFTER = {"ts/p0/package.md": "Steps:\n\n1. ", "ts/p0/t0.c": 'TEST_STEP("'}


def keystrokes(editor, name, after):
    """Seconds from sending each letter to receiving a finding that quotes it."""
    text = editor.text(name)
    editor.open(name)
    assert editor.findings() == []
    for count in range(1, KEYSTROKES + 1):
        time.sleep(0.05)
        word, start = "z" * count + "q", time.perf_counter()
        editor.type(name, text.replace(after, after + word, 1))
        while not any(f'"{word}' in one.message for one in editor.client.diagnostics[uri(name)]):
            editor.next_findings()
        yield time.perf_counter() - start
    editor.close(name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--te-script", type=Path)
    parser.add_argument("--tests", type=int, default=5000)
    parser.add_argument("--per-package", type=int, default=20)
    arguments = parser.parse_args()
    script = arguments.te_script and arguments.te_script.resolve()
    with tempfile.TemporaryDirectory() as root:
        write_suite(Path(root), arguments.tests, arguments.per_package)
        os.chdir(root)
        peer = script and median([sys.executable, script, "check"], root, runs=3)
        assert not peer or peer.output == "ok\n"
        start, editor = time.perf_counter(), Editor()
        editor.findings()
        print(f"Ready after {time.perf_counter() - start:.2f} s, with no cache.\n")
        assert len(editor.search("")) == arguments.tests
        print_row("Typing in", "Median", "95th percentile", "TE's script", "Ratio")
        print_row(*["---"] * 5)
        for name, after in TYPED_AFTER.items():
            times = [*keystrokes(editor, name, after)]
            middle, late = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            beside = (
                (f"{peer.seconds:.2f} s", f"{peer.seconds / middle:.0f}x") if peer else ("", "")
            )
            print_row(Path(name).name, f"{middle * 1000:.0f} ms", f"{late * 1000:.0f} ms", *beside)
        editor.quit()


if __name__ == "__main__":
    main()
