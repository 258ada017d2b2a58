"""A quick look at the start of a transcript, for what has to be known of thousands of them."""

import io
import json
import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...containers import fs
from ...containers.reader import Reader

_HEAD_BYTES = 8192


def first_records(path: str, word: bytes) -> Iterator[dict[str, Any]]:
    """The records of a JSONL file whose lines hold a word, for a caller that stops early. Damage is not reported."""
    for line in _lines(path):
        try:
            data = json.loads(line) if word in line else None
        except (ValueError, RecursionError):
            continue
        if isinstance(data, dict):
            yield data


def _lines(path: str) -> Iterator[bytes]:
    """The first few come from one small read. A reader fills a large buffer, and also opens what an archive keeps."""
    try:
        descriptor = fs.open_regular(path)
        try:
            head = os.read(descriptor, _HEAD_BYTES)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        head = b""
    yield from io.BytesIO(head[: head.rfind(b"\n") + 1])
    yield from islice(Reader().lines(fs.stored(path)), head.count(b"\n"), None)
