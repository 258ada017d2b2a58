"""Inputs made by spoiling a target's seeds at random. A seed number always gives the same ones."""

import random

from .targets import TARGETS

_TOKENS = (
    *(bytes([byte]) for byte in b"\0\n\r\t {}[]()\"'`\\,:;|&<>$#@+-=\xff\x80\x7f"),
    *(b"\\u", b"\\ud800", b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"@@", b"***", b"$(", b"<<", b"1e999", b"9" * 30),
)


def inputs(name, seed):
    rng, seeds = random.Random(f"{name} {seed}"), TARGETS[name][1]
    while True:
        raw = bytearray(rng.choice(seeds))
        for _ in range(rng.choice((1, 1, 2, 4, 12))):
            at, other = rng.randrange(len(raw) + 1), rng.choice(seeds)
            piece = other[rng.randrange(len(other)) :][: rng.randrange(1, 40)]
            new = rng.choice((b"", rng.randbytes(1), rng.choice(_TOKENS), piece, piece * rng.randrange(50)))
            raw[at : at + rng.choice((0, 0, 1, 1, 8, len(raw)))] = new
        yield bytes(raw)


def check(name, raw):
    try:
        TARGETS[name][0](raw)
    except Exception as error:
        error.add_note(f"the {name} target failed on {raw!r}")
        raise
