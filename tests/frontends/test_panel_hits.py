"""Where the panel leads from a hit in a stored string that no event shows."""

from _core.frontends.panel.app import Panel
from _core.model.scope import Scope
from claude_store import ClaudeSession
from panel_support import Shown


def test_to_its_raw_record_or_else_to_its_session(home):
    session = ClaudeSession(home).prompt("one").reply("first", review="an egret")
    session.raw(type="permission-mode", permissionMode="wide-open", sessionId=session.id).save()
    panel = Panel(Scope())
    hits = Shown(panel, "search?q=egret")
    assert "assistant.review" in hits.text
    assert '"review": "an egret"' in Shown(panel, *hits.links("hit")).text
    opened = Shown(panel, *Shown(panel, "search?q=wide-open&where=metadata").links("hit"))
    assert (opened.status, opened.events) == (200, [1, 2])
