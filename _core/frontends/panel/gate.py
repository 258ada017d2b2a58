"""Who may see the panel."""

import hmac
import secrets

COOKIE = "panel_token"


class Gate:
    """The secrets of one run.

    Browsers send a host's cookies to all of its ports, so the cookie is tied to a random folder in the address. Another
    server on loopback does not know the folder, and never gets the cookie. The folder alone opens nothing.
    """

    def __init__(self, port: int) -> None:
        self.folder = f"/{secrets.token_hex(6)}/"
        self._port = port
        self._token = secrets.token_urlsafe(32)
        self._tickets: list[str] = []

    def address(self, *, once: bool = False) -> str:
        """With `once`, one that works a single time: for a browser's command line, which other users can read."""
        if once:
            self._tickets.append(secrets.token_urlsafe(32))
        return f"http://127.0.0.1:{self._port}{self.folder}?token={self._tickets[-1] if once else self._token}"

    def is_own_host(self, hosts: list[str]) -> bool:
        """A page whose own name was pointed at loopback still sends that name."""
        port = "" if self._port == 80 else f":{self._port}"
        return [host.lower() for host in hosts] in ([f"127.0.0.1{port}"], [f"localhost{port}"])

    def admits(self, token: str) -> bool:
        tickets = [ticket for ticket in self._tickets if _same(token, ticket)]
        self._tickets = [ticket for ticket in self._tickets if ticket not in tickets]
        return _same(token, self._token) or bool(tickets)

    def cookie(self) -> str:
        return f"{COOKIE}={self._token}; Path={self.folder}; HttpOnly; SameSite=Strict"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), secret.encode())
