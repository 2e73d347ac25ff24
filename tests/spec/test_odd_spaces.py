"""Whichever space of a file is an unusual one, the file reads as before or the space is named."""

import re

import pytest

FILES = {
    "pkg/package.md": """# pkg: Package

## foo: Foo test

Check the port.

- **Status:** active

Parameters:

- `size`: Bytes
  - `1`
- `mode`: How

Steps:

1. Open it.
   - Look.
2. Close it.
""",
    "pkg/foo.yaml": """variants:
  - protocol: CCC
    steps:
      - step: [Open it., Look.]
        command: shell
        script: 'true'
      - {step: Close it., command: shell, script: 'true'}
""",
    "scenario.toml": 'root = "."\nignore = ["leftover", "parameter-unused"]\n',
}


@pytest.mark.parametrize("name", FILES)
def test_a_no_break_space_anywhere(name, tree, cli):
    def seen():
        return cli("check").output + cli("show", "pkg/foo").output

    tree(FILES)
    clean, text = seen(), FILES[name]
    assert clean.startswith("ok: 1 test checked")
    for space in re.finditer(" ", text):
        tree({name: f"{text[: space.start()]}\xa0{text[space.end() :]}"})
        line = text.count("\n", 0, space.start()) + 1
        named = f"line {line} has a no-break or other unusual space (U+00A0)"
        output = seen()
        assert output == clean or named in output, (line, space.start())
