"""Run a program behind a bad serial line: noisy_relay.py SEED FAULTS PROGRAM [ARGUMENT...]

Its output comes in pieces of any size, with short stalls. FAULTS may name any of these:
logs, which fall between any two bytes; loss, of one character of each echo; and change, of one.
"""

import os
import pty
import random
import select
import sys
import termios
import time
import tty

LOG_SPACING = 30  # bytes at least between two log lines, so that they leave some words whole
MESSAGES = ["mmc0: new SDHC card at address 59b4", "rtc: time set", "usb 2-1: reset device 3"]


class Line:
    def __init__(self, seed, faults):
        self.dice, self.faults = random.Random(seed), faults
        self.has_been_typed_at = False
        self.since_log = 0
        self.countdowns = {}  # for each fault of an echo, the characters that precede it

    def note_typing(self, data):
        if size := sum(byte > 0x20 for byte in data):
            self.has_been_typed_at = True
            kinds = {"loss", "change"}.intersection(self.faults)
            self.countdowns = {kind: self.dice.randrange(size) for kind in sorted(kinds)}

    def spoil(self, data):
        return b"".join(self.spoil_echo(byte) + self.log_line() for byte in data)

    def spoil_echo(self, byte):
        if byte == ord("\n"):
            self.countdowns = {}
        elif chr(byte).isalpha():
            self.countdowns = {kind: left - 1 for kind, left in self.countdowns.items()}
            if self.countdowns.get("loss") == -1:
                return b""
            if self.countdowns.get("change") == -1:
                return b"~"
        return bytes([byte])

    def log_line(self):
        self.since_log += 1
        is_due = self.since_log > LOG_SPACING and self.dice.random() < 0.04
        if not (is_due and self.has_been_typed_at and "logs" in self.faults):
            return b""
        self.since_log = 0
        return f"[{self.dice.uniform(0, 500):11.6f}] {self.dice.choice(MESSAGES)}\r\n".encode()


def pass_on(data, dice):
    while data:
        size = dice.choice([1, 1, 2, 7, 40])
        data = data[os.write(1, data[:size]) :]
        time.sleep(0.02 if dice.random() < 0.02 else 0.0002)


def main(seed, faults, *program):
    tty.setraw(0, termios.TCSANOW)
    child, terminal = pty.fork()
    if child == 0:
        termios.tcsetwinsize(0, (24, 80))
        os.execvp(program[0], program)
    line, dice = Line(seed, faults.split("+")), random.Random(seed)
    try:
        while True:
            if terminal in select.select([0, terminal], [], [])[0]:
                pass_on(line.spoil(os.read(terminal, 1024)), dice)
            elif typed := os.read(0, 1024):
                line.note_typing(typed)
                os.write(terminal, typed)
            else:
                return
    except OSError:  # either side has hung up
        return


if __name__ == "__main__":
    main(*sys.argv[1:])
