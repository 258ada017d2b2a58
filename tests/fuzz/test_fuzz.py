"""A short, seeded run of each fuzz target. run.py goes on for longer."""

from itertools import islice

import pytest

from fuzz.mutations import check, inputs
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds_and_on_spoiled_ones(name):
    for raw in (*TARGETS[name][1], *islice(inputs(name, seed=1), 300)):
        check(name, raw)
