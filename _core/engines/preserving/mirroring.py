"""Bringing an archive's mirror of one store up to date."""

import hashlib
import io
import os
import time
from collections import Counter
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from ...base.errors import reason
from ...base.progress import Progress
from ...base.times import iso
from ...containers import archive_layout as layout
from ...containers import archive_twins as twins
from ...containers import fs, sqlite_snapshots
from ...containers.archive_layout import Mirror
from ...model.answer import Row
from ...model.evidence import Problem
from ...model.stores import Session, Store
from . import databases, generations
from .excluding import Exclusion
from .holdings import Holdings
from .manifest import Entry
from .writer import Writer

OUTCOMES = ("new", "grown", "rewritten", "unchanged", "unkept")
_UNKEPT_LISTED = 20


def mirror_root(store: Store) -> str:
    """A store keeps its place in its home, because adapters go by folders' names and by what lies beside them."""
    parts = [part for part in os.path.splitdrive(store.root)[1].split(os.sep) if part]
    places = (place.split("/")[1:] for place in store.harness.places if place.startswith("~/"))
    depths = [len(place) for place in places if fnmatchcase("/".join(parts[-len(place) :]), "/".join(place))]
    tail = parts[-max(depths, default=3) :]
    home = store.root.removesuffix(os.sep.join(tail))
    return "/".join((layout.CURRENT, hashlib.sha256(os.fsencode(home)).hexdigest()[:10], *tail))


class Mirroring:
    def __init__(self, writer: Writer, store: Store, excluded: Collection[Session] = ()) -> None:
        """An excluded session of another store can still have prompts in this one's input log."""
        self._writer, self._manifest, self._store = writer, writer.manifest, store
        self._live = Holdings(store)
        self._excluded, self._needed = self._live.leave_out([session.id for session in excluded])
        misfiled = {session.id: session.misfiled for session in excluded}
        for session in self._excluded:
            session.misfiled = misfiled[session.id]
        here = {session.id for session in self._excluded}
        everywhere = [*self._excluded, *(session for session in excluded if session.id not in here)]
        self._exclusion = Exclusion(everywhere, self._live.sessions) if everywhere else None
        root = mirror_root(store)
        self._folder = root if self._live.folder == store.root else root.rpartition("/")[0]
        name = store.harness.name
        self._mirror = self._manifest.mirrors.get((name, root)) or Mirror(
            name, root, store.root, [], project=store.project
        )
        self._outcomes: dict[str, str] = {}
        self._rewritten: dict[str, Entry] = {}
        self.problems = self._live.problems

    def run(self) -> Row:
        names, links = sorted(self._live.names), self._live.misleading_links()
        if not names and not self._mirror.sessions:
            return self._row([])
        self._manifest.put(self._mirror._replace(live={}))  # a kill must not leave a claim that the source holds it all
        before = dict(self._manifest.files)
        with Progress(f"preserving {self._store.harness.name}", len(names)) as progress:
            for name in names:
                self._outcomes[name] = self._try(name, name in links)
                self._writer.commit_if_due()
                progress.advance()
        self._excuse_damage()
        generation = self._supersede() if self._rewritten else None
        if anything_new := not {"unchanged", "unkept"}.issuperset(self._outcomes.values()):
            self._writer.commit()
        earlier = generations.trim(self._writer, generation) if generation else []
        mirror = self._described()._replace(copied=iso(time.time()) if anything_new else self._mirror.copied)
        self._manifest.put(mirror)
        if mirror != self._mirror or self._manifest.files != before:
            self._writer.commit()
        self._report_exclusion(mirror)
        return self._row(earlier)

    def _is_filtered(self, name: str) -> bool:
        if self._exclusion is None:
            return False
        return (
            name in self._live.shared
            or self._live.is_database(name)
            or self._live.path(name) in self._exclusion.misfiled
        )

    def _report_exclusion(self, mirror: Mirror) -> None:
        for session in self._excluded:
            if session.id in mirror.sessions:
                why = f"the archive already holds {session.ref}, and never deletes; start a new archive without it"
                self.problems.append(Problem(self._writer.archive, why, code="note"))
            if self._exclusion and self._exclusion.takes_others_with(session):
                why = "it is excluded, so the records of other sessions that landed in it were not kept"
                self.problems.append(Problem(session.path, why, code="note"))
        for name in sorted(name for name in self._needed if not self._is_filtered(name)):
            why = "it is part of an excluded session, but was kept because another session needs it"
            self.problems.append(Problem(self._live.path(name), why, gap=False, code="note"))

    def _excuse_damage(self) -> None:
        """Damage in a file that was kept byte for byte is the source's, and no failure to keep it."""
        if any(problem.gap for problem in self.problems):
            kept = (name for name, outcome in self._outcomes.items() if outcome != "unkept")
            whole = {self._live.path(name) for name in kept if not self._live.is_database(name)}
            self.problems[:] = [p._replace(gap=False) if p.path in whole else p for p in self.problems]

    def _row(self, earlier: list[str]) -> Row:
        harness, counts = self._store.harness, Counter(self._outcomes.values())
        return {
            "harness": harness.name,
            "source": self._store.root,
            "path": self._mirror.store(harness, self._writer.archive).root,
            "sessions": len(self._live.sessions),
            **{outcome: counts[outcome] for outcome in OUTCOMES},
            "earlier_states": [f"{harness.name}:{id}" for id in earlier],
        }

    def _try(self, name: str, misleading: bool) -> str:
        try:
            if misleading:
                raise OSError("it is a link to something that is not known to be part of a session")
            return self._keep(name)
        except OSError as error:
            self.problems.append(Problem(self._live.path(name), f"it was not kept: {reason(error)}"))
            return "unkept"

    def _keep(self, name: str) -> str:
        path, key, database = self._live.path(name), f"{self._folder}/{name}", self._live.is_database(name)
        if not layout.is_plain(key):
            raise OSError("its name cannot be used in an archive")
        state, old, kept = twins.state(path, database), self._manifest.files.get(key), fs.status(self._writer.kept(key))
        if kept and not old:
            raise OSError(f"{self._writer.kept(key)} is in its place and not in the manifest; move that away")
        old = old if kept else None
        if old and kept and old.settled and old.source_state == state and kept.st_size == old.stored_size:
            return "unchanged"
        settled, known = max(state[1:2] + state[4:]) < time.time_ns() - fs.SETTLE_NS, len(self.problems)
        stage, exclusion = self._stage_database if database else self._stage_file, self._exclusion
        entry, grew = stage(key, path, state[1], old, exclusion if self._is_filtered(name) else None)
        whole = len(self.problems) == known and not self._is_filtered(name)
        entry = entry._replace(source_state=state if whole else [], settled=settled and whole)
        if old and kept and entry.sha256 == old.sha256 and kept.st_size == old.stored_size:
            self._manifest.files[key] = old._replace(source_state=entry.source_state, settled=entry.settled)
            os.unlink(self._writer.waiting(key))
            return "unchanged"
        if old and not grew:
            self._rewritten[name] = entry
            return "rewritten"
        self._writer.accept(key, entry)
        return "grown" if old else "new"

    def _stage_file(
        self, key: str, path: str, modified: int, old: Entry | None, exclusion: Exclusion | None
    ) -> tuple[Entry, bool]:
        with open(fs.open_regular(path), "rb") as file:
            stream = io.BytesIO(exclusion.without_entries(path, file.read())) if exclusion else file
            entry, beginning = self._writer.stage(key, stream, modified, old.size if old else 0)
        return entry, old is not None and beginning == old.sha256

    def _stage_database(
        self, key: str, path: str, modified: int, old: Entry | None, exclusion: Exclusion | None
    ) -> tuple[Entry, bool]:
        keep = exclusion.keeps_row if exclusion else None
        tables = self._live.adapter.tables
        with databases.rebuilt(path, tables, keep) as new, open(new.path, "rb") as stream:
            self.problems += (Problem(path, f"only part of it was kept: {why}", code="damaged") for why in new.damage)
            entry, _ = self._writer.stage(key, stream, modified)
            if old is None or entry.sha256 == old.sha256:
                return entry, True
            try:
                return entry, databases.digests(self._writer.kept(key), tables) <= databases.digests(new.path, tables)
            except OSError:
                return entry, False

    def _archived(self) -> Holdings:
        sqlite_snapshots.release()
        return Holdings(self._mirror.store(self._store.harness, self._writer.archive))

    def _supersede(self) -> Mirror:
        """Set the old state aside, in the same commit as the files that replace it."""
        old, rewritten = self._archived(), self._rewritten.keys()
        ids = {id for id, names in old.files.items() if not names.isdisjoint(rewritten)}
        if not old.shared.isdisjoint(rewritten):
            ids.update(id for id in old.sessions if old.stamp(id) != self._live.stamp(id) or not old.files[id])
        generation = generations.begin(self._writer, self._mirror, self._folder, old, ids, list(rewritten))
        for name, entry in self._rewritten.items():
            self._writer.accept(f"{self._folder}/{name}", entry)
        return generation

    def _described(self) -> Mirror:
        archived = self._archived()
        gaps = [f"{problem.path}: {problem.problem}" for problem in self.problems if problem.gap]
        return self._mirror._replace(
            sessions=sorted(archived.sessions),
            unkept=gaps[:_UNKEPT_LISTED],
            live=self._twins(archived),
            host=layout.this_host(),
        )

    def _twins(self, archived: Holdings) -> dict[str, Any]:
        """What twins.py needs to tell later that the live store still holds all that is kept of a session."""
        kept = [name for name, outcome in self._outcomes.items() if outcome != "unkept"]
        position = {name: at for at, name in enumerate(kept)}
        wide = {id for id, copies in archived.sessions.items() if not all(map(archived.adapter.verbatim, copies))}
        doubtful = set() if archived.shared <= position.keys() else wide
        files = []
        for name in kept:
            entry, database = self._manifest.files[f"{self._folder}/{name}"], self._live.is_database(name)
            state = entry.source_state if database else [entry.size, *entry.source_state[1:]]
            files.append([name, state, None if database else entry.crc32])
        return {
            "files": files,
            "shared": sorted(position[name] for name in archived.shared if name in position),
            "open": sorted(wide),
            "sessions": {
                id: sorted(position[name] for name in names)
                for id, names in archived.files.items()
                if names <= position.keys() and id in self._live.sessions and id not in doubtful
            },
        }
