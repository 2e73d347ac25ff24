"""Boot a real Linux in QEMU, log in, and run commands while its kernel logs to the console.

    python tests/benchmarks/linux_console.py --kernel vmlinuz --busybox busybox [--commands 200]

Both files are for x86-64, and BusyBox is linked statically. Debian has them in
linux-image-cloud-amd64 and busybox-static. It also needs qemu-system-x86_64 and cpio.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from timing import SCENARIO

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t devtmpfs dev /dev
hostname board
exec setsid getty -l /bin/login 115200 ttyS0 vt100
"""
LOGGING = (
    '(n=0; while usleep {gap}; do n=$$((n+1)); echo "<3>noise: event $$n" > /dev/kmsg; done) &'
)


def write_image(folder, busybox):
    root = folder / "root"
    for name in ("bin", "dev", "etc", "proc", "root"):
        (root / name).mkdir(parents=True)
    shutil.copy(busybox, root / "bin/busybox")
    (root / "etc/passwd").write_text("root::0:0::/root:/bin/sh\n")
    (root / "etc/profile").write_text("PS1='root@board:\\w# '\n")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio -o -H newc --quiet > ../initrd", shell=True, cwd=root, check=True)


def steps(options):
    qemu = "qemu-system-x86_64 -m 256 -nic none -display none -monitor none -serial stdio"
    qemu += f" -kernel {options.kernel} -initrd initrd -append 'console=ttyS0 printk.devkmsg=on'"
    opening = {"prompt_pattern": r"root@board:\S*# ", "fail_on": "Kernel panic"}
    yield {"command": "open_serial", "script": f"pty:exec {qemu}", **opening}
    yield {"command": "serial_read", "until": "login: ", "timeout_ms": 120_000}
    yield {"command": "serial_write", "script": "root\r"}
    yield {"command": "console", "script": LOGGING.format(gap=options.log_ms * 1000)}
    dice = random.Random(options.seed)
    for _ in range(options.commands):
        a, b = dice.randrange(10**6), dice.randrange(10**6)
        typed = [f"w{dice.randrange(10**6)}" for _ in range(dice.choice([1, 1, 4, 20]))]
        # A log line may cut one word of the output, so the sum comes twice.
        script = f"s=$$(({a} + {b})); echo =$$s= and once more, =$$s= # {' '.join(typed)}"
        expected = [("contains", f"={a + b}="), ("not_contains", typed[-1])]
        assertions = [
            {"extractor": "reply.text", "matcher": matcher, "expected": text}
            for matcher, text in expected
        ]
        yield {"command": "console", "script": script, "assertions": assertions, "timeout_ms": 5000}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", type=os.path.abspath, required=True)
    parser.add_argument("--busybox", type=os.path.abspath, required=True)
    parser.add_argument("--commands", type=int, default=200)
    parser.add_argument("--log-ms", type=int, default=20, help="between two messages of the kernel")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default=SCENARIO)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_image(folder, options.busybox)
        case = {"id": "linux", "title": "Linux", "variants": [{"steps": list(steps(options))}]}
        (folder / "linux.yaml").write_text(json.dumps(case, indent=1))
        began = time.monotonic()
        done = subprocess.run(
            [options.program, "run", "--format=json"], cwd=folder, capture_output=True, check=False
        )
    [result] = json.loads(done.stdout)["results"]
    commands = result["steps"][4 : 4 + options.commands]
    traffic = [each for step in commands for each in step["transcript"] if not each["sent"]]
    logs = b"".join(bytes.fromhex(each["hex"]) for each in traffic).count(b"noise: event")
    right = sum(step["outcome"] == "passed" for step in commands)
    print(
        f"{right} of {options.commands} commands came back right, among {logs} log lines,", end=" "
    )
    print(f"in {time.monotonic() - began:.0f} s with the boot: {result['outcome']}")
    if result["outcome"] != "passed":
        print(result["reason"], *(bytes.fromhex(each["hex"]) for each in traffic[-8:]), sep="\n")
        raise SystemExit(1)


if __name__ == "__main__":
    main()
