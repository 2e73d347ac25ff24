import subprocess
import sys

import pytest

# The first process waits after the fork until the helper has begun an item, and says so.
PROGRAM = """
import os
from scenario.core.workers import for_each

os.sched_getaffinity = lambda pid: {{0, 1}}
first, (begun, begin) = os.getpid(), os.pipe()
os.register_at_fork(after_in_parent=lambda: print(os.read(begun, 6).decode()))

def work(n):
    if os.getpid() != first:
        os.write(begin, b"helped")
        {helper}
    return -n

print(for_each(work, range({count}), 10**6))
"""


@pytest.mark.parametrize(
    "helper", ["pass", "os._exit(1)", "1 / 0"], ids=["sound", "dies", "raises"]
)
@pytest.mark.parametrize("count", [2, 256, 1000])
def test_every_result_comes_in_order_whatever_becomes_of_a_helper(helper, count):
    """In a process of its own, since one with threads does not fork."""
    command = [sys.executable, "-c", PROGRAM.format(helper=helper, count=count)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"helped\n{[-n for n in range(count)]}\n"
