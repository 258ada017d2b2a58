"""Which calls are risky. `rules/` is the table, and `judging.py` applies it to a call."""
