"""Random scenarios as (depth, text) rows, and the files that hold them."""

import itertools
import subprocess
from pathlib import Path

from tests.support.step_trees import WORDS

HEAD = "# pkg: Package\n\n## foo: Foo test\n\nCheck the port.\n\n"
C_WORDS = ["%", "%d", "100%", "%%", "??/", "??!", "/*", "*/", "//", "\\x4", "\u202e", "<if>", "&"]
ANY_WORDS = [word for word in WORDS + C_WORDS if "`" not in word]
SKIPPED = 77  # the stand-in header's exit status

_fresh = itertools.count()


def any_text(rng):
    """It opens with a letter, or markdown might read it as something other than a paragraph."""
    return " ".join(["Do", *rng.choices(ANY_WORDS, k=rng.choice([0, 1, 3, 9, 30]))])


def repeating_text(rng):
    return rng.choice(["Wait.", "Send.", "Check.", new_text(rng)])


def new_text(rng):
    return f"{rng.choice(['Open', 'Close', 'Read the'])} port {next(_fresh)}."


def random_rows(rng, text, most=12):
    rows = []
    for _ in range(rng.randint(1, most)):
        rows.append((rng.randint(1, rows[-1][0] + 1) if rows else 1, text(rng)))
    return rows


def is_tree(rows):
    depths = [0, *(depth for depth, _ in rows)]
    return bool(rows) and all(0 < b <= a + 1 for a, b in itertools.pairwise(depths))


def edit(rng, rows, kind, text=new_text):
    """The rows after one edit of a kind, or None if that did not give another tree."""
    rows, before = list(rows), rows
    at = rng.randrange(len(rows))
    depth, words = rows[at]
    if kind == "insert":
        rows.insert(rng.randint(0, len(rows)), (rng.randint(1, 4), text(rng)))
    elif kind == "delete":
        del rows[at]
    elif kind == "reword":
        rows[at] = (depth, text(rng))
    elif kind == "depth":
        rows[at] = (depth + rng.choice([-1, 1]), words)
    else:
        rows.insert(rng.randrange(len(rows)), rows.pop(at))
        if [words for _, words in rows] == [words for _, words in before]:
            return None
    return rows if is_tree(rows) and rows != before else None


def markdown(rows, note=lambda text: ""):
    """A package whose first step is on line 9. Each step may have a note under it."""
    lines = []
    for depth, text in rows:
        lines.append(f"{'  ' * (depth - 1)}- {text}\n")
        if note(text):
            lines.append(f"\n{'  ' * depth}{note(text)}\n\n")
    return f"{HEAD}Steps:\n\n{''.join(lines)}"


def run_c(gcc, path):
    """Build a test against the stand-in header, and give its exit status and logged rows."""
    flags = ["-Wall", "-W", "-Werror", "-trigraphs", "-I", Path(__file__).with_name("standin")]
    subprocess.run([gcc, *flags, path, "-o", "test.out"], check=True)
    done = subprocess.run(["./test.out"], capture_output=True)
    lines = (line.decode().partition(" ") for line in done.stdout.split(b"\n")[:-1])
    return done.returncode, [(int(depth), text) for depth, _, text in lines]
