"""The rules that tell a likely secret: by its vendor's shape, its PEM armour, its place, or the name it is given.

Each rule gives `(start, end, kind, what)` for a text. All take time linear in its length: a repeat is either bounded
or consumed by its match. Each is compiled, and run, only where a plain substring test says that it could match. None
uses a possessive or atomic group, which Python 3.11.2 gets wrong. Each takes a NUL for the end of a text, so that many
texts can be tried as one.
"""

Found = tuple[int, int, str, str]
