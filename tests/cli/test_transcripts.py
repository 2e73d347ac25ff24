from pathlib import Path

import pytest

from tests.support.transcript import examples, files_of, replay

EXAMPLES = [
    pytest.param(files, session, id=f"{path.stem}: {title}")
    for path in sorted(Path(__file__).with_name("transcripts").glob("*.txt"))
    for title, files, session in examples(path)
]


@pytest.mark.parametrize(("files", "session"), EXAMPLES)
def test_transcript(files, session, tree, cli):
    tree(files_of(files))
    assert replay(session, cli) == session
