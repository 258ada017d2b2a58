"""Checking one session's citations by reading it again through its adapter. No stored text leaves this module."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...containers import fs
from ...model.answer import Row
from ...model.events import Event
from ...model.evidence import Cite, Problem, sha256
from ...model.stores import Session
from ...sessions.reading import Reading
from ...sessions.stored_text import cited_texts
from . import agreement
from .claims import Claim, Verdict
from .quotes import is_quoted
from .stored import SessionFiles, file_name, texts_in

_BYTES = ("bytes", "ref")
_UNINTERPRETED = ("unknown", "builtin", "metadata")


class SessionCheck:
    def __init__(self, session: Session, claims: Sequence[Claim]) -> None:
        self._session, self._claims = session, claims
        self._cwd: str | None = None
        self._verdicts: dict[int, Verdict] = {}
        self.problems: list[Problem] = []

    def verdicts(self) -> list[Verdict]:
        for reading in self._readings():
            if pending := [at for at in range(len(self._claims)) if not self._holds(at)]:
                self._by_events(reading, pending)
        superseded: dict[int, bool] = {}
        for at, claim in enumerate(self._claims):
            if at not in self._verdicts:
                self._verdicts[at], quoted = self._by_bytes(claim)
                superseded |= {at: quoted} if self._holds(at) and claim.row else {}
        if superseded:
            self._by_later_events(superseded)
        return [self._verdicts[at] for at in range(len(self._claims))]

    def _holds(self, at: int) -> bool:
        return at in self._verdicts and self._verdicts[at].status == "holds"

    def _readings(self) -> Iterator[Reading]:
        """The session as questions see it, then each copy alone: a merge hides the records that say the same."""
        session = self._session
        yield Reading(session)
        for copy in (session, *session.copies) if session.copies else ():
            alone = Session(copy.store, copy.id, copy.path, copy.files, gone=copy.gone, size=copy.size, data=copy.data)
            alone.stamp, alone.archived = copy.stamp, copy.archived
            yield Reading(alone)

    def _by_events(self, reading: Reading, pending: list[int]) -> None:
        cites = [self._claims[at].cite for at in pending]
        hashes, lengths = {cite["sha256"] for cite in cites}, {cite.get("length") for cite in cites}
        found = defaultdict(list)

        def is_cited(cite: Cite) -> bool:
            return (None in lengths or cite.length in lengths) and cite.sha256 in hashes

        for event in cited_texts(reading, is_cited):
            found[event.cite.sha256].append(event)
        self._cwd = self._cwd or reading.facts.cwd
        self.problems += reading.problems
        for at in pending:
            claim = self._claims[at]
            verdicts = [verdict for event in found[claim.cite["sha256"]] if (verdict := self._judge(claim, event))]
            if verdicts:
                known = [self._verdicts[at]] if at in self._verdicts else []
                self._verdicts[at] = min(verdicts + known, key=lambda v: (v.status != "holds", -len(v.checked)))

    def _judge(self, claim: Claim, event: Event) -> Verdict | None:
        """The verdict that an event with the cited hash gives; None if it is some other record."""
        cite, now = claim.cite, event.cite.as_json()
        keys = ("table", "key", "key_column", "column", "length")
        if file_name(cite["path"]) != file_name(now["path"]) or any(cite[k] != now.get(k) for k in keys if k in cite):
            return None
        notes = [self._elsewhere(cite, now["path"])]
        if "table" not in cite and (cite["line"], cite["offset"]) != (now.get("line"), now.get("offset")):
            if not file_name(cite["path"]).endswith(".json"):  # a document is written anew as it grows
                return None
            notes.append(f"the document was saved again, and the bytes are now at offset {now['offset']}")
        agreed, denied = agreement.compare(claim, event, self._cwd)
        if denied and event.kind in _UNINTERPRETED and claim.row.get("where") not in _UNINTERPRETED:
            return None
        if denied:
            detail = f"the bytes hold, but they do not bear out the row's {', '.join(denied)}"
            return Verdict("changed", detail, (*_BYTES, *agreed), now["path"])
        return Verdict("holds", "; ".join(filter(None, notes)) or None, (*_BYTES, *agreed), now["path"])

    def _elsewhere(self, cite: Row, found_in: str) -> str | None:
        """Say so if only another copy holds the bytes, while the cited file is there and in scope."""
        if not self._session.copies or found_in == cite["path"]:
            return None
        here = [raw for path, raw, _ in self._files.at(cite) if path == cite["path"]]
        in_scope = any(cite["path"] in copy.files for copy in (self._session, *self._session.copies))
        if (here or in_scope) and cite["sha256"] not in map(sha256, here):
            return "the cited file no longer holds these bytes, but another copy does"
        return None

    @cached_property
    def _files(self) -> SessionFiles:
        return SessionFiles(self._session)

    def _by_bytes(self, claim: Claim) -> tuple[Verdict, bool]:
        """For a record that gives no event now. Also tells whether the row's quotations are in the bytes."""
        cite, verdict = claim.cite, None
        for path, raw, line in self._files.at(cite):
            if sha256(raw) != cite["sha256"]:
                verdict = verdict or Verdict("changed", "other bytes are there now", (), path)
            elif line != cite.get("line", 0):
                verdict = Verdict("changed", f"the bytes are on line {line}, not on the cited one", (), path)
            else:
                texts, quotes = texts_in(raw), agreement.quotes(claim.row)
                quoted = all(any(is_quoted(q, text, folded=True, whole=False) for text in texts) for _, q, _ in quotes)
                return Verdict("holds", "the record gives no event now", ("bytes",), path), quoted
        there = fs.exists(cite["path"]) and any(cite["path"] in c.files for c in (self._session, *self._session.copies))
        what = "row" if "table" in cite else "range"
        absent = f"the file no longer has that {what}" if there else f"no file of the session has that {what}"
        return verdict or Verdict("missing", absent), False

    def _by_later_events(self, superseded: dict[int, bool]) -> None:
        """A later record can take an earlier one's place: a queued prompt is delivered, a reply is finished.

        The row then holds only if its words are in the cited bytes, and some event of the session bears it out.
        """
        relaxed = {at: self._claims[at] for at, quoted in superseded.items() if quoted}
        for event in Reading(self._session) if relaxed else ():
            for at, claim in list(relaxed.items()):
                agreed, denied = agreement.compare(_without_moment(claim), event, self._cwd)
                if not denied:
                    detail = "a later record has taken the cited one's place, and the row was compared with both"
                    self._verdicts[at] = self._verdicts[at]._replace(detail=detail, checked=("bytes", *agreed))
                    del relaxed[at], superseded[at]
        for at in superseded:
            detail = "the bytes hold, but the session has no event from them that bears out the row"
            self._verdicts[at] = self._verdicts[at]._replace(status="changed", detail=detail)


def _without_moment(claim: Claim) -> Claim:
    """A claim less what the later record may rightly give otherwise. A reply may have gone on after it was quoted."""
    row = {key: value for key, value in claim.row.items() if key not in ("time", "status", "form", "index")}
    if "index" in claim.row:
        row["kind"] = "prompt"
    elif row.get("author") != "human" and claim.role != "last_prompt":
        row |= {key: quote.removesuffix("…") + "…" for key, quote, _ in agreement.quotes(row)}
    return claim._replace(row=row)


def holding(path: str, sessions: Sequence[Session]) -> list[Session]:
    """The sessions that a citation without a ref could be of, by its file's name or by an id in its path."""
    name, parts = file_name(path), set(path.replace("\\", "/").split("/"))

    def has(copy: Session) -> bool:
        return copy.id in parts or any(file_name(file) == name for file in copy.files if name in os.path.basename(file))

    return [session for session in sessions if any(map(has, (session, *session.copies)))]
