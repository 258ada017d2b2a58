"""The table of rules. To add one, add a row: its examples are tested, as if run in the project /home/dev/shop."""

from . import controlling, fetching, losing, sending

RULES = (*losing.RULES, *fetching.RULES, *sending.RULES, *controlling.RULES)
