"""The guard's program: it kills the processes that it was told of, if their driver dies.

Each bench starts one, so it imports nothing until there is something to kill. Its argument is the
path of `system.py`.
"""

import sys


def main() -> None:
    watched: dict[int, str] = {}  # the time at which each started
    for line in sys.stdin:
        order, pid, *started = line.split()
        if order == "watch":
            watched[int(pid)] = "".join(started)
        else:
            del watched[int(pid)]
    if watched:
        from importlib.machinery import SourceFileLoader
        from types import ModuleType

        system = ModuleType("system")
        SourceFileLoader("system", sys.argv[1]).exec_module(system)
        for leader, then in watched.items():
            if system.start_time(leader) in (then, ""):  # or else another process has its pid
                system.kill_tree(leader)


if __name__ == "__main__":
    main()
