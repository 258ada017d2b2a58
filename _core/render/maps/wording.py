"""How spans, lanes and folds are named and described. Every colour has a glyph or a word beside it."""

from collections import Counter

from ...base.text import brief, count, inert
from ...base.times import epoch, local
from ...engines.maps.axis import duration
from ...model.answer import Row
from ..table import place

GLYPHS = {
    "prompt": "▼", "task": "▷", "skill": "★", "interrupt": "■", "rewind": "↶", "compaction": "≡", "fork": "Y",
    "ending": "●", "failure": "✕", "retry": "↻", "waiting": "…", "open": "?", "fold": "»",
}  # fmt: skip
TONES = {
    "done": "good", "running": "good", "awaiting_user": "warn", "interrupted": "warn", "unanswered": "warn",
    "net_error": "bad", "quota": "bad", "stuck_on_tool": "bad",
}  # fmt: skip
_CAPTION_WIDTH = 90


def is_open(span: Row) -> bool:
    return bool(span["count"] == 1 and (span["state"] == "open" or span["status"] == "no answer"))


def classes(span: Row) -> str:
    flags = {
        "merged": span["count"] > 1,
        "unfinished": is_open(span),
        "inherited": span["inherited"],
        "abandoned": span["abandoned"],
        TONES.get(span["status"], "plain"): span["kind"] == "ending",
    }
    shape = "mark" if span["state"] == "mark" else f"bar {span['state']}"
    return " ".join([shape, span["kind"], *(flag for flag, applies in flags.items() if applies)])


def glyph(span: Row) -> str:
    if is_open(span):
        return GLYPHS["open"]
    if span["kind"] != "ending" and span["status"] in ("interrupted", "rejected"):
        return GLYPHS["interrupt"]
    return GLYPHS.get(span["kind"] if span["state"] == "mark" else span["state"], "★" if span["skills"] else "")


def caption(span: Row) -> str:
    if span["count"] == 1 and span["kind"] in ("prompt", "task") and span["text"].strip():
        return brief(span["text"], _CAPTION_WIDTH)
    return title(span)


def title(span: Row) -> str:
    """The label, with the outcome where that is not the ordinary one."""
    told = span["status"] not in (None, "ok", "results are not recorded") and span["kind"] not in ("ending", "error")
    return f"{span['label']} ({span['status']})" if told else str(span["label"])


def lane_look(lane: Row) -> tuple[str, str]:
    """The state and glyph of a bar that stands for a whole lane."""
    state = {"good": "work", "bad": "failure"}.get(TONES.get(lane["ending"] or "done", ""), "open")
    return state, GLYPHS.get(state, "")


def moment(time: str | None) -> str:
    return f"{local(time, '%Y-%m-%d %H:%M:%S')}{time[-5:-1]}" if time else "unknown"


def span_detail(span: Row, lane: Row) -> Row:
    merged, closed = span["count"] > 1, span["closed_by"] or {}
    is_moment = span["state"] == "mark" and not merged
    history = ["copied from the parent session"] * span["inherited"] + ["rewound"] * span["abandoned"]
    facts = {
        "Lane": lane["name"],
        **({"Time": moment(span["start"])} if is_moment else _times(span)),
        "Status": span["status"],
        "Tools": _tools(span["tools"]),
        "Skills": ", ".join(span["skills"]),
        "History": ", ".join(history),
        "Inferred": span["inferred"],
        "Merged": merged and f"{_filling(span)}the text is that of the first",
    }
    cites = {
        "First record" if merged else "Record": span["cite"],
        "Last record" if merged else "Result": closed.get("cite"),
    }
    return _detail(title(span), span["text"], facts, cites) | {"output": inert(closed.get("text", ""))}


def lane_detail(lane: Row) -> Row:
    spans, spawn, join = lane["spans"], lane["spawn"] or {}, lane["join"] or {}
    tools: Counter[str] = Counter()
    for span in spans:
        tools.update(span["tools"])
    failures = sum(span["count"] for span in spans if span["state"] == "failure" and (span["start"] or span["end"]))
    facts = {
        "Agent": lane["ending"] and lane["agent"],
        "Type": lane["type"],
        **_times(lane),
        "Ending": lane["ending"] and f"{lane['ending']}: {lane['reason']}",
        "Runs": lane["background"] and "in the background",
        "Spawned": moment(spawn["time"]) if spawn else lane["agent"] and lane["ending"] and "no call is linked to it",
        "Joined": join and moment(join["time"]),
        "Inferred": "; ".join(dict.fromkeys(link["inferred"] for link in (spawn, join) if link.get("inferred"))),
        "Tools": _tools(dict(tools.most_common())),
        "Failures": failures and f"{failures:,}",
        "Skills": ", ".join(dict.fromkeys(skill for span in spans for skill in span["skills"])),
    }
    task = next((span["text"] for span in spans if span["kind"] in ("task", "prompt")), "")
    cites = (
        {"Spawn": spawn.get("cite"), "Join": join.get("cite")}
        if spawn
        else {"First record": spans and spans[0]["cite"]}
    )
    return _detail(lane["name"], task, facts, cites)


def fold_detail(fold: Row) -> Row:
    text = "No step starts or ends in this stretch, so it is not drawn to scale."
    return _detail(f"{duration(fold['seconds'])} folded", text, _times(fold), {})


def _times(span: Row) -> Row:
    start, end = epoch(span["start"]), epoch(span["end"])
    took = start and end and (duration(end - start) if end >= start else "unknown: the end is stamped before the start")
    return {"Start": moment(span["start"]), "End": moment(span["end"]), "Duration": took}


def _filling(span: Row) -> str:
    return f"they took {duration(span['filled'])} in all; " if span["filled"] else ""


def _tools(tools: dict[str, int]) -> str:
    names = [name if calls == 1 else f"{name} ×{calls:,}" for name, calls in tools.items()]
    return ", ".join(names[:20] + [count(len(names) - 20, "other")] * (len(names) > 20))


def _detail(heading: str, text: str, facts: Row, cites: Row) -> Row:
    return {
        "title": inert(heading),
        "text": inert(text),
        "facts": [(name, inert(value)) for name, value in facts.items() if value],
        "cites": [(name, inert(place(cite)), cite["sha256"]) for name, cite in cites.items() if cite],
    }
