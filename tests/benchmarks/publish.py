"""Publishing a large suite, and searching its site in Chromium.

usage: python tests/benchmarks/publish.py [SUITE]     by default 1,200 generated C tests
"""

import shutil
import sys
import tempfile
from pathlib import Path

from c_suites import write_suite
from timing import SCENARIO, empty_cache, once, print_row

sys.path.insert(0, str(Path(__file__).parents[2]))

# Types a text letter by letter, and gives the slowest answer with its layout, and the hits.
TYPING = """text => {
    const box = document.querySelector("[type=search]");
    const times = [...text].map((_, at) => {
        const start = performance.now();
        box.value = text.slice(0, at + 1);
        box.dispatchEvent(new Event("input"));
        document.getElementById("found").offsetHeight;
        return performance.now() - start;
    });
    return [Math.max(...times), document.querySelectorAll("#found a").length];
}"""


def main():
    from tests.support.browser import chromium

    with tempfile.TemporaryDirectory() as folder:
        root, site = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/ts"), Path(folder, "site")
        if not sys.argv[1:]:
            write_suite(root, 1200)
        empty_cache()
        for name in ("Publish, with no cache", "Publish again"):
            measure = once([SCENARIO, "publish", site, "-t", "."], root)
            tests = len(list(site.glob("tests/**/*.html")))
            print_row(f"{name} ({tests:,} tests)", f"{measure.seconds:.1f} s")
        with chromium(shutil.which("chromium")) as browser:
            page = browser.new_page()
            page.goto(next(site.glob("tests/**/*.html")).as_uri())
            page.fill("[type=search]", "e")
            page.wait_for_selector("#found a")
            slowest, hits = page.evaluate(TYPING, page.inner_text("h1"))
            assert hits
            print_row("The slowest answer to a key", f"{slowest:.0f} ms")


if __name__ == "__main__":
    main()
