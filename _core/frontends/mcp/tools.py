"""The tools: each one's description, its arguments, and the question that it asks."""

from functools import partial

from pydantic import Field

from ...adapters import harnesses
from ...base.errors import Refusal
from ...base.times import parse_moment
from ...engines.recovery.plan import Request
from ...model.rows import WHERE
from ...model.scope import Scope
from ...questions import files, find, handoff, health, listing, prompts, search, triage, usage
from ...questions import read_session as timeline
from ...sessions.endings import ENDINGS
from . import questions
from .arguments import REF, TIME, Masking, Scoped, Selecting, Tool, one_of, page_size, some_of
from .questions import Question

_TEXT_OFFSET = "Start the first result's text at this character, to read a long one in parts"


class ListHarnesses(Tool):
    """The coding agents whose stores can be read, what each records, and the stores found here."""

    limit: int = page_size(50)
    harness: tuple[str, ...] = some_of(harnesses(), "Only these harnesses")

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(questions.paged, questions.harnesses, self.page)


class ListSessions(Scoped):
    """Sessions, newest first."""

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(listing.list_sessions, page=self.page)


class FindSessions(Scoped):
    """Ranked candidates from a vague memory, by id, path, title and prompts. It proposes; to show absence, search."""

    limit: int = page_size(8)
    words: str = Field("", description="Keywords, or part of an id or path; none lists the project's sessions")
    deep: bool = Field(False, description="Also look in replies, tool calls and their output")
    around: str | None = Field(None, description="Lift sessions near a day, a month (2026-03) or a time")
    project: str | None = Field(None, description="The current project's folder, which wins ties; default the server's")

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(
            find.find, text=self.words, page=self.page, deep=self.deep, around=self.around, project=self.project,
            widest=bounds.harnesses,
        )  # fmt: skip


class Search(Selecting):
    """Exact search of every event, one cited result for each. A substring test that ignores case, by default."""

    terms: tuple[str, ...] = Field(min_length=1, description="Texts to find; a session must hold them all")
    any: bool = Field(False, description="One of the terms is enough")
    regex: bool = Field(False, description="The terms are Python regular expressions")
    case_sensitive: bool = Field(False, description="Do not ignore case")
    where: tuple[str, ...] = some_of(WHERE, "Only in these places")
    agent_prompts: bool = Field(False, description="Also in prompts that an agent wrote to a sub-agent")
    context: int = Field(80, ge=0, le=2000, description="Characters on each side of a match")
    timeout: float = Field(45, gt=0, description="Seconds after which to give what was found, marked incomplete")

    def question(self, bounds: Scope, seconds: float) -> Question:
        query = search.Query(
            self.terms, self.any, self.regex, self.case_sensitive, self.where, self.agent_prompts, self.context,
            min(self.timeout, seconds), self.refs,
        )  # fmt: skip
        return partial(questions.with_few_sessions, partial(search.search, query=query, page=self.page))


class ReadSession(Masking):
    """One session's timeline, numbered and cited. The first page comes with a briefing on how it was left."""

    ref: str = Field(description=REF)
    kinds: tuple[str, ...] = some_of(timeline.KINDS, "Only events of these kinds")
    tools: tuple[str, ...] = Field((), description="Only calls and results of these tools")
    agent: str | None = Field(None, description="Only this sub-agent's events, or with 'main' no sub-agent's")
    since: str | None = Field(None, description=f"Only events not before: {TIME}")
    until: str | None = Field(None, description="Only events not after this")
    around: str | None = Field(None, description="The events at a citation's LINE, PATH:LINE or key, with neighbours")
    context: int = Field(5, ge=0, le=100, description="Neighbours on each side of `around`")
    event: int | None = Field(None, ge=1, description="Only the event of this number, in full")
    last: int | None = Field(None, ge=1, le=10**6, description="Only the last N events")
    width: int = Field(500, ge=0, description="Characters of each text; 0 is all")
    text_offset: int = Field(0, ge=0, description=_TEXT_OFFSET)

    def question(self, bounds: Scope, seconds: float) -> Question:
        if sum(choice is not None for choice in (self.around, self.event, self.last)) > 1:
            raise Refusal("give only one of around, event and last")
        width = 0 if self.text_offset else self.width
        view = timeline.View(
            self.kinds, self.tools, self.agent, self.around, self.context, self.event, self.last or 0, width
        )
        read = partial(timeline.read_session, ref=self.ref, view=view, page=self.page)
        first_look = not (self.offset or self.text_offset or self.event or self.around)
        return read if first_look else partial(questions.without_briefing, read)


class ExtractPrompts(Selecting):
    """What the person typed, verbatim and cited, without anything that a harness or an agent wrote."""

    kinds: tuple[str, ...] = some_of(prompts.FORMS, "Only these kinds")
    order: str = one_of(prompts.ORDERS, "oldest", "Which come first")
    count: int = Field(0, ge=0, description="Only the N oldest, or newest, across all sessions; 0 is all")
    group_by: str = one_of(prompts.GROUPS, "session", "How to group them")
    text_offset: int = Field(0, ge=0, description=_TEXT_OFFSET)

    def question(self, bounds: Scope, seconds: float) -> Question:
        selection = prompts.Selection(self.refs, self.kinds, self.order, self.count, self.group_by)
        return partial(prompts.extract_prompts, selection=selection, page=self.page)


class Handoff(Scoped):
    """A short digest of a session to continue from: goal, corrections, open todos, files and ending, all quoted."""

    limit: int = page_size(100)
    ref: str | None = Field(None, description=f"{REF}. Without it, the newest session in scope, which may be your own")
    budget: int = Field(
        handoff.DEFAULT_BUDGET, ge=handoff.SMALLEST_BUDGET, le=50_000, description="Tokens of quotation"
    )

    def question(self, bounds: Scope, seconds: float) -> Question:
        if self.ref is not None and (
            self.cwd or self.since or self.until or self.exclude_sessions or not self.archived
        ):
            raise Refusal("give either ref, or the filters that choose the newest session")
        return partial(questions.paged, partial(handoff.handoff, ref=self.ref, budget=self.budget), self.page)


class Triage(Selecting):
    """How each session ended, with the record that decides it and the last exchange."""

    endings: tuple[str, ...] = some_of((*ENDINGS, "unfinished"), "Only these endings; unfinished is all but done")

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(triage.triage, page=self.page, refs=self.refs, endings=self.endings)


class Usage(Selecting):
    """Recorded tokens and cost, each request once. Null is not recorded, not zero."""

    by: str = one_of(usage.GROUPS, "session", "What to sum by")

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(usage.usage, by=self.by, page=self.page, refs=self.refs)


class RecoveryReport(Selecting):
    """Which files can be had back from history, with each version's hash and fidelity. It writes nothing: to recover,
    run `recover_content.py write` with the same arguments and the `plan`."""

    paths: tuple[str, ...] = Field((), description="Only these files: names, paths, folder/ or globs")
    at: str | None = Field(None, description="Each file as last recorded by this time")
    version: int | None = Field(None, ge=1, description="That version of each file")
    all_versions: bool = Field(False, description="Every version")
    partial: bool = Field(False, description="Put partial versions in the plan too")
    out: str | None = Field(None, description="The folder that the plan is for; without it there is no `plan`")

    def question(self, bounds: Scope, seconds: float) -> Question:
        if (self.at is not None) + (self.version is not None) + self.all_versions > 1:
            raise Refusal("give only one of at, version and all_versions")
        at = None if self.at is None else parse_moment(self.at, end=True)
        request = Request(self.refs, self.paths, at, self.version, self.all_versions, self.partial, self.out)
        return partial(files.report, request=request, page=self.page)


class Doctor(Scoped):
    """Each harness's health: where it was looked for, what is unreadable or new, and what is about to be swept. It
    parses every record in scope, so it is slow on large stores."""

    limit: int = page_size(50)

    def question(self, bounds: Scope, seconds: float) -> Question:
        return partial(questions.paged, health.doctor, self.page)


TOOLS: dict[str, type[Tool]] = {
    "list_harnesses": ListHarnesses,
    "list_sessions": ListSessions,
    "find_sessions": FindSessions,
    "search": Search,
    "read_session": ReadSession,
    "extract_prompts": ExtractPrompts,
    "handoff": Handoff,
    "triage": Triage,
    "usage": Usage,
    "recovery_report": RecoveryReport,
    "doctor": Doctor,
}
