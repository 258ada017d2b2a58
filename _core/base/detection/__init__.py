"""The rules that tell a likely secret: by its vendor's shape, its PEM armour, its place, or the name it is given.

Each rule gives `(start, end, kind, what)` for a text. All take time linear in its length: a repeat is either bounded
or possessive and then consumed. Each is compiled, and run, only where a plain substring test says that it could match.
"""

Found = tuple[int, int, str, str]
