"""The tutorial's files are written, and its commands typed, as the page has them."""

import re

from tests.support.manual import exchanges, is_shown, page, typed

NAMED_BLOCK = re.compile(r"(?ms)(?:`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```")


def test_the_tutorial_does_what_it_shows(tree):
    folder, commands = tree({}), 0
    for name, language, text in NAMED_BLOCK.findall(page("tutorial")):
        if language != "console":
            tree({name: text})
            continue
        for command, shown in exchanges(text):
            done = typed(command)
            assert is_shown(done.stdout, shown), done.stdout
            assert (done.returncode != 0) == bool(re.search("failed|skipped|finding", shown))
            commands += 1
    assert commands > 5
    assert "Switch it on." in (folder / "report.html").read_text(encoding="utf-8")
