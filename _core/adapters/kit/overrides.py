"""Pointing a harness at a store that is not in its usual place."""

import os


def pointing_at(path: str, variable: str, usual: str) -> dict[str, str]:
    """The environment that makes a harness use `path`: none if that is the `usual` place, which may start with ~."""
    return {} if os.path.realpath(path) == os.path.realpath(os.path.expanduser(usual)) else {variable: path}
