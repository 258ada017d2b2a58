"""Which coding agents can be read, and which of them have a store here?"""

from typing import TypedDict

from ..model.answer import Answer
from ..model.scope import Page
from ..sessions.catalog import Catalog
from .fields import Nothing
from .question import question


class HarnessRow(TypedDict):
    harness: str
    product: str
    evidence: str
    supports: list[str]
    stores: list[str]
    sessions: int


@question(Nothing, limit=None)
def list_harnesses(catalog: Catalog, request: Nothing, page: Page) -> Answer[HarnessRow]:
    """The coding agents whose stores can be read, what each records, and the stores found here."""
    found, sessions = catalog.found, catalog.select()
    rows = [
        HarnessRow(
            harness=harness.name,
            product=harness.product,
            evidence=harness.evidence,
            supports=list(harness.supports),
            stores=[store.root for store in found.stores if store.harness is harness],
            sessions=sum(session.store.harness is harness for session in sessions),
        )
        for harness in found.harnesses
    ]
    rows.sort(key=lambda row: not row["stores"])
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page)
