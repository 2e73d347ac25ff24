"""Generated programs, compiled and run, as the judge of which steps are unreached or certain."""

import random
import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest

from scenario.languages.c import LANGUAGE as c
from scenario.languages.c.flow import Flow
from scenario.languages.c.truth import truth
from scenario.languages.interface import Source

PROGRAMS, RUNS = 60, 1000
BUILDS = ([], ["-DX"], ["-DY"], ["-DX", "-DY"])
# TE's macros, as far as they steer control. A run that goes on for too long is given up.
HARNESS = r"""
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf to_cleanup, to_end;
static int result, in_cleanup, has_failed, fuel, bias;
static unsigned long long state;
static void leave(int passed) { result = passed; longjmp(to_end, 1); }
static int burn(void) { if (--fuel < 0) leave(0); return 1; }
static int coin(void) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return burn() && state >> 61 < bias;
}
static void jump(int passed) {
    has_failed |= !passed;
    if (in_cleanup++) leave(passed);
    result = passed;
    longjmp(to_cleanup, 1);
}
#define TRUE 1
#define FALSE 0
#define TEST_START if (setjmp(to_cleanup)) goto cleanup
#define TEST_END return result
#define TEST_SUCCESS jump(1)
#define TEST_STOP jump(0)
#define TEST_FAIL(text) jump(0)
#define TEST_VERDICT(text) jump(0)
#define TEST_SKIP(text) jump(0)
#define TEST_STEP(text) printf(" %s", text)
#define EACH(n) for (int i = 0; i < n && coin(); i++)
#define exit(status) leave(1)
#define abort() leave(0)
static void run(int number, int (*test)(void)) {
    for (volatile int seed = 0; seed < RUNS; seed++) {
        state = seed; result = in_cleanup = has_failed = 0; fuel = 200; bias = 1 + seed % 7;
        printf("%d", number);
        if (!setjmp(to_end)) result = test();
        puts(result && !has_failed ? " passed" : " failed");
    }
}
"""
OPEN = ["coin()"] * 8 + ["coin() && 1", "0 || coin()", "!coin()", "0 == coin()", "(0 && 1, coin())"]
CONSTANT = ["0", "1", "FALSE", "TRUE", "!1", "(0)", "0 && coin()", "coin() || 1", "1 > 2"]
ENDS = ["TEST_SUCCESS;", "TEST_STOP;", 'TEST_FAIL("x");', 'TEST_VERDICT("x");', 'TEST_SKIP("x");']
ENDS += ["abort();", "exit(0);", "return 1;", "return (int)1;"]


class Program:
    """A random test, with helpers and macros. A `plain` one has only what can be told exactly."""

    def __init__(self, rng, number, plain):
        self.rng, self.plain, self.numbers, self.calls = rng, plain, count(), []
        self.text = ""
        for name in (f"M{number}", f"f{number}", f"g{number}"):
            if name[0] == "M":
                end = rng.choice(["", "if (coin()) "]) + rng.choice(ENDS)
                self.text += f"#define {name}() do {{ {end} }} while (0)\n"
            else:
                self.text += f"static int {name}(void) {{ {self.body(2)} return 0; }}\n"
            self.calls.append(f"{name}();")
        self.text += f"int main(void) {{ TEST_START; if (coin()) TEST_STOP; {self.body(5)}\n"
        self.text += f"TEST_SUCCESS; cleanup: {self.body(1)} TEST_END; }}\n"

    def body(self, length):
        text = " ".join(self.statement(2, []) for _ in range(length))
        labels = re.findall(r"\b(l\d+):", re.sub(r"(?s)#ifdef.*#endif", "", text))
        jumps = [f"{{ burn(); goto {label}; }}" for label in labels] or [";"]
        return re.sub("GOTO", lambda _: self.rng.choice(jumps), text)

    def test(self):
        return self.rng.choice(CONSTANT if self.rng.random() < 0.25 else OPEN)

    def statement(self, depth, jumps):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.08:
            return rng.choice(ENDS + jumps * 5)
        if roll < 0.16:
            return f"if (coin()) {{ {rng.choice(ENDS + jumps * 5 + ['GOTO'] * 4)} }}"
        if roll < 0.24:
            return rng.choice(self.calls)
        if roll < 0.55 or not depth:
            return f'TEST_STEP("s{next(self.numbers)}");'

        def one(more=()):
            return self.statement(depth - 1, [*jumps, *more])

        def block(more=(), first=""):
            return f"{{ {first} {' '.join(one(more) for _ in range(rng.randint(0, 3)))} }}"

        def loop():
            return block(["break;", "continue;"], "burn();")

        def case(label):
            return f"{label}: {one(['break;'])} {rng.choice(['break;', ''])}"

        def labelled():
            return f"l{next(self.numbers)}: {one()}"

        forms = [
            block,
            lambda: f"if ({self.test()}) {block()}",
            lambda: f"if ({self.test()}) {block()} else {one()}",
            lambda: f"while ({self.test()}) {loop()}",
            lambda: f"for (; {rng.choice(['', self.test()])};) {loop()}",
            lambda: f"do {loop()} while ({self.test()});",
            lambda: (
                f"switch (coin() + coin()) {{ {one(['break;'])} {case('case 0')} "
                f"{case(rng.choice(['case 1', 'default']))} }}"
            ),
        ]
        if not self.plain:
            forms += [
                labelled,
                lambda: f"if ({self.test()}) {labelled()}",
                lambda: f"EACH(2) {loop()}",
                lambda: f"{{\n#ifdef X\n{one()}\n#else\n{one()}\n#endif\n{one()} }}",
                lambda: f"{{\n#ifdef Y\n{one()} {one()}\n#endif\n}}",
                lambda: f"{{\n#ifdef X\nif ({self.test()})\n#endif\n{one()} }}",
                lambda: f"{{ if ({self.test()})\n#ifdef Y\n{one()}\n#endif\n{one()} }}",
                lambda: (
                    f"\n#ifdef Y\nif ({self.test()}) {{\n#else\nif ({self.test()}) {{\n#endif\n"
                    f"{one()} }}"
                ),
            ]
        return rng.choice(forms)()


def programs_of(seed, plain=False):
    rng = random.Random(seed)
    return [Program(rng, number, plain).text for number in range(PROGRAMS)]


def verdicts_on(text):
    """The steps that are called unreached, and those that are called certain."""
    source = Source(Path("foo.c"), text.encode(), Path())
    findings = c.read(source, None).findings
    assert {finding.rule for finding in findings} <= {"step-unreached"}, text
    unreached = {finding.message.split('"')[1] for finding in findings}
    return unreached, {step.row.text for step in c.logged_steps(source) if step.certain}


def runs_of(programs, builds, folder):
    """For each program, the outcome of each run with the steps that it logged."""
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    tests = "".join(text.replace("int main(", f"int test{n}(") for n, text in enumerate(programs))
    calls = "".join(f"run({n}, test{n});" for n in range(len(programs)))
    (folder / "all.c").write_text(f"{HARNESS}{tests}int main(void) {{ {calls} return 0; }}")
    runs = [[] for _ in programs]
    for flags in builds:
        subprocess.run(["gcc", "-w", f"-DRUNS={RUNS}", *flags, "all.c"], cwd=folder, check=True)
        log = subprocess.check_output([folder / "a.out"], text=True, timeout=120)
        for number, *steps, outcome in map(str.split, set(log.splitlines())):
            runs[int(number)].append((outcome, set(steps)))
    return runs


@pytest.mark.parametrize("seed", range(3))
def test_no_run_logs_an_unreached_step_and_each_pass_logs_the_certain_ones(seed, tmp_path):
    programs, unreached_count, certain_count = programs_of(seed), 0, 0
    for text, runs in zip(programs, runs_of(programs, BUILDS, tmp_path), strict=True):
        unreached, certain = verdicts_on(text)
        for outcome, logged in runs:
            assert not unreached & logged, text
            assert outcome == "failed" or certain <= logged, text
        unreached_count += len(unreached)
        certain_count += len(certain)
    assert unreached_count > 50
    assert certain_count > 20


@pytest.mark.parametrize("seed", range(3))
def test_a_step_that_no_run_logs_is_unreached(seed, tmp_path):
    programs = programs_of(seed, plain=True)
    for text, runs in zip(programs, runs_of(programs, BUILDS[:1], tmp_path), strict=True):
        unreached, _ = verdicts_on(text)
        logged = set().union(*(steps for _, steps in runs))
        never = set(re.findall(r'STEP\("(\w+)', text)) - logged
        assert unreached == never, text


@pytest.mark.parametrize("seed", range(3))
def test_a_function_that_is_not_walked_has_no_dead_code(seed, monkeypatch):
    programs = programs_of(seed, plain=True)
    quickly = [verdicts_on(text)[0] for text in programs]
    monkeypatch.setattr(Flow, "_may_cut_off", lambda *_: True)
    assert [verdicts_on(text)[0] for text in programs] == quickly


TRUTHS = {
    True: ["1", "0x10", "!0", "(TRUE)", "x || 1", "!(x && 0)", "2 >= 2", "n == 3", "!(n < 010)==0"],
    False: ["0", "0UL", "false", "x && 0", "0 && (x || y)", "0 || 0", "-1 > 0", "!n"],
    None: ["x", "", "0 || x", "0 ? x : y", "x = 0", "0 && x, y", "1 & x", "!x == 0", "a[0 && x]"],
}


@pytest.mark.parametrize(("test", "holds"), [(t, holds) for holds in TRUTHS for t in TRUTHS[holds]])
def test_a_condition_is_decided_only_by_its_constants(test, holds):
    assert truth(test, {"n": "3"}) is holds
