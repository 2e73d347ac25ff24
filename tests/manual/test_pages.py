"""What holds for every page: its links lead somewhere, and its commands exist."""

import re

import click
import pytest

from scenario.cli import main
from tests.support.manual import BLOCK, REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def prose(path):
    return BLOCK.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    """The names that GitHub gives the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_files_and_headings(path):
    text = re.sub(r"(`+).*?\1", "", prose(path))
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", prose(REPOSITORY / "README.md")))
    assert {REPOSITORY / name for name in linked} == set(REPOSITORY.glob("docs/*.md"))


@each_page
def test_commands_use_only_verbs_and_options_that_exist(path):
    text = path.read_text(encoding="utf-8").replace("\\\n", " ")
    calls = re.findall(r"(?m)(?:`|^ *\$ |&& )scenario ([a-z]+)([^`|&#\n]*)", text)
    for _, language, block in BLOCK.findall(text):
        if language == "sh":
            calls += re.findall(r"(?m)^ *scenario ([a-z]+)([^|&#\n]*)", block)
    context, unknown = click.Context(main), []
    for verb, rest in calls:
        command = main.get_command(context, verb)
        assert command, verb
        known = {name for option in command.get_params(context) for name in option.opts}
        used = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", re.sub(r'"[^"]*"', "", rest))
        unknown += [f"{verb} {name}" for name in used if name not in known]
    assert unknown == []
