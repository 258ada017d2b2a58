"""A harness's sessions as the files, rows and records that a search goes through."""

from _core.adapters import adapter_of
from _core.containers.reader import Reader
from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from _core.sessions.stored_records import Records, SharedFiles, own_files
from support import FIXTURE_HOME


def catalog_of(name, home=FIXTURE_HOME):
    return Catalog(Scope(harnesses=(name,), homes=(str(home),), cache=False))


def files_of(copy):
    return own_files(copy, Reader(adapter_of(copy.store.harness).tables), SharedFiles()[copy.store])


def rows_of(copy):
    adapter = adapter_of(copy.store.harness)
    return list(adapter.rows(copy, Reader(adapter.tables)))


def records_of(copy):
    records = Records(copy.store)
    for path in files_of(copy):
        yield from records.of_file(path)
    for rows in rows_of(copy):
        yield from records.of_rows(rows)
