"""A running panel, and its pages as data."""

import contextlib
import threading
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

from _core.frontends.panel.server import Server
from _core.model.scope import Scope
from claude_store import ClaudeSession


@contextlib.contextmanager
def serving(**scope):
    with Server(Scope(**scope)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def long_session(home, turns, id="long"):
    """Event 2n - 1 is "question n", and event 2n is "answer n"."""
    session = ClaudeSession(home, id)
    for turn in range(1, turns + 1):
        session.prompt(f"question {turn}", promptSource="typed").reply(f"answer {turn}")
    return session.save()


class Shown(HTMLParser):
    """The page at a relative address, after any redirect."""

    def __init__(self, panel, address, language="en"):
        super().__init__()
        while True:
            parts = urlsplit(address)
            params = dict(parse_qsl(parts.query, errors="surrogatepass"))
            reply = panel.reply(parts.path.removeprefix("./"), params, language)
            if not (address := reply.location):
                break
        self.status, self.html, self.params, self.tags, self.text = reply.status, reply.body, params, [], ""
        self.feed(reply.body[reply.body.index("<main") : reply.body.index("</main>")])
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def having(self, name):
        """The attributes of each element of this class."""
        return [attributes for _, attributes in self.tags if name in attributes.get("class", "").split()]

    def links(self, name):
        return [attributes["href"] for attributes in self.having(name)]

    @property
    def events(self):
        return [int(attributes["id"][1:]) for attributes in self.having("event")]

    @property
    def refs(self):
        return [dict(parse_qsl(urlsplit(link).query))["ref"] for link in self.links("title")]
