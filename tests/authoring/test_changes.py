import difflib
import random
import subprocess
from pathlib import Path

import pytest

from scenario.authoring import hunks, sync
from scenario.authoring.changes import Change, HistoryMove, undo_killed_writes, write_all
from scenario.authoring.hunks import patch
from scenario.core.findings import Refusal
from tests.support.samples import markdown


def contents(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {p.relative_to(folder).as_posix(): p.is_dir() or p.read_bytes() for p in paths}


@pytest.fixture
def one_of_each(tree):
    top = tree({name: f"{name}\n" for name in ("edited", "gone", "moved", "both")})
    (top / "both").chmod(0o755)
    return top, [
        Change(top / "edited", b"edited\n", b"other\r\nend"),
        Change(top / "new/deep/file", None, b"new\n"),
        Change(top / "gone", b"gone\n", None),
        Change(top / "to/moved here", b"moved\n", b"moved\n", top / "moved"),
        Change(top / "to/both", b"both\n", b"both\nmore\n", top / "both"),
    ]


DONE = {
    **dict.fromkeys(["new", "new/deep", "to"], True),
    "edited": b"other\r\nend",
    "new/deep/file": b"new\n",
    "to/moved here": b"moved\n",
    "to/both": b"both\nmore\n",
}


def test_every_kind_of_change_is_written(one_of_each):
    top, changes = one_of_each
    write_all(changes)
    assert contents(top) == DONE
    assert (top / "to/both").stat().st_mode & 0o777 == 0o755


def test_git_applies_the_patch_to_the_same_end(one_of_each, need):
    top, changes = one_of_each
    subprocess.run([need("git"), "init", "-q"], check=True)
    subprocess.run([need("git"), "apply"], input=patch(changes), check=True)
    assert contents(top) == DONE


def test_git_applies_a_move_from_a_folder_of_the_repository(tree, need, monkeypatch):
    top = tree({"pkg/old": "text\n"})
    subprocess.run([need("git"), "init", "-q"], check=True)
    monkeypatch.chdir("pkg")
    move = Change(top / "pkg/new", b"text\n", b"text\n", top / "pkg/old")
    subprocess.run([need("git"), "apply"], input=patch([move]), check=True)
    assert contents(top) == {"pkg": True, "pkg/new": b"text\n"}


@pytest.mark.parametrize("name", ["edited", "gone", "moved", "to/both", "new/deep/file"])
def test_one_file_that_changed_meanwhile_stops_all(one_of_each, tree, name):
    top, changes = one_of_each
    before = contents(tree({name: "someone's edit"}))
    with pytest.raises(Refusal, match=f"{name}:1: exists: the file changed"):
        write_all(changes)
    assert contents(top) == before


@pytest.mark.parametrize("fault", [PermissionError, KeyboardInterrupt])
def test_a_fault_at_the_last_change_undoes_the_others(one_of_each, monkeypatch, fault):
    top, changes = one_of_each
    before, rename = contents(top), Path.rename

    def failing(path, target):
        if target == changes[-1].path:
            raise fault
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(fault):
        write_all(changes)
    assert contents(top) == before


def test_a_write_that_still_goes_on_is_not_taken_for_a_killed_one(one_of_each, cache, monkeypatch):
    top, changes = one_of_each
    seen = []

    def look_around(_):
        seen.extend([*cache.glob("undo/*"), *undo_killed_writes(top)])

    monkeypatch.setattr(HistoryMove, "carry_out", look_around)
    write_all(changes, HistoryMove(top, "old", "new"))
    assert [log.parent.name for log in seen] == ["undo"]
    assert contents(top) == DONE


def test_changes_are_written_with_no_cache_directory(one_of_each, monkeypatch):
    top, changes = one_of_each
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    write_all(changes)
    assert contents(top) == DONE


def test_two_links_to_one_file(tree):
    top = tree({"real": "old"})
    (top / "link").symlink_to("real")
    with pytest.raises(Refusal):
        write_all([Change(top / "link", b"old", b"one"), Change(top / "real", b"old", b"two")])
    write_all([Change(top / "link", b"old", b"new"), Change(top / "real", b"old", b"new")])
    assert (top / "link").is_symlink()
    assert (top / "real").read_text() == "new"


def test_sync_does_not_overwrite_a_file_that_was_edited_meanwhile(tree, cli, monkeypatch):
    code = 'int main(void) { TEST_STEP("Open."); }\n'
    described = markdown([(1, "Close.")])
    other = described.replace("# pkg", "# a")
    tree({"a/foo.c": code, "a/package.md": other, "pkg/foo.c": code, "pkg/package.md": described})
    plan = sync.sync

    def plan_while_someone_saves(*arguments, **options):
        planned = plan(*arguments, **options)
        tree({"pkg/foo.c": code + "/* an hour's work */\n"})
        return planned

    monkeypatch.setattr(sync, "sync", plan_while_someone_saves)
    result = cli("sync")
    assert result.exit_code != 0
    assert "pkg/foo.c:1: exists: the file changed while" in result.output
    assert Path("pkg/foo.c").read_text() == code + "/* an hour's work */\n"
    assert Path("a/foo.c").read_text() == code


@pytest.mark.parametrize("seed", range(10))
def test_git_applies_the_patch_of_any_edits(tree, need, seed):
    rng, top, changes = random.Random(seed), tree({}), []
    for number in range(20):
        kinds = rng.choice([2, 30, 10**6])

        def lines(count, kinds=kinds):
            ends = rng.choices([b"\n", b"\r\n", b"\r", b"\f"], [30, 1, 1, 1], k=count)
            return [b"%d%s" % (rng.randrange(kinds), end) for end in ends]

        old = lines(rng.choice([1, 5, 300]))
        new = old.copy()
        for _ in range(rng.randint(1, 9)):
            at = rng.randint(0, len(new))
            new[at : at + rng.choice([0, 1, 150])] = lines(rng.choice([0, 1, 150]))
        changes.append(Change(top / f"{number}", b"".join(old), b"".join(new)))
        changes[-1].path.write_bytes(changes[-1].before)
    subprocess.run([need("git"), "apply", "--whitespace=nowarn"], input=patch(changes), check=True)
    assert [change.path.read_bytes() for change in changes] == [c.after for c in changes]


@pytest.mark.parametrize("code", [b"work(%d);\n", b"work();%.0a\n"], ids=["unique", "repeated"])
def test_thousands_of_edits_give_a_tight_diff_from_small_comparisons(code, monkeypatch):
    cells = []

    def counted(junk, left, right, autojunk):
        cells.append(len(left) * len(right))
        return difflib.SequenceMatcher(junk, left, right, autojunk)

    monkeypatch.setattr(hunks, "SequenceMatcher", counted)
    old, new = (
        b"".join(b"%s %d\n" % (word, n) + code % n for n in range(3000)) for word in (b"a", b"b")
    )
    signs = [line[:1] for line in hunks.hunks(old, new)]
    assert signs.count(b"+") == signs.count(b"-") == 3000
    assert sum(cells) < 6000 * 200


@pytest.mark.parametrize("size", [1, 150, 700])
def test_a_long_cut_or_insertion_leaves_the_lines_around_it_paired(size):
    lines = [b"<run %d>\n" % n if n % 5 == 0 else b"same %d\n" % (n % 5) for n in range(2000)]
    whole, cut = b"".join(lines), b"".join(lines[:300] + lines[300 + size :])
    for old, new, added, removed in ((whole, cut, 0, size), (cut, whole, size, 0)):
        signs = [line[:1] for line in hunks.hunks(old, new)]
        assert (signs.count(b"+"), signs.count(b"-")) == (added, removed)


def test_code_that_repeats_under_every_reworded_step_is_not_shown_as_changed():
    def version(word):
        steps = (b"%s %d\n{\nsend();\nreceive();\n}\n" % (word, n) for n in range(600))
        return b"".join(
            step + (b"" if n % 90 else b"once %d\n" % n) for n, step in enumerate(steps)
        )

    signs = [line[:1] for line in hunks.hunks(version(b"old"), version(b"new"))]
    assert signs.count(b"+") == signs.count(b"-") == 600
