import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from scenario.reports.pages import markdown
from tests.support.published import FILES, LAMP
from tests.support.writing import case, shell


@pytest.fixture
def site(tree):
    return tree(FILES) / "site"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_link_leads_somewhere(site, cli):
    cli("run", "--project", "home")
    assert cli("publish", site).output == "published 3 tests with results: site/index.html\n"
    links = [
        (page, link)
        for page in site.rglob("*.html")
        for link in re.findall(r'(?:href|src)="(?!data:|https:)([^"]*)"', page.read_text("utf-8"))
    ]
    assert len(links) > 80
    for page, link in links:
        file, _, anchor = link.partition("#")
        text = (page.parent / unquote(file) if file else page).read_text("utf-8")
        assert not anchor or f'id="{anchor}"' in text


def test_advice_and_comments_are_in_no_file(site, cli):
    cli("run", "--project", "home")
    cli("publish", site)
    everything = b"".join(contents(site).values())
    assert b"Filaments glow" in everything
    assert re.findall(rb"ADVICE.*|PRIVATE|licence|@[pcb] ", everything) == []


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Set @p a_b_ to @c -1.", "Set <code>a_b_</code> to <code>-1</code>."),
        (
            "@b bind(), @a len and @p *s->n",
            "<strong>bind()</strong>, <em>len</em> and <code>*s-&gt;n</code>",
        ),
        ("`@p x` @p `y` @c <b>", "<code>x</code> <code>y</code> &lt;b&gt;"),
        ('@ref a-b "Title" @anchor here@n', "Title "),
        ("me@c example, `a@p b`", "me@c example, <code>a@p b</code>"),
        ("[a](javascript:alert(1)) ![b](https://example.com/b.png)", "[a](javascript:alert(1)) b"),
    ],
)
def test_doxygen_marks_are_rendered(text, html):
    assert markdown.inline(text) == html


def test_a_picture_from_outside_the_suite_is_not_published(tree, cli):
    root = tree({"secret.gif": b"GIF", "s/scenario.toml": "", "s/lamp/package.md": LAMP})
    (root / "s/lamp/wiring.gif").symlink_to(root / "secret.gif")
    cli("publish", "site", "-t", "s")
    assert "<img" not in Path("site/packages/lamp.html").read_text("utf-8")


def test_results_can_be_left_out_and_their_page_goes(site, cli):
    cli("run", "--project", "home")
    cli("publish", site)
    assert cli("publish", site, "--no-results").output == "published 3 tests: site/index.html\n"
    assert not (site / "coverage.html").exists()
    assert b"230 volts" not in b"".join(contents(site).values())


def test_it_deletes_its_own_old_pages_and_nothing_else(site, cli, tree):
    cli("publish", site)
    page = (site / "tests/lamp/dim.html").read_bytes()
    (site / "tests/lamp/dim.html").write_bytes(page.replace(b"\n", b"\r\n"))  # as git may
    theirs = {"site/CNAME": b"x", "site/tests/lamp/copy.html": page, "site/coverage.html": b"mine"}
    tree({**theirs, "lamp/package.md": LAMP.replace("## dim:", "## fade:")})
    Path("fan/a b#c.yaml").unlink()
    assert cli("publish", site).exit_code == 0
    assert sorted(path.name for path in (site / "tests").rglob("*")) == [
        "copy.html",
        "fade.html",
        "lamp",
        "switch.html",
    ]
    assert {name: Path(name).read_bytes() for name in theirs} == theirs


@pytest.mark.parametrize("how", ["foreign", "edited", "linked"])
def test_it_writes_nothing_if_another_s_file_is_in_the_way(site, cli, tree, how):
    cli("publish", site)
    page = site / "tests/lamp/switch.html"
    if how == "linked":
        page.symlink_to(page.rename(site / "elsewhere"))
    else:
        page.write_bytes(
            b"mine" if how == "foreign" else page.read_bytes().replace(b"glow", b"shine")
        )
    before = contents(site)
    tree({"lamp/package.md": LAMP.replace("dims", "fades")})
    answer = cli("publish", site)
    assert (answer.exit_code, contents(site)) == (2, before)
    assert "site/tests/lamp/switch.html would be replaced" in answer.stderr


def test_nor_if_a_file_stands_where_a_folder_must(site, cli, tree):
    tree({"site/tests": "mine"})
    assert "site/tests would be replaced" in cli("publish", site).stderr
    assert contents(site) == {site / "tests": b"mine"}


def test_markdown_that_could_lose_a_test_is_refused(site, cli, tree):
    tree({"lamp/package.md": LAMP + "\n- [gone](gone.md)\n"})
    answer = cli("publish", site)
    assert (answer.exit_code, site.exists()) == (1, False)
    assert "test-link" in answer.stderr


def test_advice_in_a_case_file_is_left_out(tree, cli):
    texts = {
        "description": "The door opens.\n\n> Borrow the hidden key.\n\nThen it shuts.",
        "preconditions": ["> 5 V", "> impl: use the hidden supply"],
        "acceptance": "It is quiet.\n> **impl:** listen with the hidden microphone",
    }
    tree({"door.yaml": case(shell("true"), **texts)})
    assert cli("publish", "site").exit_code == 0
    assert not [path for path in Path("site").rglob("*.*") if "the hidden" in path.read_text()]
    page = Path("site/tests/door.html").read_text()
    for text in ("The door opens.", "Then it shuts.", "&gt; 5 V", "It is quiet."):
        assert text in page
