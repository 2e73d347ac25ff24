import base64
import html
import json
import random
import re
import shlex
import subprocess
from urllib.parse import quote, urlencode

import pytest

from scenario.run.execute.masking import Masker, starred

SECRET = "s3/cr'\"é t\\x"
SPELLINGS = {
    "as it is": SECRET,
    "as a modem echoes it": SECRET.encode().upper().decode(),
    "hex": SECRET.encode().hex(),
    "spaced upper-case hex": SECRET.encode().hex(" ").upper(),
    "C array": ", 0x".join(f"{byte:02x}" for byte in SECRET.encode()),
    "JSON": json.dumps(SECRET)[1:-1],
    "URL": quote(SECRET),
    "URL component": quote(SECRET, safe=""),
    "a form": urlencode({"key": SECRET}).removeprefix("key="),
    "base64": base64.b64encode(SECRET.encode()).decode().rstrip("="),
    "XML": SECRET.replace('"', "&quot;").replace("'", "&apos;"),
    "HTML": html.escape(SECRET),
    "UTF-16": SECRET.encode("utf-16-le").decode("latin-1")[:-1].replace("é", "\udce9"),
    "a list of bytes": str(list(SECRET.encode()))[1:-1],
    "repr": repr(SECRET)[1:-1],
    "repr of bytes": repr(SECRET.encode())[2:-1],
    "single quotes": SECRET.replace("'", "'\\''"),
    "shell word": shlex.quote(SECRET)[1:-1],
}


@pytest.mark.parametrize("spelt", SPELLINGS.values(), ids=SPELLINGS)
def test_a_secret_is_found_in_each_spelling(spelt):
    masker, data = Masker([SECRET]), f"<<{spelt}>>".encode(errors="surrogateescape")
    assert masker.text(f"<<{spelt}>>") == "<<***>>"
    assert masker.spans(data) == ((2, len(data) - 2),)


@pytest.mark.parametrize(
    ("secret", "data", "masked"),
    [
        ("C0 FF EE 01", b"\1\xc0\xff\xee\1\2", b"\1****\2"),
        ("0xC0FFEE01", b"key=c0:ff:ee:01;", b"key=***********;"),
        ("12345", b"\0\x81\x23\x45\0", b"\0***\0"),
        ("one\ntwo\n", b"[one\r\ntwo]", b"[********]"),
        ("abab", b"xababab.", b"x******."),
    ],
)
def test_bytes_keep_their_offsets(secret, data, masked):
    assert starred(data, Masker([secret]).spans(data)) == masked


def test_a_secret_cut_short_by_the_end_of_the_output_is_masked():
    assert Masker(["hunter2-hunter3"]).spans(b"pw hunter2-hu", head=4) == ((3, 13),)


@pytest.mark.parametrize("seed", range(5))
def test_no_secret_survives_however_they_overlap(seed):
    chance = random.Random(seed)
    for _ in range(100):
        secrets = ["".join(chance.choices("xyz", k=chance.randint(2, 5))) for _ in range(3)]
        text = "".join(chance.choices([*secrets, *"xyz."], k=12))
        masker = Masker(secrets)
        stars = starred(text.encode(), masker.spans(text.encode())).decode()
        assert not any(
            secret in masked for secret in secrets for masked in (stars, masker.text(text))
        )
        assert stars.count(".") == text.count(".")


def hexdump(data):
    rows = [data[at : at + 16] for at in range(0, len(data), 16)]
    return "".join(
        f"{16 * n:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  "
        f"|{''.join(chr(c) if 32 <= c < 127 else '.' for c in row)}|\n"
        for n, row in enumerate(rows)
    )


@pytest.mark.parametrize("offset", range(16))
@pytest.mark.parametrize(
    "secret", ["hunter2secret", "hunter2secret-STUVWXYZ", bytes(range(161, 193))]
)
def test_a_secret_is_found_across_the_rows_of_a_hex_dump(secret, offset):
    data, text = (secret, secret.hex()) if isinstance(secret, bytes) else (secret.encode(), secret)
    masked = Masker([text]).text(hexdump(bytes(offset) + data + bytes(40)))
    assert set(re.sub(r"(?m)^\w{8}", "", masked)) <= set("0*|. \n")
    assert f"|{'.' * 16}|" in masked


@pytest.mark.parametrize(("part", "masked"), [("r2secret", "***"), ("2secret", "2secret")])
def test_eight_bytes_of_a_secret_are_masked_without_the_rest(part, masked):
    masker = Masker(["hunter2secret-0123456789"])
    assert masker.text(f"<{part}>") == f"<{masked}>"
    assert (masker.text(part.encode().hex(" ")) == "***") == (masked == "***")


@pytest.mark.parametrize("options", ["-c", "-An -c", "-x", "-Ax -tx4", "-xc", "-tx2z", "-tx1z"])
@pytest.mark.parametrize("secret", ["hQ7#z", "hunter2 sécret\\-STUVWXYZ-0123456789"])
def test_a_secret_is_found_in_what_od_prints(need, options, secret):
    for offset in range(17):
        data = b"." * offset + secret.encode() + b"." * (offset % 3)
        dump = subprocess.check_output([need("od"), "-v", *options.split()], input=data)
        masked = re.sub(r"(?m)^\w{6,7}", "", Masker([secret]).text(dump.decode()))
        assert "*" in masked
        assert set(masked) <= set("*.2e0>< \n"), dump


@pytest.mark.parametrize(
    "text", ["     1\ta\n     2\tb\n     3\tc\n     4\td\n", "1 2 3 4", "   12 a\n   34 b"]
)
def test_a_numbered_list_is_no_dump(text):
    assert Masker(["1234"]).text(text) == text


def test_a_dump_s_column_of_text_needs_no_bars():
    dump = (
        "00000000: 6162 6364 6566 6768 696a 6b68 756e 7465  abcdefghijkhunte\n"
        "00000010: 7232 7365 6372 6574                      r2secret\n"
    )
    assert Masker(["hunter2sec"]).text(dump) == "00000000: 6162 6364 6566 6768 696a ***\n"


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("password123", "Password: password123", "Password: ***"),
        ("password123", "bad password12", "bad ***"),
        ("my password 1", "the password is", "the password is"),
        ("Roadster2024!", "projects/roadster.yaml", "projects/roadster.yaml"),
        ("password", "Password:", "***:"),
        ("correcthorsebattery1", "<correcthorsebattery>", "<***>"),
        ("kQzrTwpLx7", "<kQzrTwpLx>", "<***>"),
        ("deadbeef01", "<deadbeef>", "<***>"),
    ],
)
def test_a_plain_word_is_not_masked_for_being_part_of_a_secret(secret, text, masked):
    assert Masker([secret]).text(text) == masked


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("secret", ["s3cr3t", "s3cr3t->>>Zq81?xKp0vW"])
def test_base64_hides_no_secret_at_any_alignment(encode, secret):
    for before in range(60):
        text = encode(b"u" * before + b":" + secret.encode() + b"@host")
        masked = starred(text, Masker([secret]).spans(text))
        masked = bytes(new for new, old in zip(masked, text, strict=True) if old != ord("\n"))
        plain = base64.urlsafe_b64decode(masked.replace(b"*", b"A").translate(STANDARD))
        assert not any(secret[at : at + 5].encode() in plain for at in range(len(secret) - 4))


STANDARD = bytes.maketrans(b"+/", b"-_")


def test_a_text_that_was_innocent_is_masked_once_it_is_a_secret():
    masker = Masker([SECRET])
    assert [masker.text(text) for text in ("k3y-77", SECRET) * 2] == ["k3y-77", "***"] * 2
    assert masker.with_secrets(["k3y-77"]).text("k3y-77") == "***"
