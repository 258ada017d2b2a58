"""One call, answered in a process of its own.

A thread would not do: a runaway regular expression holds the interpreter's lock, and no thread can be stopped.
"""

import contextlib
import os
import signal
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from ...base.deadline import deadline
from ...base.errors import Refusal, reason
from ...model.answer import Row
from ...model.scope import Page, Scope
from ...questions import registry
from ...questions.redaction import redacted_message
from .bounds import check_request, narrowed
from .fitting import encodable, fitted
from .trimming import trimmed

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_STAYS_MASKED = "secrets stay masked, because this server was not started with --no-redact"
Outcome = Row | str
"""A result, or the message of an error."""


class Call(NamedTuple):
    name: str
    request: Any
    page: Page
    bounds: Scope
    asked: Scope
    max_chars: int
    text_offset: int | None
    seconds: float


def too_long(seconds: float) -> str:
    return f"the call was stopped after {seconds:g} seconds; narrow it, or start the server with a longer --timeout"


def respond(call: Call, connection: "Connection") -> None:
    """The process's life. It leads a group, so that its workers can be ended with it."""
    if sys.platform != "win32":
        os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinding removes private copies of databases
    outcome: Outcome = too_long(call.seconds)
    with deadline(call.seconds):  # this holds even if the server has been killed
        outcome = _outcome(call)
    if isinstance(outcome, str):
        outcome = encodable(redacted_message(redacted_message(outcome, call.bounds), call.asked))
    with contextlib.suppress(OSError):
        connection.send(outcome)


def _outcome(call: Call) -> Outcome:
    try:
        scope = narrowed(call.bounds, call.asked)
        check_request(call.bounds, call.request)
        answer = registry.load(call.name)(scope, call.request, call.page)
        if scope.redact and not call.asked.redact:
            answer = answer._replace(coverage=answer.coverage._replace(notes=[*answer.coverage.notes, _STAYS_MASKED]))
        return fitted(trimmed(call.name, answer, call.request, call.text_offset), call.max_chars, call.text_offset)
    except Refusal as refusal:
        return str(refusal)
    except OSError as error:
        return f"{error.filename}: {reason(error)}" if error.filename else reason(error)
    except Exception as error:
        return f"a fault in this program ({error!r}); the script of the same job shows where, for a bug report"
