import random

import pytest

from scenario.bench.driver import RawReply
from scenario.steps.expect.paths import extract, parse_extractor
from scenario.steps.expect.values import Missing
from scenario.steps.placeholders import Unusable

CARD = "6f0e 8402a001 00 a507 bf0c04 5f2d0164 9000"


def read(path, digits):
    return extract(parse_extractor(path), RawReply(data=bytes.fromhex(digits)))


@pytest.mark.parametrize(
    ("path", "value", "span"),
    [
        ("reply.hex[:-4].tlv[6f/84]", "a001", (4, 6)),
        ("reply.hex[:-4].tlv[6F/0xA5/BF0C/5F2D]", "64", (15, 16)),
        ("reply.hex[:-4].tlv[6f].tlv[84][2:]", "01", (5, 6)),
    ],
)
def test_a_value_is_found_by_its_tags(path, value, span):
    found = read(path, CARD)
    assert (found.value, found.span) == (value, span)


@pytest.mark.parametrize(
    ("path", "digits", "words"),
    [
        ("reply.hex[:-4].tlv[84]", CARD, "no tag 84"),
        ("reply.hex.tlv[5a]", "5a0301", "past the end"),
        ("reply.hex.tlv[5a]", "5a0101 9f", "no length"),
        ("reply.hex.tlv[5a]", "5a800100", "definite"),
        ("reply.hex[1:].tlv[5a]", "5a00", "half a byte"),
    ],
)
def test_what_is_absent_or_unsound_is_not_there(path, digits, words):
    assert words in read(path, digits).value.reason


@pytest.mark.parametrize("path", ["hex.tlv[7f]", "hex.tlv[]", "hex.tlv[8401]", "text.tlv[84]"])
def test_a_path_that_could_never_match_is_refused(path):
    with pytest.raises(Unusable, match="tlv"):
        parse_extractor(f"reply.{path}")


def test_a_json_key_may_be_named_tlv():
    assert read("reply.json.tlv[0]", b'{"tlv": [7]}'.hex()).value == 7


def encoded(tag, value):
    size = len(value).to_bytes(2).lstrip(b"\0") or b"\0"
    return tag + (size if len(value) < 128 else bytes([0x80 + len(size)]) + size) + value


@pytest.mark.parametrize("seed", range(3))
def test_any_nested_value_is_found_and_any_damage_is_survived(seed):
    chance = random.Random(seed)
    for _ in range(300):
        value = data = chance.randbytes(chance.choice([0, 1, 127, 128, 300]))
        tags = chance.choices([b"\x61", b"\x7f\x49", b"\xbf\x81\x01"], k=chance.randint(1, 4))
        for tag in reversed(tags):
            data = encoded(b"\x80", chance.randbytes(3)) + encoded(tag, data)
        path = f"reply.hex.tlv[{'/'.join(tag.hex() for tag in tags)}]"
        assert read(path, data.hex()).value == value.hex()
        assert isinstance(read(path, data[: chance.randrange(len(data))].hex()).value, Missing)
        assert isinstance(read(path, chance.randbytes(20).hex()).value, str | Missing)
