"""What a question is: a request's type, and the function that answers it. Every frontend asks in the same way."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from ..base.errors import Refusal
from ..model.answer import Answer
from ..model.scope import EVERYTHING, Page, Scope
from ..sessions.catalog import Catalog
from .fields import checked
from .redaction import redacted, redacted_message
from .scoping import EVERY_ARGUMENT

Request = TypeVar("Request")
Result = TypeVar("Result")


class Question(NamedTuple, Generic[Request, Result]):
    request: type[Request]
    ask: Callable[[Catalog, Request, Page], Answer[Result]]
    """Its name is that of the MCP tool and the Python function, and its docstring their description."""
    limit: int | None
    """The default size of a page. None for an answer that a script always gives whole."""
    scoping: tuple[str, ...]
    """Which of the shared arguments a script offers."""

    @property
    def name(self) -> str:
        return self.ask.__name__

    @property
    def about(self) -> str:
        return " ".join((self.ask.__doc__ or "").partition("\n\n")[0].split())

    def __call__(self, scope: Scope, request: Request | None = None, page: Page = EVERYTHING) -> Answer[Result]:
        """Check the request, answer it from the stores as they are now, and mask the answer."""
        request = checked(self.request() if request is None else request)
        try:
            with Catalog(scope) as catalog:
                return redacted(_qualified(self.ask(catalog, request, page), catalog), catalog)
        except Refusal as refusal:
            refusal.args = (redacted_message(str(refusal), scope),)
            raise


def _qualified(answer: Answer[Result], catalog: Catalog) -> Answer[Result]:
    """A miss does not cover the stores of agents that cannot be read."""
    if answer.total or catalog.by_name:
        return answer
    is_gap = "unsupported" not in catalog.scope.accepted_gaps
    problems = [*answer.coverage.problems, *(gap._replace(gap=is_gap) for _, gap in catalog.found.unsupported())]
    problems.sort(key=lambda problem: not problem.gap)
    return answer._replace(coverage=answer.coverage._replace(problems=problems))


def question(
    request: type[Request], *, limit: int | None = 30, scoping: tuple[str, ...] = EVERY_ARGUMENT
) -> Callable[[Callable[[Catalog, Request, Page], Answer[Result]]], Question[Request, Result]]:
    """Makes a Question of `ask(catalog, request, page)`."""
    return lambda ask: Question(request, ask, limit, scoping)
