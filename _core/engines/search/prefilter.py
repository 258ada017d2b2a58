"""Which sessions are worth parsing for a search. Whatever cannot be scanned is parsed, and so reported."""

import stat
from collections.abc import Iterable, Sequence
from functools import partial
from operator import itemgetter

from ...adapters import adapter_of
from ...base import limits
from ...base.bytescan import contains
from ...base.workers import spread
from ...containers import fs
from ...containers.reader import Reader
from ...containers.streams import is_compressed, open_stream
from ...model.evidence import Problem
from ...model.stores import Session
from . import ripgrep, sources
from .probes import Choice

_CHUNK = 1 << 18
_PATH, _SIZE = itemgetter(0), itemgetter(1)
_OVERLAP = 512  # longer than any probe's word, escape or seam


_File = tuple[str, int]
"""A path, and the bytes that scanning it takes."""


class Prefilter:
    def __init__(self, sessions: Iterable[Session]) -> None:
        self._sessions = list(sessions)
        self._files: dict[str, list[_File]] = {}
        """By ref, for the sessions that can be judged by their bytes."""
        self._sources: dict[str, list[sources.Scan]] = {}
        self._seams: set[bytes] = set()
        self.size = 0
        for session in self._sessions:
            if (files := self._list(session)) is not None:
                self._files[session.ref] = files
                self.size += sum(map(_SIZE, files))
        self.size += sum({s.name: s.size for scans in self._sources.values() for s, _ in scans}.values())

    def _list(self, session: Session) -> list[_File] | None:
        files = []
        for copy in (session, *session.copies):
            adapter = adapter_of(copy.store.harness)
            reader = Reader(adapter.tables)
            if not adapter.verbatim(copy):
                if (found := adapter.sources(copy, reader)) is None or reader.problems:
                    return None
                self._sources.setdefault(session.ref, []).extend((source, adapter.tables) for source in found)
                continue
            self._seams.update(adapter.seams)
            for path in (*copy.files, *adapter.side_files(copy, reader)):
                path = fs.stored(path) if copy.store.archive else path
                status = fs.status_in(copy, path)
                if status is None and path != copy.path and not fs.exists(path):
                    continue
                if status is None or not stat.S_ISREG(status.st_mode):
                    return None
                files.append((path, status.st_size * (8 if is_compressed(path) else 1)))
            if reader.problems:
                return None
        return files

    def candidates(self, terms: Sequence[list[Choice]], every_term: bool = True) -> list[Session]:
        """The sessions whose bytes could match every term, or any."""
        if every_term:
            passed = self._meeting([choice for choices in terms for choice in choices], set(self._files))
        else:
            passed = set()
            for choices in terms:
                passed |= self._meeting(choices, self._files.keys() - passed)
        return [session for session in self._sessions if session.ref in passed or session.ref not in self._files]

    def _meeting(self, choices: list[Choice], refs: set[str]) -> set[str]:
        for choice in choices:
            passing = self._scan({file for ref in refs for file in self._files[ref]}, choice)
            met = {ref for ref in refs if not passing.isdisjoint(map(_PATH, self._files[ref]))}
            scans = {ref: self._sources.get(ref, ()) for ref in refs - met}
            passing = sources.passing((scan for own in scans.values() for scan in own), choice)
            refs = met | {ref for ref, own in scans.items() if any(source.name in passing for source, _ in own)}
        return refs

    def _scan(self, files: set[_File], choice: Choice) -> set[str]:
        plain, seams = [file for file in files if not is_compressed(file[0])], sorted(self._seams)
        passing = None
        if sum(map(_SIZE, plain)) >= limits.SHORTCUT_BYTES and (rg := ripgrep.program()):
            plain.sort(key=_SIZE, reverse=True)
            passing = ripgrep.passing(rg, [*map(_PATH, plain)], choice, seams)
        rest = list(files if passing is None else files.difference(plain))
        results = spread(partial(_passes, choice, seams), [*map(_PATH, rest)], [*map(_SIZE, rest)], "scanning")
        return {path for path, passed in results if passed} | (passing or set())

    def misframed(self, sessions: Iterable[Session]) -> list[Session]:
        """Those of these sessions that have a JSONL line which is visibly not a record: cut, garbled or NUL."""
        known = [session for session in sessions if session.ref in self._files]
        files = list({file for session in known for file in self._files[session.ref] if ".jsonl" in file[0][-30:]})
        results = spread(_is_framed, [*map(_PATH, files)], [*map(_SIZE, files)], "checking")
        broken = {path for path, framed in results if not framed}
        return [session for session in known if not broken.isdisjoint(map(_PATH, self._files[session.ref]))]


def _passes(choice: Choice, seams: list[bytes], path: str) -> bool:
    problems: list[Problem] = []
    try:
        with open_stream(path, problems) as stream:
            tail = b""
            while chunk := stream.read(_CHUNK):
                for data in (chunk, tail + chunk[:_OVERLAP]) if tail else (chunk,):
                    if any(probe.passes(data) for probe in choice) or any(contains(data, seam) for seam in seams):
                        return True
                tail = chunk[-_OVERLAP:]
    except OSError:
        return True
    return bool(problems)


def _is_framed(path: str) -> bool:
    reader = Reader()
    for line in reader.lines(path):
        if not (line.startswith(b'{"') and line.endswith((b"}\n", b"}\r\n")) and 0 not in line):
            reader.parse(path, 0, 0, line)
            if reader.problems:
                break
    return not reader.problems
