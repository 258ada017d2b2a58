"""Tool output that was too large for the model, and was saved under the store's tmp/ folder."""

import os
import re
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader

_LEADS = (b"saved to: ", b"output see: ")
_NAMED = re.compile(
    r'(?:saved to|output see): [^\n"]{0,400}?[\\/]tmp((?:[\\/]+(?!tmp[\\/])\w[\w.-]*){2,4}\.(?:output|txt))\b'
)


def named(text: str, root: str) -> list[str]:
    """Where, in this store, the files that a result names would be. The recorded root may be another."""
    tails = dict.fromkeys(_NAMED.findall(text))
    return [os.path.join(root, "tmp", *re.findall(r"[^\\/]+", tail)) for tail in tails]


def named_in(transcripts: Iterable[str], root: str) -> Iterator[str]:
    """The surviving files that these transcripts name, found without parsing them."""
    for path in transcripts:
        for line in Reader().lines(fs.stored(path)):
            if any(lead in line for lead in _LEADS):
                yield from filter(fs.exists, named(line.decode("utf-8", "replace"), root))
