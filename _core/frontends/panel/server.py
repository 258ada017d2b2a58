"""HTTP on 127.0.0.1: the checks that every request passes, and the headers that every reply carries."""

import contextlib
import os
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from ...base.errors import Refusal, reason
from ...model.scope import Scope
from .app import Panel, Reply, content_policy
from .gate import COOKIE, Gate
from .language import language_of

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}
_NO_TOKEN = (
    "Open the whole address that serve_panel.py printed. Each run has a new token.\n"
    "请打开 serve_panel.py 输出的完整地址。每次运行都会生成新的令牌。"
)


class Server(socketserver.ThreadingTCPServer):
    """Not http.server's own class, which looks the machine's name up when it binds."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would let two programs share the port
    request_queue_size = 64

    def __init__(self, scope: Scope, port: int = 0) -> None:
        self.panel = Panel(scope)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise Refusal(f"cannot listen on port {port} ({reason(error)}); give another --port, or none") from None
        self.gate = Gate(self.server_address[1])

    def open_browser(self) -> None:
        """Without a desktop, Python would start a text browser on this terminal, so nothing is opened."""
        import webbrowser

        if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            threading.Thread(target=webbrowser.open, args=(self.gate.address(once=True),), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the person left the page before it was ready
            super().handle()

    def do_GET(self) -> None:
        gate = self.server.gate
        if not gate.is_own_host(self.headers.get_all("Host", [])):
            return self._refuse(HTTPStatus.FORBIDDEN, "The panel answers only at 127.0.0.1 and localhost.")
        path, _, query = self.path.partition("?")
        try:
            params = dict(parse_qsl(query, errors="surrogatepass"))
        except ValueError:
            return self._refuse(HTTPStatus.BAD_REQUEST, "The address is not UTF-8.")
        cookies = self._cookies()
        by_address = gate.admits(params.pop("token", ""))
        if not by_address and not gate.admits(cookies.get(COOKIE, "")):
            return self._refuse(HTTPStatus.FORBIDDEN, _NO_TOKEN)
        if not path.startswith(gate.folder):
            return self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        language = language_of(cookies.get("panel_language"), self.headers.get("Accept-Language", ""))
        reply = self.server.panel.reply(path.removeprefix(gate.folder), params, language, cookies.get("panel_theme"))
        return self._send(reply, {"Set-Cookie": gate.cookie()} if by_address else {})

    def _cookies(self) -> dict[str, str]:
        """By hand, since http.cookies drops every cookie when another program on loopback has set an odd one."""
        pairs = (part.strip().partition("=") for part in self.headers.get("Cookie", "").split(";"))
        return {name: value for name, _, value in reversed(list(pairs))}

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """The base class's own refusals. Its "not implemented" is any method but GET."""
        if code == HTTPStatus.NOT_IMPLEMENTED:
            self._refuse(HTTPStatus.METHOD_NOT_ALLOWED, "The panel is read-only: it answers only GET.")
        else:
            self._refuse(HTTPStatus(code), HTTPStatus(code).phrase)

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(Reply(status, why + "\n", media="text/plain"), {"Allow": "GET"})

    def _send(self, reply: Reply, more: dict[str, str]) -> None:
        body = reply.body.encode("utf-8", "backslashreplace")
        headers = _HEADERS | more | ({"Location": reply.location} if reply.location else {})
        headers |= {"Content-Security-Policy": content_policy(), "Content-Type": f"{reply.media}; charset=utf-8"}
        if reply.save_as:
            headers["Content-Disposition"] = f'attachment; filename="{reply.save_as}"'
        self.send_response_only(reply.status)
        for name, value in (*headers.items(), ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged: addresses hold the token and what was searched for."""
