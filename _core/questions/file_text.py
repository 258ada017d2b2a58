"""What did one version of a file hold?"""

from typing import Annotated, NamedTuple, TypedDict

from ..base.errors import Refusal
from ..engines.recovery.blaming import split
from ..engines.recovery.ledger import Ledger, open_ledger
from ..engines.recovery.selector import Selector
from ..engines.recovery.versions import History, Version
from ..model.answer import Answer
from ..model.scope import Page
from ..sessions.catalog import Catalog
from ..sessions.masking import mask_lines
from .fields import Arg, Refs
from .file_diffs import is_binary, only_one
from .question import question


class OneVersion(NamedTuple):
    path: Annotated[str, Arg("the file's name, path or a glob", metavar="GLOB")]
    version: Annotated[int, Arg("its number in the file's history", least=1)]
    refs: Refs = ()


class TextLine(TypedDict):
    line: int
    text: str


@question(OneVersion, limit=400)
def file_text(catalog: Catalog, request: OneVersion, page: Page) -> Answer[TextLine]:
    """The lines of one recorded version. One that is `binary` has none."""
    with open_ledger(catalog, request.refs, Selector.of([request.path])) as ledger:
        histories = [history for history in ledger.histories if len(history.versions) >= request.version]
        if not histories:
            raise Refusal(f"no version {request.version} of {request.path!r} is recorded in this scope")
        history = only_one(histories, request.path)
        data = _content(ledger, history, request.version)
    binary = is_binary(data)
    lines = [] if binary else split(data)
    if lines and catalog.scope.redact:  # the whole file is masked, since one line of a key is not known for one
        sessions = {catalog.found.sessions[version.origin.ref] for version in history.versions}
        lines = mask_lines(sessions, ["\n".join(lines)])[0].split("\n")
    rows = [TextLine(line=index + 1, text=lines[index]) for index in page.cut(range(len(lines)))]
    return Answer(rows, len(lines), catalog.coverage(), page, {"binary": binary})


def _content(ledger: Ledger, history: History, number: int) -> bytes:
    found = [b""]

    def keep(whose: History, version: Version, data: bytes) -> None:
        if (whose.key, version.number) == (history.key, number):
            found[0] = data

    ledger.contents([history], keep)
    return found[0]
