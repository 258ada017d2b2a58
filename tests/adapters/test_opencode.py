"""The traps of OpenCode's generations, of ZCode and of CodeArts Agent."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
import zstandard

from _core.adapters import adapter_of
from _core.adapters.opencode import layout
from _core.containers.reader import Reader
from _core.model.events import Edit, FileOp, Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import triage
from _core.sessions.catalog import Catalog
from opencode_store import EVENTS, SECOND_GENERATION, T0, ZCODE, Store, Tables, git_tree, step, text, tokens, tool
from support import FIXTURE_HOME, decisions, read, write_jsonl

ROOT = ".local/share/opencode"
ABORTED = {"name": "MessageAbortedError", "data": {"message": "Aborted"}}
REFUSED = "The user rejected permission to use this specific tool call"
RUNNING = tool("bash", "c1", {"command": "sleep 600"}, "running")
PERSON = {"origin": "real_user", "kind": "user_prompt"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs the git program")


@pytest.fixture
def store(home):
    store = Store(home / ROOT / "opencode.db", EVENTS + SECOND_GENERATION)
    store.session("s")
    yield store
    store.connection.close()


@pytest.fixture
def zcode(home):
    store = Store(home / ".zcode/cli/db/db.sqlite", ZCODE)
    store.session("s")
    yield store
    store.connection.close()


def of_kind(kind, ref="s"):
    return [event for event in read(ref)[0] if event.kind == kind]


def prompts(ref="s"):
    return [(event.form, event.text) for event in of_kind("prompt", ref)]


def operations():
    return [op for event in read("s")[0] for op in event.files]


def ending():
    return triage(Scope(cache=False)).results[0]["ending"]


def listed():
    return {row["id"]: row for row in list_sessions(Scope(cache=False)).results}


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


@needs_git
def test_the_fixture(full_home):
    events, reading = read("opencode:ses_7a01gardenWater")
    assert Counter(event.kind for event in events) == {
        "title": 1, "prompt": 4, "thinking": 1, "tool_call": 5, "tool_result": 5, "assistant": 4, "usage": 8, "file": 3,
        "snapshot": 3, "spill": 1, "rewind": 1, "compaction": 1, "summary": 1, "task": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert list(reading.facts.agents.values()) == [("ses_7a02gardenPump", "Check pump", "c4", "general")]
    undone = next(event for event in events if event.marks.abandoned)
    assert (undone.kind, undone.form, undone.text, undone.time, undone.agent, undone.cite.table) == (
        "prompt", "prompt", "use a drip sensor instead", T0 / 1000 + 5, None, "event",
    )  # fmt: skip


def test_only_typed_text_is_a_prompt(store):
    store.user("<system-reminder>quoted</system-reminder> \ud800", text("file body", synthetic=True))
    store.reply("ok")
    store.user(text("plugin notice", ignored=True))
    store.user(text("The following tool was executed by the user", synthetic=True))
    store.reply(tool("bash", "c1", {"command": "ls"}, output="a.py"))
    assert prompts() == [("prompt", "<system-reminder>quoted</system-reminder> \ud800"), ("command", "!ls")]
    assert (of_kind("tool_call"), ending()) == ([], "done")


def test_what_the_harness_sends_after_an_automatic_compaction_is_no_prompt(store):
    store.user("again")
    for follow_up in ("again", "Continue if you have next steps, or stop"):
        store.user({"type": "compaction", "auto": True, "overflow": True})
        store.reply("so far", summary=True)
        store.user(follow_up)
        store.reply("ok")
    store.user("again")
    assert prompts() == [("prompt", "again")] * 2


def test_the_quoting_of_run_is_removed_only_in_its_sessions(store):
    store.user('"say \\"hi\\""')
    store.session("run", permission=[{"permission": "question", "action": "deny", "pattern": "*"}])
    store.user('"say \\"hi\\""')
    assert (prompts(), prompts("run")) == ([("prompt", '"say \\"hi\\""')], [("headless", 'say "hi"')])


def test_what_was_piped_to_run_follows_its_argument(store):
    store.session("run", permission=[{"permission": "question", "action": "deny", "pattern": "*"}])
    store.user('"review this"\n- a \\"q"\n')
    assert prompts("run") == [("headless", 'review this\n- a \\"q"\n')]


def test_feedback_and_answers(store):
    questions = {"questions": [{"options": [{"label": "Red"}]}] * 2}
    store.reply(
        tool("bash", "c1", {}, "error", error=f"{REFUSED} with the following feedback: not\nnow"),
        tool("bash", "c2", {}, output=f"{REFUSED} with the following feedback: only quoted"),
        tool("question", "c3", questions, metadata={"answers": [["Red"], ["teal"]]}),
    )
    assert prompts() == [("feedback", "not\nnow"), ("choice", "Red"), ("answer", "teal")]


@pytest.mark.parametrize(
    ("parts", "info", "want"),
    [
        ([RUNNING, tool("read", "c2", {}), tool("read", "c3", {})], {"done": False}, "stuck_on_tool"),
        ([tool("question", "c1", {}, "running")], {"done": False}, "awaiting_user"),
        ([tool("bash", "c1", {}, "error", error=REFUSED + ".")], {}, "interrupted"),
        ([tool("bash", "c1", {}, output="<bash_metadata>\nUser aborted the command")], {}, "interrupted"),
        ([tool("bash", "c1", {}), "now waiting"], {}, "unanswered"),
        (["half a"], {"done": False}, "unknown"),
        (["half a"], {"finish": "length"}, "unknown"),
        (["half a"], {"error": ABORTED}, "interrupted"),
        ([], {"done": False}, "unanswered"),
        ([], {}, "done"),
        ([], {"error": {"name": "APIError", "data": {"message": "request aborted", "statusCode": 503}}}, "net_error"),
    ],
)
def test_endings(parts, info, want, store):
    store.user("go")
    store.reply(*parts, **info)
    assert ending() == want


def test_a_prompt_queued_behind_a_killed_tool_and_then_a_resume(store):
    store.user("go")
    store.reply(RUNNING, done=False)
    store.user("hurry")
    assert (of_kind("prompt")[1].status, ending()) == ("undelivered", "stuck_on_tool")
    store.reply("back")
    assert (of_kind("prompt")[1].status, ending()) == (None, "done")


def test_two_undos_and_one_that_is_not_yet_final(store):
    store.user("keep")
    store.reply("kept")
    for words in ("first", "second"):
        store.undo(store.user(words), store.reply("undone"))
    pending = store.user("third")
    store.reply(error=ABORTED)
    store.connection.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": pending})])
    marked = [(event.text, event.marks.abandoned) for event in of_kind("prompt")]
    assert marked == [("keep", False), ("first", True), ("second", True), ("third", True)]
    assert (len(of_kind("rewind")), ending()) == (3, "done")


def test_a_renamed_fork_of_a_fork_and_a_deleted_source(store):
    times = {}
    for id in ("s", "b", "c"):
        if id != "s":
            store.session(id, "Renamed")
        for words, at in times.items():
            store.user(words, at=at)
        store.user(f"typed in {id}")
        times[f"typed in {id}"] = store.now

    def links():
        return {id: (row["forked_from"], row["inherited_prompts"]) for id, row in listed().items()}

    assert links() == {"s": (None, 0), "b": ("opencode:s", 1), "c": ("opencode:b", 2)}
    store.connection.executescript("DELETE FROM session WHERE id = 's'; DELETE FROM message WHERE session_id = 's'")
    assert links() == {"b": (None, 0), "c": ("opencode:b", 2)}


@pytest.mark.parametrize(("total", "output"), [(19, 9), (15, 5), (None, 9)])
def test_reasoning_and_steps_are_counted_once(total, output, store):
    counts = tokens(8, 5, 2, reasoning=4, total=total)
    store.reply("ok", {"type": "step-finish", "tokens": counts, "cost": 0.5}, tokens=counts, cost=0.5)
    assert [event.usage for event in of_kind("usage")] == [Usage(8, output, 2, 0, 0.5, "model-a")]


def test_file_operations(store):
    patch = "*** Begin Patch\n*** Delete File: x\n*** Update File: y\n*** Move to: z\n@@\n-a\n+b\n*** End Patch"
    store.reply(
        tool("read", "c1", {"filePath": "a"}, output="<file>\n00001| 1: x\n00002| \n\n(End of file)\n</file>"),
        tool("read", "c2", {"filePath": "a"}, output="<content>\n1: x\n\n(End of file - total 1 lines)\n</content>"),
        tool("edit", "c3", {"filePath": "a", "oldString": "x", "newString": "y", "replaceAll": True}),
        tool("apply_patch", "c4", {"patchText": patch}),
    )
    assert operations() == [
        FileOp("read", "a", "1: x\n"),
        FileOp("read", "a", "x\n", final_newline="hidden"),
        FileOp("edit", "a", edits=(Edit("x", "y", True),)),
        FileOp("delete", "x"),
        FileOp("patch", "y", "@@\n-a\n+b\n", moved_to="z"),
    ]


@needs_git
def test_snapshots_give_only_the_files_that_the_session_changed(store, home):
    objects = home / ROOT / "snapshot/garden/objects"
    states = ({}, {"a": b"1"}, {"a": b"by hand", "other": b"theirs"}, {"other": b"theirs"})
    trees = [git_tree(objects, entries) for entries in states]
    store.reply(*step(*trees[:2]))
    store.reply(*step(*trees[2:]))
    a = "/home/dev/garden/a"
    assert operations() == [
        FileOp("absent", a), FileOp("backup", a, b"1"), FileOp("backup", a, b"by hand"), FileOp("absent", a),
    ]  # fmt: skip


@needs_git
@pytest.mark.parametrize("pruned", [False, True])
def test_a_turns_diff_stands_in_for_what_git_does_not_hold(pruned, store, home):
    after = git_tree(home / ("elsewhere" if pruned else ROOT) / "snapshot/garden/objects", {"a": b"k\r\nnew"})
    patch = "Index: a\n===\n--- a\n+++ a\n@@ -1,2 +1,2 @@\n k\r\n-old\n+new\n\\ No newline at end of file\n"
    store.user("go", summary={"diffs": [{"file": "a", "patch": patch, "status": "modified"}]})
    store.reply(*step("1" * 40, after), {"type": "patch", "hash": "1" * 40, "files": ["/home/dev/garden/a"]})
    last = ("read", "k\r\nnew") if pruned else ("backup", b"k\r\nnew")
    assert [(op.op, op.content) for op in operations()] == [("read", "k\r\nold\n"), last]


def test_generations_are_merged_by_id(store, home):
    migrated, files = store.user("migrated"), home / ROOT / "project/garden/storage/session"
    write_json(files / "info/s.json", {"id": "s", "title": "Stale"})
    for id, words, at in ((migrated, "migrated", store.now), ("msg_0", "only in a file", T0)):
        write_json(files / f"message/s/{id}.json", {"role": "user", "time": {"created": at}})
        write_json(files / f"part/s/{id}/prt_1.json", text(words))
    rows = [
        (migrated, "user", {"text": "migrated"}),
        ("m2", "synthetic", {"text": "a nudge"}),
        ("m3", "user", {"text": "in 2.x"}),
        ("m4", "shell", {"command": "ls", "output": {"output": "a.py"}}),
        ("m5", "compaction", {"status": "completed", "summary": "so far"}),
        ("m6", "assistant", {"content": [], "error": {"type": "provider.rate-limit", "message": "later"}}),
        ("m7", "hologram", {"text": "novel"}),
    ]
    for seq, (id, type, data) in enumerate(rows):
        store.insert("session_message", id=id, session_id="s", type=type, seq=seq, time_created=store.now, data=data)
    assert [words for _, words in prompts()] == ["only in a file", "migrated", "in 2.x", "!ls"]
    assert (listed()["s"]["title"], listed()["s"]["compactions"], ending()) == ("A title", 1, "quota")
    assert [problem.code for problem in read("s")[1].problems] == ["unknown_type"]


def test_a_damaged_row_is_a_gap_and_is_still_searched(store):
    store.user("whole", "broken words")
    store.connection.execute("UPDATE part SET data = substr(data, 1, 32) WHERE data LIKE '%broken%'")
    assert prompts() == [("prompt", "whole")]
    assert "broken" in of_kind("damaged")[0].text
    assert [(problem.code, problem.gap) for problem in read("s")[1].problems] == [("damaged", True)]


def test_an_unknown_schema_is_a_gap(home):
    Tables(home / ROOT / "opencode-dev.db", "CREATE TABLE conversations(id)").connection.close()
    assert [problem.gap for problem in list_sessions(Scope()).coverage.problems] == [True]


def test_children_without_a_parent(store, home):
    jobs = Store(home / ".codeartsdoer/cli-data/opencode.db")
    for each, parent in ((store, "deleted"), (jobs, "ses_silent")):
        each.session("child", parent_id=parent)
        each.user("a task")
    jobs.connection.close()
    answer = list_sessions(Scope())
    assert [(row["ref"], row["transcript_gone"]) for row in answer.results] == [("opencode:deleted", True)]
    assert any("ses_silent" in problem.problem for problem in answer.coverage.problems)


def test_in_a_large_database_a_write_refreshes_only_its_own_session(store, monkeypatch):
    monkeypatch.setattr(layout, "STAMP_ABOVE", 0)
    monkeypatch.setattr(layout.time, "time", lambda: T0 / 1000 + 10**6)
    store.user("idle")
    store.session("resumed")

    def prints():
        catalog = Catalog(Scope())
        return [catalog.fingerprint(catalog.resolve(id))[0] for id in ("s", "resumed")]

    before = prints()
    store.user("more")
    assert None not in before
    assert [old == new for old, new in zip(before, prints(), strict=True)] == [True, False]


def test_zcode_labels_queue_and_log(zcode):
    zcode.user("clicked", semantics=PERSON, synthetic=True)
    zcode.user("imported", semantics={**PERSON, "origin": "import"})
    zcode.user("<system-reminder>old row</system-reminder>")
    zcode.user("/goal x", semantics={**PERSON, "kind": "slash_command"})
    steered = zcode.user("steer", semantics=PERSON)
    common = {"session_id": "s", "delivery": "guide", "time_created": zcode.now}
    zcode.insert("session_input", payload={"text": "steer"}, status="promoted", promoted_message_id=steered, **common)
    zcode.insert("session_input", payload={"text": "job"}, status="admitted", kind="backgroundNotification", **common)
    for id, words in (("s", "steer"), ("s", "/help"), ("swept", "all that is left")):
        zcode.insert("input_history", session_id=id, text=words, time_created=zcode.now)
    assert prompts() == [("command", "/goal x"), ("queued", "steer"), ("command", "/help")]
    assert (prompts("swept"), listed()["swept"]["transcript_gone"]) == ([("prompt", "all that is left")], True)


def test_zcode_order_rewind_and_fork(zcode):
    ids = [zcode.user(words, semantics=PERSON, at=T0 + 1500 - n) for n, words in enumerate(("kept", "cut", "after"))]
    revert = json.dumps({"keptMessageIDs": ids[:1], "branchCutAfterMessageID": ids[1], "messageID": ids[0]})
    zcode.connection.execute("UPDATE session SET revert = ?", [revert])
    zcode.session("f", task_type="fork", parent_id="s")
    zcode.user("kept", semantics=PERSON, at=T0 + 1500)
    zcode.connection.execute("UPDATE message SET sequence = rowid")
    marked = [(event.text, event.marks.abandoned) for event in of_kind("prompt")]
    assert marked == [("kept", False), ("cut", True), ("after", False)]
    assert (listed()["f"]["forked_from"], listed()["f"]["inherited_prompts"]) == ("zcode:s", 1)


def test_zcode_outcomes(zcode):
    zcode.connection.execute("UPDATE session SET last_outcome = 'completed'")
    asked = zcode.user("go", semantics=PERSON)
    zcode.reply(RUNNING, done=False)
    assert ending() == "stuck_on_tool"
    zcode.insert("turn_usage", session_id="s", user_message_id=asked, status="error")
    zcode.insert("model_usage", id="u", session_id="s", status="error", error_message="余额不足")
    assert ending() == "quota"


def test_a_database_named_by_the_environment(zcode, tmp_path, monkeypatch):
    zcode.user("go")
    other = Store(tmp_path / "custom.sqlite")
    other.session("o")
    other.user("go")
    other.connection.close()
    monkeypatch.setenv("OPENCODE_DB", str(other.path))
    monkeypatch.setenv("ZCODE_SESSION_DB_PATH", str(shutil.copy(zcode.path, tmp_path / "z.db")))
    assert {id: (row["harness"], len(row["copies"])) for id, row in listed().items()} == {
        "o": ("opencode", 0),
        "s": ("zcode", 2),
    }


@needs_git
def test_a_compressed_copy_of_the_declared_files_gives_the_same_events(full_home, tmp_path):
    catalog, reader = Catalog(Scope(harnesses=("opencode",))), Reader()
    (store,), sessions = catalog.found.stores, catalog.select()
    adapter = adapter_of(sessions[0].store.harness)
    paths = {path for session in sessions for path in (*session.files, *adapter.side_files(session, reader))}
    for path in map(Path, {*paths, *adapter.shared_files(store, reader)}):
        kept = tmp_path / ROOT / f"{path.relative_to(store.root)}.kept.zst"
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(zstandard.compress(path.read_bytes()))

    def seen(ref, **scope):
        events, reading = read(ref, **scope)
        return [(event.kind, event.text, event.files, event.cite.sha256) for event in events], reading.problems

    for session in sessions:
        assert seen(session.ref, homes=(str(tmp_path),)) == seen(session.ref)


def numbered(body, total):
    return f"<path>/a</path>\n<type>file</type>\n<content>\n{body}\n\n(End of file - total {total} lines)\n</content>"


@pytest.mark.parametrize(
    ("body", "total", "want"),
    [
        ("1: <type>directory</type>", 1, FileOp("read", "/a", "<type>directory</type>\n", final_newline="hidden")),
        ("", 0, FileOp("read", "/a", "")),
        ("2: b", 2, FileOp("read", "/a", "b", whole=False)),
        ("1: " + "🍵" * 1000 + "...", 1, FileOp("read", "/a", "🍵" * 1000 + "...", whole=False)),
    ],
    ids=["whole", "empty", "offset", "cut line"],
)
def test_a_read_is_whole_if_it_shows_every_line(store, body, total, want):
    store.reply(tool("read", "c1", {"filePath": "/a"}, output=numbered(body, total)))
    assert operations() == [want]


@pytest.mark.parametrize(("last", "want"), [(" z", "absent"), ("+z", None)])
def test_an_edits_diff_tells_that_the_file_had_no_final_newline(store, last, want):
    metadata = {"diff": f"@@ -1,2 +1,2 @@\n-x\n+y\n{last}\n\\ No newline at end of file\n"}
    store.reply(tool("edit", "c1", {"filePath": "/a", "oldString": "x", "newString": "y"}, metadata=metadata))
    assert [op.final_newline for op in operations()] == [want]


def test_a_mentioned_file_is_an_attachment_and_a_read(store):
    added = ('Called the Read tool with the following input: {"filePath":"/a"}', numbered("1: x", 1))
    store.user("see @a", *(text(words, synthetic=True) for words in added))
    assert prompts() == [("prompt", "see @a")]
    assert [event.files for event in of_kind("attachment")] == [(FileOp("read", "/a", "x\n", final_newline="hidden"),)]


def test_a_message_sent_again_after_an_overflow_is_dropped_whole(store):
    store.user("look", {"type": "file", "filename": "a.png"})
    store.user({"type": "compaction", "auto": True, "overflow": True})
    store.reply("so far", summary=True)
    store.user("look", "[Attached image/png: a.png]")
    assert prompts() == [("prompt", "look")]


def test_the_harness_does_not_continue_after_a_compaction_by_hand(store):
    store.user({"type": "compaction", "auto": False})
    store.reply("so far", summary=True)
    store.user("Continue if you have next steps")
    assert prompts() == [("prompt", "Continue if you have next steps")]


@needs_git
@pytest.mark.parametrize("killed", [False, True])
def test_what_a_shell_line_or_a_killed_call_wrote_is_in_the_next_tree(killed, store, home):
    states = ({"k": b"k"}, {"k": b"k", "other": b"not ours"}, {"k": b"k", "other": b"not ours", "a": b"by hand"})
    trees = [git_tree(home / ROOT / "snapshot/garden/objects", files) for files in states]
    for tree in trees:
        if tree == trees[-1] and killed:
            start = {"type": "step-start", "snapshot": trees[1]}
            store.reply(start, tool("bash", "c1", {"command": "make a"}, "running"), done=False)
        elif tree == trees[-1]:
            store.user(text("The following tool was executed by the user", synthetic=True))
            store.reply(tool("bash", "c1", {"command": "make a"}))
        store.user("go")
        store.reply(*step(tree, tree, text("ok")))
    assert [(op.op, op.content) for op in operations()] == [("shell", "make a"), ("backup", b"by hand")]


@needs_git
def test_a_diff_without_the_byte_order_mark_is_no_second_copy(store, home):
    after = git_tree(home / ROOT / "snapshot/garden/objects", {"a": b"\xef\xbb\xbfnew\n"})
    patch = "Index: a\n===\n--- a\n+++ a\n@@ -1,1 +1,1 @@\n-old\n+new\n"
    store.user("go", summary={"diffs": [{"file": "a", "patch": patch, "status": "modified"}]})
    store.reply(*step("1" * 40, after), {"type": "patch", "hash": "1" * 40, "files": ["/home/dev/garden/a"]})
    assert [event.text for event in of_kind("snapshot")] == ["old\n", "\ufeffnew\n"]


def test_recorded_exit_codes_and_refusals():
    events, _ = read("opencode:ses_d3fd3ca4", homes=(str(FIXTURE_HOME.with_name("approvals")),))
    assert decisions(events) == [
        ("error", 2, None), ("ok", 0, None), ("error", None, (False, "rule")), ("rejected", None, (False, "person")),
    ]  # fmt: skip


def test_kilo_records_who_allowed_each_call(full_home):
    assert decisions(read("kilo:ses_d3fcef8c")[0]) == [
        ("error", 2, (True, "rule")), ("ok", 0, (True, "person")), ("error", None, (False, "rule")), (None, None, None),
    ]  # fmt: skip


def test_a_refusal_under_run_is_not_put_down_to_a_person_and_a_timeout_is_not_ok(store):
    store.session("run", permission=[{"permission": "question", "action": "deny", "pattern": "*"}])
    timed_out = "<shell_metadata>\nshell tool terminated command after exceeding timeout 5 ms."
    store.reply(tool("bash", "c1", {}, "error", error=REFUSED), tool("bash", "c2", {}, output=timed_out))
    assert decisions(read("run")[0]) == [("rejected", None, (False, None)), ("error", None, None)]


def test_the_template_of_init_is_no_prompt(store):
    store.user("Create or update `AGENTS.md` for this repository.\n\nThe goal is")
    assert (prompts(), [event.status for event in of_kind("injected")]) == ([], ["opens_turn"])


def test_a_plan_in_the_store_is_a_copy_of_its_file(store, home):
    store.connection.executescript("ALTER TABLE session ADD slug; UPDATE session SET slug = 'calm-fern'")
    plan = home / ROOT / "plans" / f"{store.now}-calm-fern.md"
    plan.parent.mkdir()
    plan.write_text("dig first")
    assert operations() == [FileOp("backup", str(plan), b"dig first")]


@pytest.mark.parametrize("file", ["work.db", "more/work"])
def test_a_relative_database_starts_at_the_data_folder(file, home, monkeypatch):
    other = Store(home / ROOT / file)
    other.session("o")
    other.user("go")
    other.connection.close()
    monkeypatch.setenv("OPENCODE_DB", file)
    assert list(listed()) == ["o"]


def test_the_input_log_adds_only_what_no_session_holds(store, home):
    store.user("see one\ntwo ")
    store.user(text("The following tool was executed by the user", synthetic=True))
    store.reply(tool("bash", "c1", {"command": "ls"}))
    paste = {"type": "text", "text": "one\ntwo", "source": {"text": {"value": "[Pasted ~2 lines]"}}}
    entries = [{"input": "see [Pasted ~2 lines]", "parts": [paste]}, {"input": "ls", "mode": "shell"}]
    log = write_jsonl(home / ".local/state/opencode/prompt-history.jsonl", entries)
    assert list(listed()) == ["s"]
    write_jsonl(log, [*entries, {"input": "prune the quince"}])
    write_jsonl(log.with_name("prompt-stash.jsonl"), [{"input": "a draft"}])
    assert prompts("prompt-history") == [("prompt", "prune the quince"), ("prompt", "a draft")]
    for word, ref in (("quince", "opencode:prompt-history"), ("two", "opencode:s")):
        assert [(hit["ref"], hit["where"]) for hit in search(Scope(), Query([word])).results] == [(ref, "prompt")]


def test_zcode_index_titles_exit_codes_and_modes(zcode, home):
    index = Tables(home / ".zcode/v2/tasks-index.sqlite", "CREATE TABLE tasks(task_id, title)")
    index.insert("tasks", task_id="swept", title="Only in the index")
    index.connection.close()
    zcode.connection.execute("CREATE TABLE tool_usage(session_id, tool_call_id, exit_code)")
    zcode.insert("tool_usage", session_id="s", tool_call_id="c1", exit_code=3)
    zcode.reply(tool("Bash", "c1", {"command": "make"}), mode="yolo")
    assert (decisions(read("s")[0]), of_kind("tool_call")[0].call.permission_mode) == ([("error", 3, None)], "yolo")
    assert [(event.text, event.cite.table) for event in of_kind("title", "swept")] == [("Only in the index", "tasks")]


def test_a_key_that_only_a_result_names_is_masked_in_the_prompt(store):
    key = "Zq7" + "x9Kd2mPw" * 3
    store.user(f"is {key} still valid?")
    store.reply(tool("bash", "c1", {"command": "cat .env"}, output=f"API_KEY={key}\n"))
    assert key not in json.dumps(extract_prompts(Scope(), Selection()).as_json())


def test_an_input_log_with_nothing_lost_is_no_session(full_home, run):
    before = run("list_history", "--harness", "opencode", "--json").json["coverage"]
    write_jsonl(full_home / ".local/state/opencode/prompt-history.jsonl", [{"input": "/exit", "parts": []}])
    after = run("list_history", "--harness", "opencode", "--json").json["coverage"]
    assert (after["sessions"], after["notes"]) == (before["sessions"], before["notes"])
    assert run("triage", "--harness", "opencode", "--json").json["coverage"]["sessions"] == before["sessions"]
