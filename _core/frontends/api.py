"""The questions as Python functions, which `import session_forensics` offers. references/python.md describes them."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from ..base import workers
from ..base.errors import Refusal
from ..model.answer import Answer, Coverage
from ..model.scope import Page
from ..questions import registry
from ..questions.fields import Arg, checked, sorted_out
from ..questions.scoping import Scoping, scope_of


class Asking(NamedTuple):
    limit: Annotated[int, Arg("at most this many results; 0 is all", "limit")] = 0
    offset: Annotated[int, Arg("skip this many results", "offset")] = 0
    workers: Annotated[bool, Arg("start processes, to read a large scope on every core")] = False


TYPES = {"Answer": Answer, "Coverage": Coverage, "Refusal": Refusal}
NAMES = (*TYPES, *registry.MODULES)


def offered(name: str) -> Any:
    return TYPES.get(name) or _function(name)


def _function(name: str) -> Callable[..., Answer]:
    question = registry.load(name)

    def ask(**arguments: Any) -> Answer:
        request, scoping, asking = sorted_out(name, arguments, "python", question.request, Scoping, Asking)
        asking = checked(asking)
        before = workers.allowed.set(asking.workers)
        try:
            answer = question(scope_of(scoping), request, Page(asking.limit, asking.offset))
            return answer._replace(results=list(answer.results))
        finally:
            workers.allowed.reset(before)

    ask.__name__, ask.__qualname__, ask.__doc__ = name, name, question.about
    return ask
