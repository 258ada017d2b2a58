"""Which sessions are worth parsing for a search. Whatever cannot be scanned is parsed, and so reported."""

import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter

from ...adapters import adapter_of
from ...base import limits
from ...base.bytescan import contains
from ...base.media import is_media
from ...base.workers import spread
from ...containers import fs
from ...containers.reader import Reader
from ...containers.streams import is_compressed, open_stream, with_seams
from ...model.evidence import Problem
from ...model.stores import Session
from ...sessions.catalog import Catalog
from ...sessions.stored_records import format_of, own_files, unsearchable
from . import ripgrep, sources
from .logs import Logs
from .probes import Choice, Probe, strength

_PATH, _SIZE = itemgetter(0), itemgetter(1)

_File = tuple[str, int]
"""A path, and the bytes that scanning it takes."""


class Prefilter:
    def __init__(
        self, catalog: Catalog, sessions: Iterable[Session], logs: Logs | None = None, ascii_only: bool = True
    ) -> None:
        """With `logs`, a session also passes for what its store's logs and indexes hold of it."""
        self._catalog = catalog
        self._sessions, self._logs, self._ascii_only = list(sessions), logs, ascii_only
        self._shared = (logs or Logs(())).shared
        self._files: dict[str, list[_File]] = {}
        """By ref, for the sessions that can be judged by their bytes."""
        self._sources: dict[str, list[sources.Scan]] = defaultdict(list)
        self._join_markers: set[bytes] = set()
        self._meanwhile: Callable[[], None] | None = None
        for session in self._sessions:
            if (files := self._list(session)) is not None:
                self._files[session.ref] = files
        self.size = sum(size for files in self._files.values() for _, size in files)
        self.size += sum({s.name: s.size for scans in self._sources.values() for s, _ in scans}.values())

    def _list(self, session: Session) -> list[_File] | None:
        files = []
        for copy in (session, *session.copies):
            adapter = adapter_of(copy.store.harness)
            reader = Reader(adapter.tables)
            more = () if adapter.verbatim(copy) else adapter.sources(copy, reader)
            if more is None:
                return None
            if rows := list(adapter.rows(copy, reader)):
                more = (*more, sources.of_rows(copy, rows))
            if more:
                self._sources[session.ref] += ((source, adapter.tables) for source in more)
            self._join_markers.update(adapter.join_markers)
            for path in own_files(copy, reader, self._shared[copy.store]):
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

    def candidates(
        self, terms: Sequence[list[Choice]], every_term: bool = True, meanwhile: Callable[[], None] | None = None
    ) -> list[Session]:
        """The sessions whose bytes could match every term, or any. `meanwhile` is called if ripgrep is waited for."""
        self._meanwhile = meanwhile
        groups = sorted(terms, key=lambda choices: max(map(strength, choices), default=0), reverse=True)
        passed = set[str]()
        for choices in groups[:1] if every_term else groups:
            passed |= self._meeting(choices, self._files.keys() - passed)
        split = self._catalog.with_misfiled(self._among(passed), self._sessions)
        for choices in groups[1:] if every_term else ():
            passed = self._meeting(choices, passed)
        return self._among(passed | {session.ref for session in split})

    def _among(self, passed: set[str]) -> list[Session]:
        return [session for session in self._sessions if session.ref in passed or session.ref not in self._files]

    def _meeting(self, choices: list[Choice], refs: set[str]) -> set[str]:
        for choice in choices:
            met, names = self._holding(choice, refs)
            if names:
                met |= self._holding([Probe(name) for name in sorted(names)], refs - met)[0]
            refs = met
        return refs

    def _holding(self, choice: Choice, refs: set[str]) -> tuple[set[str], set[str]]:
        """The sessions whose files, rows or log entries pass, and the names of the shared text files that do."""
        passing = self._scan({file for ref in refs for file in self._files[ref]}, choice)
        met = {ref for ref in refs if not passing.isdisjoint(map(_PATH, self._files[ref]))}
        scans = {ref: self._sources[ref] for ref in self._sources.keys() & refs - met}
        passing = sources.passing((scan for own in scans.values() for scan in own), choice)
        met.update(ref for ref, own in scans.items() if any(source.name in passing for source, _ in own))
        logged, names = self._logs.passing(choice, refs - met) if self._logs else (set(), set())
        return met | logged, names

    def _scan(self, files: set[_File], choice: Choice) -> set[str]:
        """ripgrep takes the plain files of records. Other files have their encoding checked as they are scanned."""
        plain = [file for file in files if format_of(file[0]) != "other" and not is_compressed(file[0])]
        passing, markers = None, sorted(self._join_markers)
        if sum(map(_SIZE, plain)) >= limits.SHORTCUT_BYTES and (rg := ripgrep.program()):
            plain.sort(key=_SIZE, reverse=True)
            passing = ripgrep.passing(rg, [*map(_PATH, plain)], choice, markers, self._meanwhile)
            self._meanwhile = None
        rest = list(files if passing is None else files.difference(plain))
        scan = partial(_passes, choice, markers, self._ascii_only)
        results = spread(scan, [*map(_PATH, rest)], [*map(_SIZE, rest)], "scanning")
        return {path for path, passed in results if passed} | (passing or set())

    def not_utf8(self) -> list[Problem]:
        """A gap for each file of records in which a term that is not ASCII could stand in another encoding."""
        files = list({file for own in self._files.values() for file in own if format_of(file[0]) != "other"})
        results = spread(_first_not_utf8, [*map(_PATH, files)], [*map(_SIZE, files)], "checking")
        problem = "a record holds bytes that are not UTF-8"
        return [Problem(path, problem, line, code="encoding") for path, line in results if line]


def _passes(choice: Choice, join_markers: list[bytes], ascii_only: bool, path: str) -> bool:
    problems: list[Problem] = []
    is_text = format_of(path) == "other"
    try:
        with open_stream(path, problems) as stream:
            for chunk, seam in with_seams(stream):
                if is_text and not seam and is_media(chunk):
                    return False
                if is_text and unsearchable(chunk, ascii_only):
                    return True
                for data in (chunk, seam) if seam else (chunk,):
                    if any(probe.passes(data) for probe in choice) or any(contains(data, m) for m in join_markers):
                        return True
    except OSError:
        return True
    return bool(problems)


def _first_not_utf8(path: str) -> int | None:
    for number, line in enumerate(Reader().lines(path), 1):
        try:
            if not line.isascii() and line.endswith(b"\n"):  # a last line may be cut inside a character
                line.decode()
        except UnicodeError:
            return number
    return None
