"""A piece of text with its author, for families that work that out apart from their Thread."""

from typing import NamedTuple

from ...model.events import Form, Kind


class Piece(NamedTuple):
    """A part of a text stored under the user's label, once it is known who wrote it."""

    kind: Kind
    text: str
    why: str
    form: Form | None = None
    status: str | None = None
    skill: str | None = None
