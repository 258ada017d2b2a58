"""What did the person ask for, and what came of it? The data behind the prompt export."""

from ..model.answer import Answer
from ..model.scope import Page
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from .outcome import read_outcome
from .prompts import PromptRow, Selection, extract_prompts
from .question import question


@question(Selection, limit=None)
def prompt_review(catalog: Catalog, selection: Selection, page: Page) -> Answer[PromptRow]:
    """The answer of `extract_prompts`, and under `sessions` the keys and the outcome of each session in it."""
    answer = extract_prompts.ask(catalog, selection, page)
    sessions = [catalog.found.sessions[ref] for ref in answer.extra["titles"]]
    outcomes = dict(catalog.each(read_outcome, sessions))
    rows = [{**session_row(session, catalog.summaries[session.ref]), **outcomes[session]} for session in sessions]
    return answer._replace(extra={**answer.extra, "sessions": rows}, coverage=catalog.coverage(), from_digests=False)
