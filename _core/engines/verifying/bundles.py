"""A bundle: saved results and the records that they cite, in a bag that can be checked where the stores are not.

data/results/NAME.json   the saved results
data/records/SHA256.txt  each cited record's exact bytes
data/bundle.json         the format's version, what was withheld, and the quotations that no record holds in one piece
data/report.html
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...base.errors import Refusal
from ...model.answer import Row
from ...model.evidence import sha256
from . import agreement, bags
from .claims import Claim, Verdict, is_citation

FORMAT, VERSION = "session-forensics-bundle", 1
INDEX, REPORT = "bundle.json", "report.html"


def record_name(digest: str) -> str:
    return f"records/{digest}.txt"


def result_names(paths: Sequence[str]) -> list[str]:
    """Numbered, since two saved files can have one name."""
    stems = (re.split(r"[/\\]", path)[-1].removesuffix(".json") for path in paths)
    plain = (re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-")[:60] or "result" for stem in stems)
    return [f"results/{number}-{stem}.json" for number, stem in enumerate(plain, 1)]


def index(results: Sequence[str], withheld: dict[str, str], assembled: Sequence[str]) -> Row:
    return {"format": FORMAT, "version": VERSION, "results": results, "withheld": withheld, "assembled": assembled}


class Bundle:
    """A bundle on disk. Nothing in it is trusted."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        try:
            self._index: Any = json.loads(self.read(INDEX) or b"")
            known = self._index["format"] == FORMAT and isinstance(self._index["withheld"], dict)
            known = known and all(isinstance(self._index[key], list) for key in ("results", "assembled"))
        except (ValueError, RecursionError, KeyError, TypeError):
            known = False
        if not known:
            raise Refusal(
                f"{folder} is a BagIt bag, but {bags.PAYLOAD}/{INDEX} does not describe a bundle; get a new copy"
            )
        if self._index.get("version") != VERSION:
            raise Refusal(f"{folder} is a bundle of a version not known here; use the release that wrote it")

    def read(self, name: str) -> bytes | None:
        return bags.read(self._folder, f"{bags.PAYLOAD}/{name}")

    def results(self) -> Iterator[tuple[str, bytes | None]]:
        return ((str(name), self.read(str(name))) for name in self._index["results"])

    def verdict(self, claim: Claim, result: str) -> Verdict:
        """What the bundled record alone shows of a row in one of the results."""
        if claim.cite is None:
            return Verdict("unchecked", "it can be worked out again only from the session's store")
        if not is_citation(claim.cite):
            return Verdict("changed", "it does not have the form of a citation")
        digest = claim.cite["sha256"]
        record, name = self.read(record_name(digest)), f"{bags.PAYLOAD}/{record_name(digest)}"
        if record is None and digest in self._index["withheld"]:
            return Verdict("unchecked", f"the record was withheld: {self._index['withheld'][digest]}")
        if record is None:
            return Verdict("missing", "the bundle does not have the cited record")
        if sha256(record) != digest:
            return Verdict("changed", "the bundled record does not have the cited hash", (), name)
        quoted = agreement.quotes_in(claim.row, record)
        checked = ("bytes", *(key for key in quoted if quoted[key]))
        if all(quoted.values()):
            return Verdict("holds", None, checked, name)
        if f"{result} {claim.at}" in self._index["assembled"]:
            return Verdict(
                "unchecked", "the bytes hold, but the text was put together from more than them", checked, name
            )
        denied = ", ".join(key for key in quoted if not quoted[key])
        return Verdict("changed", f"the bytes hold, but they do not bear out the row's {denied}", checked, name)
