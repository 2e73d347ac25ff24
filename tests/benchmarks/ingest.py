"""Ingesting a generated log of 1 GB, beside a bare `iterparse` over the same file.

usage: python tests/benchmarks/ingest.py [MEGABYTES]
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import SCENARIO, print_row

DEMO = Path(__file__).parents[1] / "evidence/logs/demo"
BARE = """if True:
    import sys, xml.etree.ElementTree as tree
    for _, element in tree.iterparse(sys.argv[1]):
        element.clear()"""
CALL = (
    '<msg level="RING" entity="demo/set_mtu" user="TAPI RPC" ts_val="1798883447.629851" '
    'ts="09:50:47.629" nl="1">RPC (Agt_A,pco_iut[1:2:0]): send(5, 0x7f00, 1500, 0) -&gt; 1500 (OK)'
    "</msg>\n"
)


def write_log(path, size, calls):
    """Repeats the real log's tests with new values, and gives the number of iterations."""
    text = gzip.decompress((DEMO / "log.xml.gz").read_bytes()).decode()
    start, end = text.index('<pkg test_id="2"'), text.rindex("</branch>")
    body = re.sub(r"(?=</logs>\n</test>)", CALL * calls, text[start:end])
    body = body.replace("<params>", '<params><param name="round" value="ROUND"/>')
    rounds = size // len(body) + 1
    with path.open("w") as file:
        file.write(text[:start])
        file.writelines(body.replace("ROUND", str(number)) for number in range(rounds))
        file.write(text[end:])
    return rounds * 12


def measured(command, root):
    """Gives the seconds of CPU time, the peak in MB and the output."""
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def main(megabytes=1000):
    print_row("Messages in a test", "Iterations", "`iterparse`", "`ingest`", "Speed", "Memory")
    print_row(*["---"] * 6)
    for calls in (0, 300):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(shutil.copytree(DEMO / "ts", Path(folder, "ts")))
            (root / "scenario.toml").touch()
            count = write_log(root / "log.xml", int(megabytes) * 10**6, calls)
            bare, _, _ = measured([sys.executable, "-c", BARE, "log.xml"], root)
            ours, peak, output = measured([SCENARIO, "ingest", "log.xml"], root)
            assert f"{count // 6:,} passed" in output, output
            figures = f"{bare:.1f} s", f"{ours:.1f} s", f"{bare / ours:.2f}x", f"{peak:.0f} MB"
            print_row(str(18 + calls), f"{count:,}", *figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
