# Made by tests/generate_references.py. Change the code, and run that.
from collections.abc import Sequence
from os import PathLike
from typing import Any, TypedDict, Unpack

from .skill._core.base.errors import Refusal as Refusal
from .skill._core.engines.finding.candidates import Card as Card
from .skill._core.engines.recovery.rows import VersionRow as VersionRow
from .skill._core.engines.search.hits import Hit as Hit
from .skill._core.model.answer import Answer as Answer
from .skill._core.model.answer import Coverage as Coverage
from .skill._core.model.summary import SessionRow as SessionRow
from .skill._core.questions.audit import RiskyCall as RiskyCall
from .skill._core.questions.blame import LineRow as LineRow
from .skill._core.questions.handoff import Quoted as Quoted
from .skill._core.questions.harnesses import HarnessRow as HarnessRow
from .skill._core.questions.health import Health as Health
from .skill._core.questions.last_tests import LastTest as LastTest
from .skill._core.questions.prompts import PromptRow as PromptRow
from .skill._core.questions.read_session import EventRow as EventRow
from .skill._core.questions.resume import Reopenable as Reopenable
from .skill._core.questions.secrets import Secret as Secret
from .skill._core.questions.timeline import Entry as Entry
from .skill._core.questions.tools import ToolRow as ToolRow
from .skill._core.questions.triage import EndingRow as EndingRow
from .skill._core.questions.usage import UsageRow as UsageRow
from .skill._core.questions.verify import Checked as Checked

class _Shared(TypedDict, total=False):
    harness: Sequence[str]
    home: Sequence[str | PathLike[str]]
    history_sources: str | PathLike[str] | None
    cwd: str | PathLike[str] | None
    project: str | None
    since: str | None
    until: str | None
    archived: bool
    exclude_sessions: Sequence[str]
    cache: bool
    thorough: bool
    accept_gaps: Sequence[str]
    redact: bool
    mask: Sequence[str]
    limit: int
    offset: int
    workers: bool

class _SharedButProject(TypedDict, total=False):
    harness: Sequence[str]
    home: Sequence[str | PathLike[str]]
    history_sources: str | PathLike[str] | None
    cwd: str | PathLike[str] | None
    since: str | None
    until: str | None
    archived: bool
    exclude_sessions: Sequence[str]
    cache: bool
    thorough: bool
    accept_gaps: Sequence[str]
    redact: bool
    mask: Sequence[str]
    limit: int
    offset: int
    workers: bool

def list_harnesses(
    **shared: Unpack[_Shared],
) -> Answer[HarnessRow]: ...
def list_sessions(
    **shared: Unpack[_Shared],
) -> Answer[SessionRow]: ...
def find_sessions(
    *,
    words: str = ...,
    deep: bool = ...,
    around: str | None = ...,
    project: str | None = ...,
    **shared: Unpack[_SharedButProject],
) -> Answer[Card]: ...
def recall(
    *,
    words: str,
    mode: str = ...,
    around: str | None = ...,
    project: str | None = ...,
    **shared: Unpack[_SharedButProject],
) -> Answer[Card]: ...
def search(
    *,
    terms: Sequence[str],
    any: bool = ...,
    regex: bool = ...,
    case_sensitive: bool = ...,
    where: Sequence[str] = ...,
    agent_prompts: bool = ...,
    context: int = ...,
    timeout: float | None = ...,
    refs: Sequence[str] = ...,
    include_asker: bool = ...,
    **shared: Unpack[_Shared],
) -> Answer[Hit]: ...
def read_session(
    *,
    ref: str,
    kinds: Sequence[str] = ...,
    tools: Sequence[str] = ...,
    agent: str | None = ...,
    around: str | None = ...,
    context: int = ...,
    event: int | None = ...,
    last: int = ...,
    width: int = ...,
    **shared: Unpack[_Shared],
) -> Answer[EventRow]: ...
def extract_prompts(
    *,
    refs: Sequence[str] = ...,
    kinds: Sequence[str] = ...,
    order: str = ...,
    count: int = ...,
    group_by: str = ...,
    **shared: Unpack[_Shared],
) -> Answer[PromptRow]: ...
def handoff(
    *,
    ref: str | None = ...,
    budget: int = ...,
    **shared: Unpack[_Shared],
) -> Answer[Quoted]: ...
def resume_command(
    *,
    ref: str,
    **shared: Unpack[_Shared],
) -> Answer[Reopenable]: ...
def triage(
    *,
    refs: Sequence[str] = ...,
    endings: Sequence[str] = ...,
    **shared: Unpack[_Shared],
) -> Answer[EndingRow]: ...
def usage(
    *,
    by: Sequence[str] = ...,
    refs: Sequence[str] = ...,
    prices: str | PathLike[str] | None = ...,
    **shared: Unpack[_Shared],
) -> Answer[UsageRow]: ...
def tools(
    *,
    refs: Sequence[str] = ...,
    tools: Sequence[str] = ...,
    categories: Sequence[str] = ...,
    statuses: Sequence[str] = ...,
    contains: str = ...,
    width: int = ...,
    actions: Sequence[str] = ...,
    **shared: Unpack[_Shared],
) -> Answer[ToolRow]: ...
def timeline(
    *,
    refs: Sequence[str] = ...,
    kinds: Sequence[str] = ...,
    actions: Sequence[str] = ...,
    statuses: Sequence[str] = ...,
    paths: Sequence[str] = ...,
    order: str = ...,
    width: int = ...,
    **shared: Unpack[_Shared],
) -> Answer[Entry]: ...
def audit(
    *,
    refs: Sequence[str] = ...,
    risks: Sequence[str] = ...,
    severity: str = ...,
    statuses: Sequence[str] = ...,
    width: int = ...,
    **shared: Unpack[_Shared],
) -> Answer[RiskyCall]: ...
def last_tests(
    *,
    refs: Sequence[str] = ...,
    width: int = ...,
    **shared: Unpack[_Shared],
) -> Answer[LastTest]: ...
def secrets(
    *,
    refs: Sequence[str] = ...,
    kinds: Sequence[str] = ...,
    secret: int | None = ...,
    **shared: Unpack[_Shared],
) -> Answer[Secret]: ...
def recovery_report(
    *,
    refs: Sequence[str] = ...,
    paths: Sequence[str] = ...,
    at: str | None = ...,
    before: str | None = ...,
    event: int | None = ...,
    version: int | None = ...,
    all_versions: bool = ...,
    partial: bool = ...,
    out: str | PathLike[str] | None = ...,
    **shared: Unpack[_Shared],
) -> Answer[VersionRow]: ...
def blame(
    *,
    file: str | PathLike[str],
    lines: str | None = ...,
    **shared: Unpack[_Shared],
) -> Answer[LineRow]: ...
def verify(
    *,
    file: str | PathLike[str],
    **shared: Unpack[_Shared],
) -> Answer[Checked]: ...
def doctor(
    **shared: Unpack[_Shared],
) -> Answer[Health]: ...
