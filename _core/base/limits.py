"""Limits on what one file may ask of the reader. Each is far above real use; past one, the part is refused by name."""

RECORD_BYTES = 48 << 20
"""One JSONL line, one value in a JSON document, or what one replayed edit may add to a file."""

DOCUMENT_BYTES = 512 << 20
"""A file that has to be read whole: a JSON document or a backup."""

EXPANSION_FLOOR = 1 << 30
EXPANSION_RATIO = 1000
"""A compressed stream is abandoned once it is past the floor and more than this many times its compressed size."""

LINES_FLOOR = 250_000
"""So is a compressed transcript that has more lines than this, and more than it has compressed bytes."""

PROBLEMS = 1000
UNPARSED_BYTES = 16 << 20
"""Of one session's damage, this many places are listed, and this much is still searched as raw text."""

SHORTCUT_BYTES = 16 << 20
"""Below this much input every record is parsed in one process, because no shortcut would pay for itself."""
