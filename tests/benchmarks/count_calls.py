"""Call scenario, and write into a file how many function calls each of its processes made.

    python tests/benchmarks/count_calls.py FILE ARGUMENT...

Calls of built-in functions count too, as they do in cProfile.
"""

import atexit
import os
import sys
import threading

from scenario.__main__ import start


class Counter:
    def __init__(self, path):
        self.path, self.calls = os.path.abspath(path), 0

    def note(self, frame, event, argument):
        if event in ("call", "c_call"):
            self.calls += 1

    def reset(self):
        self.calls = 0

    def write(self):
        with open(self.path, "a") as file:
            print(self.calls, file=file)


def main():
    counter, usual_exit = Counter(sys.argv.pop(1)), os._exit

    def write_and_exit(status):  # a forked process ends so
        counter.write()
        usual_exit(status)

    os._exit = write_and_exit
    os.register_at_fork(after_in_child=counter.reset)
    atexit.register(counter.write)
    threading.setprofile(counter.note)
    sys.setprofile(counter.note)
    start()


if __name__ == "__main__":
    main()
