"""Opening a stored file as a stream of its bytes, through zstd or gzip where it is compressed."""

import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from ..base import limits
from ..base.errors import install_hint
from ..model.evidence import Code, Problem
from . import fs

_BUFFER, _PIECE = 1 << 18, 1 << 20
_OVERLAP = 512  # longer than any id, and any probe's word, escape or join marker
_FEED = 1024  # zstd can expand its input 32,000 times, and a decompressor's output cannot be capped
_DENSE = 50  # lines are counted only past this expansion, which spares ordinary files the cost


class _Codec(NamedTuple):
    start: Callable[[], Any]
    """Makes the decompressor of one frame, which gzip calls a member."""
    error: type[Exception]


def _zstd() -> _Codec:
    import zstandard

    return _Codec(zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj, zstandard.ZstdError)


def _gzip() -> _Codec:
    import zlib

    return _Codec(lambda: zlib.decompressobj(zlib.MAX_WBITS | 16), zlib.error)


_CODECS = {".zst": _zstd, ".zstd": _zstd, ".gz": _gzip}
_SUFFIXES = tuple(_CODECS)


def is_compressed(path: str) -> bool:
    return path.endswith(_SUFFIXES)


def open_stream(path: str, problems: list[Problem], *, unpack: bool = True) -> BinaryIO:
    """The bytes of the file really named `path`. Raises OSError; damage met on the way is added to `problems`.

    Without `unpack` only an archive's own compression is undone, which gives the file as its harness wrote it.
    """
    stream: BinaryIO = io.BufferedReader(io.FileIO(fs.open_regular(path)), _BUFFER)
    layers = [_zstd] if path.endswith(fs.KEPT) else []
    if unpack and is_compressed(name := path.removesuffix(fs.KEPT)):
        layers.append(_CODECS[name[name.rindex(".") :]])
    for layer, codec in enumerate(layers):
        try:
            archived = not layer and path.endswith(fs.KEPT)
            stream = io.BufferedReader(_Unpacked(stream, codec(), path, problems, archived), _BUFFER)
        except ImportError:
            stream.close()
            raise OSError(install_hint("zstandard")) from None
    return stream


def with_seams(stream: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Each piece of a stream, with the bytes around its start (none for the first). Any 512 in a row are in one."""
    tail = b""
    while piece := stream.read(_PIECE):
        yield piece, tail and tail + piece[:_OVERLAP]
        tail = (tail + piece[-_OVERLAP:])[-_OVERLAP:]


def may_pass(path: str, test: Callable[[bytes], bool]) -> bool:
    """Whether some piece or seam of a file passes a test, or the file cannot be read whole."""
    problems: list[Problem] = []
    try:
        with open_stream(path, problems) if is_compressed(path) else io.FileIO(fs.open_regular(path)) as stream:
            passed = any(test(piece) or seam and test(seam) for piece, seam in with_seams(stream))
    except OSError:
        return True
    return passed or bool(problems)


def unpacked(blob: bytes, path: str, problems: list[Problem]) -> bytes:
    """What a zstd blob from the database at `path` holds, as far as it is whole and within the limits."""
    with io.BufferedReader(_Unpacked(io.BytesIO(blob), _zstd(), path, problems, False), _BUFFER) as stream:
        return stream.read()


def plain_cell(raw: bytes) -> bytes:
    """A database cell's bytes, unpacked if they are zstd. Reading its events reports any damage."""
    return unpacked(raw, "", []) if raw.startswith(b"\x28\xb5\x2f\xfd") else raw


def exceeds(path: str, size: int) -> bool:
    """Whether the stream of the file really named `path` is longer than this. None of it is kept in memory."""
    with open_stream(path, []) as stream:
        skip_to(stream, size)
        return bool(stream.read(1))


def skip_to(stream: BinaryIO, offset: int) -> None:
    """Move a freshly opened stream to an offset."""
    if offset and stream.seekable():
        stream.seek(offset)
        return
    while offset > 0 and (skipped := len(stream.read(min(offset, _BUFFER)))):
        offset -= skipped


def _excess(consumed: int, produced: int, lines: int) -> str | None:
    if produced > limits.EXPANSION_FLOOR and produced > consumed * limits.EXPANSION_RATIO:
        return f"over {limits.EXPANSION_RATIO} times"
    return "to more lines than it has bytes" if lines > limits.LINES_FLOOR and lines > consumed else None


class _Unpacked(io.RawIOBase):
    """Every frame of a compressed file. zstd's stream readers are silent about a cut, so frames are fed by hand."""

    def __init__(self, source: BinaryIO, codec: _Codec, path: str, problems: list[Problem], archived: bool) -> None:
        self._archived = archived
        self._source, self._codec, self._path, self._problems = source, codec, path, problems
        self._pieces: Iterator[bytes] = self._decompress()
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._piece:
            self._piece = memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._piece))
        buffer[:size] = self._piece[:size]
        self._piece = self._piece[size:]
        return size

    def close(self) -> None:
        self._pieces = iter(())  # the generator refers back to this object, and holds megabytes of decompressor
        self._source.close()
        super().close()

    def _decompress(self) -> Iterator[bytes]:
        frame, consumed, produced, lines = None, 0, 0, 0
        while data := self._source.read(_FEED):
            consumed += len(data)
            while data:
                frame = frame or self._codec.start()
                try:
                    piece = frame.decompress(data)
                except self._codec.error as error:
                    self._stop(f"the compressed data is damaged, and the rest is unread ({error})", produced, "damaged")
                    return
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
                for start in range(0, len(piece), _BUFFER):
                    if produced > consumed * _DENSE and not self._archived:
                        lines += piece.count(b"\n", start, start + _BUFFER)
                    if excess := _excess(consumed, produced, lines):
                        self._stop(f"it expands {excess}, so the rest is unread", produced, "limit")
                        return
                    part = piece[start : start + _BUFFER]
                    produced += len(part)
                    yield part
        if frame is not None:
            self._stop("the last compressed frame is cut short", produced, "tail")

    def _stop(self, why: str, offset: int, code: Code) -> None:
        self._problems.append(Problem(self._path, why, offset=offset, code=code))
