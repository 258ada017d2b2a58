"""Checking one session's citations by reading it again through its adapter. No stored text leaves this module."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...base.secrets import Known
from ...containers import fs
from ...model.answer import Row
from ...model.events import Event
from ...model.evidence import Cite, Problem, sha256
from ...model.stores import Session
from ...sessions.masking import known_values
from ...sessions.reading import Reading
from ...sessions.stored_text import cited_texts
from . import agreement
from .claims import Claim, Verdict
from .conclusions import Conclusions
from .quotes import is_same
from .stored import SessionFiles, file_name

_BYTES = ("bytes", "ref")
_UNINTERPRETED = ("unknown", "builtin", "metadata")


class SessionCheck:
    def __init__(self, session: Session, claims: Sequence[Claim], copied: frozenset[str]) -> None:
        """`copied` has the ids of the events that other sessions show to be copies."""
        self.session, self._claims, self._copied = session, claims, copied
        self._known: Known = {}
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
                if quoted and _is_uninterpreted(claim.row):
                    superseded.pop(at, None)
        if superseded:
            self._by_later_events(superseded)
        return [self._verdicts[at] for at in range(len(self._claims))]

    def _holds(self, at: int) -> bool:
        return at in self._verdicts and self._verdicts[at].status == "holds"

    def _readings(self) -> Iterator[Reading]:
        """The session as questions see it, then each copy alone: a merge hides the records that say the same."""
        session = self.session
        yield Reading(session, copied=self._copied)
        for copy in (session, *session.copies) if session.copies else ():
            alone = Session(copy.store, copy.id, copy.path, copy.files, gone=copy.gone, size=copy.size, data=copy.data)
            alone.stamp, alone.archived = copy.stamp, copy.archived
            yield Reading(alone, copied=self._copied)

    def _by_events(self, reading: Reading, pending: list[int]) -> None:
        cites = [self._claims[at].cite for at in pending]
        hashes, lengths = {cite["sha256"] for cite in cites}, {cite.get("length") for cite in cites}
        found = defaultdict(list)

        def is_cited(cite: Cite) -> bool:
            return (None in lengths or cite.length in lengths) and cite.sha256 in hashes

        conclusions = Conclusions(reading)
        for event in cited_texts(reading, is_cited, lambda event: conclusions.see(event, is_cited(event.cite))):
            found[event.cite.sha256].append(event)
        if any("[REDACTED:" in quote for at in pending for _, quote, _ in agreement.quotes(self._claims[at].row)):
            self._known = known_values(self.session, (event.text for events in found.values() for event in events))
        self._cwd = self._cwd or reading.facts.cwd
        self.problems += reading.problems
        for at in pending:
            claim = self._claims[at]
            judged = (self._judge(claim, event, conclusions) for event in found[claim.cite["sha256"]])
            if verdicts := [verdict for verdict in judged if verdict]:
                known = [self._verdicts[at]] if at in self._verdicts else []
                self._verdicts[at] = min(verdicts + known, key=lambda v: (v.status != "holds", -len(v.checked)))

    def _judge(self, claim: Claim, event: Event, conclusions: Conclusions) -> Verdict | None:
        """The verdict that an event with the cited hash gives; None if it is some other record."""
        cite, now = claim.cite, event.cite.as_json()
        keys = ("table", "key", "key_column", "column", "length")
        if not is_same(file_name(cite["path"]), file_name(now["path"])):
            return None
        if any(cite[key] != now.get(key) for key in keys if key in cite):
            return None
        notes = [self._elsewhere(cite, now["path"])]
        if "table" not in cite and (cite["line"], cite["offset"]) != (now.get("line"), now.get("offset")):
            if not file_name(cite["path"]).endswith(".json"):  # a document is written anew as it grows
                return None
            notes.append(f"the document was saved again, and the bytes are now at offset {now['offset']}")
        agreed, denied = agreement.compare(claim, event, self._cwd, self._known)
        if event.kind in _UNINTERPRETED and not _is_uninterpreted(claim.row) and (denied or _concludes(claim.row)):
            return None
        concluded = dict(conclusions.about(claim, event))
        agreed += tuple(key for key, truth in concluded.items() if truth != "false")
        denied += tuple(key for key, truth in concluded.items() if truth == "false")
        if denied:
            detail = f"the bytes hold, but they do not bear out the row's {', '.join(denied)}"
            if agreement.is_garbled(claim.row, event.text):
                detail += "; only its non-ASCII characters differ, so the file was probably saved in the wrong encoding"
            return Verdict("changed", detail, (*_BYTES, *agreed), now["path"])
        if overtaken := [key for key, truth in concluded.items() if truth == "overtaken"]:
            notes.append(f"the session has gone on since, and changed the row's {', '.join(overtaken)}")
        return Verdict("holds", "; ".join(filter(None, notes)) or None, (*_BYTES, *agreed), now["path"])

    def _elsewhere(self, cite: Row, found_in: str) -> str | None:
        """Say so if only another copy holds the bytes, while the cited file is there and in scope."""
        if not self.session.copies or found_in == cite["path"]:
            return None
        here = [raw for path, raw, _ in self._files.at(cite) if path == cite["path"]]
        in_scope = any(cite["path"] in copy.files for copy in (self.session, *self.session.copies))
        if (here or in_scope) and cite["sha256"] not in map(sha256, here):
            return "the cited file no longer holds these bytes, but another copy does"
        return None

    @cached_property
    def _files(self) -> SessionFiles:
        return SessionFiles(self.session)

    def _by_bytes(self, claim: Claim) -> tuple[Verdict, bool]:
        """For a record that gives no event now. Also tells whether the row's quotations are in the bytes."""
        cite, verdict = claim.cite, None
        for path, raw, line in self._files.at(cite):
            if sha256(raw) != cite["sha256"]:
                verdict = verdict or Verdict("changed", "other bytes are there now", (), path)
            elif line != cite.get("line", 0):
                verdict = Verdict("changed", f"the bytes are on line {line}, not on the cited one", (), path)
            else:
                quoted = all(agreement.quotes_in(claim.row, raw).values())
                return Verdict("holds", "the record gives no event now", ("bytes",), path), quoted
        there = fs.exists(cite["path"]) and any(cite["path"] in c.files for c in (self.session, *self.session.copies))
        what = "row" if "table" in cite else "range"
        absent = f"the file no longer has that {what}" if there else f"no file of the session has that {what}"
        return verdict or Verdict("missing", absent), False

    def _by_later_events(self, superseded: dict[int, bool]) -> None:
        """A later record can take an earlier one's place: a queued prompt is delivered, a reply is finished.

        The row then holds only if its words are in the cited bytes, and some event of the session bears it out.
        """
        relaxed = {at: self._claims[at] for at, quoted in superseded.items() if quoted}
        for event in Reading(self.session) if relaxed else ():
            for at, claim in list(relaxed.items()):
                agreed, denied = agreement.compare(_without_moment(claim), event, self._cwd, self._known)
                if not denied:
                    detail = "a later record has taken the cited one's place, and the row was compared with both"
                    self._verdicts[at] = self._verdicts[at]._replace(detail=detail, checked=("bytes", *agreed))
                    del relaxed[at], superseded[at]
        for at in superseded:
            detail = "the bytes hold, but the session has no event from them that bears out the row"
            self._verdicts[at] = self._verdicts[at]._replace(status="changed", detail=detail)


def _is_uninterpreted(row: Row) -> bool:
    """Whether it quotes a stored string that no adapter makes an event of."""
    return row.get("where") in _UNINTERPRETED or row.get("kind") in _UNINTERPRETED


def _concludes(row: Row) -> bool:
    return not row.keys().isdisjoint(("status", "ending", "decided_by"))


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
