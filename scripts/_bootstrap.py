"""Imported by every script, to put the skill folder, and so `_core`, on the path."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
