"""A script's life: closed pipes, Ctrl-C, and every failure as a message and an exit code."""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from ...base.errors import Refusal, reason
from ...base.secrets import mask
from ...base.text import inert
from ...model.answer import REFUSED
from .output import drop

_CUT_OFF = 141  # as a shell reports a closed pipe; only if it closed before there was an answer


def run(main: Callable[[], int]) -> NoReturn:
    """Run a script's main, turning whatever goes wrong into a message and an exit code."""
    bytes(4 << 20)  # once glibc has freed a block this large, it reuses smaller ones instead of mapping each afresh
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    code = _CUT_OFF
    try:
        code = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        drop(sys.stdout, sys.stderr)
    except Refusal as refusal:
        code = _fail(str(refusal))
    except MemoryError:
        code = _fail("there is not enough memory; narrow the scope, or allow the process more")
    except OSError as error:
        code = _fail(f"{error.filename}: {reason(error)}" if error.filename else reason(error))
        drop(sys.stdout)
    except Exception as error:
        if os.environ.get("SESSION_FORENSICS_DEBUG"):
            raise
        code = _fail(
            f"a fault in this program ({mask(repr(error))}); SESSION_FORENSICS_DEBUG=1 shows where, for a bug report"
        )
    gc.freeze()  # spares the collections of a normal exit, which are a few milliseconds of a quick run
    sys.exit(code)


def _fail(message: str) -> int:
    try:
        print(f"error: {inert(message)}", file=sys.stderr, flush=True)
    except OSError:
        drop(sys.stderr)
    return REFUSED
