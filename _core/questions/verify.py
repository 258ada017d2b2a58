"""Does this saved result, recovery or archive still hold?"""

from typing import Annotated, NamedTuple, TypedDict

from ..engines.verifying import verdicts
from ..engines.verifying.claims import Status
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from .fields import Arg
from .question import question
from .scoping import MASKING


class Saved(NamedTuple):
    file: Annotated[
        str,
        Arg("a saved result (- for stdin), a bundle, a recovery, or an archive", "FILE", reads_path=True),
    ]


class Checked(TypedDict):
    ref: str | None
    status: Status
    what: str
    at: str
    """Its place in the saved result, or a file's name."""
    detail: str | None
    checked: list[str]
    unchecked: list[str]
    found_in: str | None
    cite: Row | None


@question(Saved, scoping=("home", "harness", "history_sources", "archived", *MASKING))
def verify(catalog: Catalog, request: Saved, page: Page) -> Answer[Checked]:
    """Check again a saved result, bundle, recovery or archive. `passed` says whether all of it holds."""
    return verdicts.verify(request.file, catalog.scope, page)
