import re
from collections import defaultdict
from pathlib import Path

import scenario


def test_no_public_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in Path(scenario.__file__).parent.rglob("*.py"):
        for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text("utf-8")):
            homes[name].append(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
