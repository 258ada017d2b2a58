"""Every string that a session's files and rows hold is a hit, or belongs to a declared exclusion."""

from collections import defaultdict

import pytest

from _core.adapters import adapter_of, harnesses
from _core.containers.strings import leaves
from _core.sessions.reading import Reading
from _core.sessions.stored_records import SharedFiles
from _core.sessions.stored_text import exclusion
from stored_strings import catalog_of, files_of, records_of

each_harness = pytest.mark.parametrize("name", harnesses())


def is_within(inner, outer):
    if hasattr(inner, "table") or hasattr(outer, "table"):
        return all(getattr(inner, key, 0) == getattr(outer, key, 1) for key in ("path", "table", "key"))
    return inner.path == outer.path and outer.offset <= inner.offset <= outer.offset + outer.length - inner.length


def shows(text, string):
    return all(line.strip() in text for line in string.splitlines())


@each_harness
def test_each_string_is_in_an_event_or_has_a_declared_path(name):
    """Otherwise an id or a second copy of a reply would be a hit. Declare real text that no event shows as TEXT."""
    adapter, undeclared = adapter_of(harnesses()[name]), {}
    for session in catalog_of(name).select():
        events = list(Reading(session))
        said, read = "\n".join(event.text for event in events), {event.cite.path for event in events}
        copy = next((copy for copy in (session, *session.copies) if copy.path in read), session)
        for stored in records_of(copy):
            own = "\n".join(event.text for event in events if is_within(stored.cite, event.cite))
            for leaf in leaves(stored.value, stored.root, adapter.type_keys):
                path, _, text, _ = leaf
                if exclusion(adapter, leaf) is None and not shows(own, text):
                    elsewhere = " (another event shows it)" if len(text) > 12 and shows(said, text) else ""
                    undeclared.setdefault(path, f"{text[:50]!r}{elsewhere}")
    if undeclared:
        listed = "\n".join(f"  {path}  {example}" for path, example in sorted(undeclared.items()))
        pytest.fail(f"`excluded` of {name} lacks these paths:\n{listed}", pytrace=False)


@each_harness
def test_what_several_sessions_list_is_declared_as_shared(name):
    """Otherwise one session's words would be a hit in all of them."""
    holders = defaultdict(set)
    for session in catalog_of(name).select():
        for copy in (session, *session.copies):
            for path in files_of(copy):
                holders[path].add(session.ref)
    assert [path for path, refs in holders.items() if len(refs) > 1] == []


@each_harness
def test_each_row_that_an_event_cites_is_among_the_sessions_rows(name):
    """A row that holds several sessions is the exception. Its database is then one of the shared files."""
    missing = set()
    for session in catalog_of(name).select():
        copies = (session, *session.copies)
        cited = [event.cite for event in Reading(session) if hasattr(event.cite, "table")]
        stored = [stored.cite for copy in copies for stored in records_of(copy)] if cited else []
        indexes = {path for copy in copies for path in SharedFiles()[copy.store] if path != copy.path}
        for cite in cited:
            if cite.path not in indexes and not any(is_within(other, cite) for other in stored):
                missing.add((cite.table, cite.key_column))
    assert not missing, "`rows` lacks these tables, or gives another key column"
