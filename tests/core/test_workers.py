import subprocess
import sys

import pytest

WORK = {
    "sound helpers": "lambda n: -n",
    "a helper that dies": "lambda n: -n if os.getpid() == first else os._exit(1)",
    "a helper that raises": "lambda n: -n if os.getpid() == first else 1 / 0",
}


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
@pytest.mark.parametrize("count", [2, 256, 1000])
def test_every_result_comes_in_order(work, count):
    """In a process of its own, since one with threads does not fork."""
    code = "import os; from scenario.core.workers import for_each; first = os.getpid()\n"
    code += f"print(for_each({work}, range({count}), 10**6))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == f"{[-n for n in range(count)]}\n"
