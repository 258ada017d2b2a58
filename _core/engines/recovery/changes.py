"""Replaying an edit or a patch on a file's bytes."""

import contextlib

from ...model.events import FileOp
from . import patches
from .edits import Misfit, apply_edits
from .forms import BOM, Form, decode, encode, plain


def creates(op: FileOp) -> bool:
    """Whether a change needs no earlier state."""
    return patches.creates(_patch(op)) if op.op == "patch" else bool(op.edits) and not op.edits[0].old


def changed(data: bytes, op: FileOp) -> tuple[bytes, bool]:
    """The bytes after a change, and whether their form is a guess. Raises Misfit.

    Tools record a change to a CRLF file with LF, and write CRLF back. So a change is taken literally only if the file
    is not all CRLF, or if the change itself holds a CR.
    """
    data = data.removeprefix(BOM.encode()) if op.drops_bom else data
    form, text = Form.of(data), decode(data)
    if op.moved_to and not op.edits and not _patch(op).strip():
        return data, False
    all_crlf = form.crlf and text.count("\r\n") == text.count("\n")
    if not all_crlf or "\r" in _patch(op) or any("\r" in edit.old + edit.new for edit in op.edits):
        with contextlib.suppress(Misfit):
            return _literally(data, text, form, op)
    edits = tuple(edit._replace(old=plain(edit.old), new=plain(edit.new)) for edit in op.edits)
    return form.dress(_apply(plain(text), op._replace(edits=edits, content=plain(_patch(op))))), True


def _literally(data: bytes, text: str, form: Form, op: FileOp) -> tuple[bytes, bool]:
    """Bytes that are not text stay as they are, unless the record shows that the tool worked on a lossy copy."""
    lossy = encode(text, form.encoding) != data
    if lossy and op.before is None and form.encoding == "utf-8":
        with contextlib.suppress(UnicodeEncodeError):
            return _apply(data.decode("utf-8", "surrogateescape"), op).encode("utf-8", "surrogateescape"), True
    return encode(_apply(text, op), form.encoding), lossy or form.bom or "\r\n" in text


def _apply(text: str, op: FileOp) -> str:
    return patches.apply_patch(text, _patch(op)) if op.op == "patch" else apply_edits(text, op.edits)


def _patch(op: FileOp) -> str:
    return decode(op.content) if isinstance(op.content, bytes) else op.content or ""
