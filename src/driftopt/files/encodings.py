"""From the bytes of a text file to its letters, also where a character was cut in half."""

import codecs
from pathlib import Path

import numpy as np

from driftopt.core.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
CUT = "\ufffd"  # what half a character decodes to


def decode(path: Path, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether it holds stray bytes."""
    from charset_normalizer import from_bytes

    data = path.read_bytes()
    # The file may be cut in mid-character. An even length near its last ASCII byte never is.
    whole = len(data.rstrip(bytes(range(128, 256)))) // 2 * 2
    try:
        known = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else ENCODINGS
        if codecs.lookup(known[0]).name == "utf-8" and _is_damaged_utf8(data):
            return _tidied(data.decode("utf-8", "surrogateescape")), True
        # Judging one character only makes the first encoding that fits every byte the winner.
        match = from_bytes(
            data[:whole],
            cp_isolation=known,
            steps=1,
            chunk_size=1,
            threshold=np.inf,
            preemptive_behaviour=False,
        )[0]
    except LookupError:
        raise InputError(
            f"{path} is not a workbook, a Parquet file, or text in "
            f"{encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its encoding with --encoding."
        ) from None
    text = _tidied(data.decode(known[0] if encoding else match.encoding, "replace"))
    return text[: text.rfind("\n") + 1] + CUT if text.endswith(CUT) else text, False


def _is_damaged_utf8(data: bytes) -> bool:
    """Other encodings seldom form a UTF-8 character by chance, so whole ones outvote cut ones."""
    whole = data.decode("utf-8", "ignore")
    cuts = len(data.decode("utf-8", "replace")) - len(whole)
    if not cuts or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    beyond_ascii = len(whole) - len(whole.encode("ascii", "ignore"))
    return cuts <= beyond_ascii or data.startswith(codecs.BOM_UTF8)


def _tidied(text: str) -> str:
    return with_newlines(text.removeprefix("\ufeff").replace("\0", ""))


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
