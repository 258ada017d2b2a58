"""Reads a shell command line as text, and says which simple commands it would run. Nothing is ever executed.

    >>> script = read("cd api && sudo rm -rf build  # clean", "/srv/shop")
    >>> [(c.program, c.arguments, c.wrappers, c.cwd) for c in script.commands]
    [('cd', ['api'], (), '/srv/shop'), ('rm', ['-rf', 'build'], ('sudo',), '/srv/shop/api')]

`read` takes any text, never raises, and needs time in proportion to the text. It follows pipes, `&&` and `||`,
subshells, groups, substitutions, loops, branches, functions, `cd`, variables that the text itself sets, programs that
run their arguments (`wrappers.py`) and programs that run text as code (`nested.py`). Comments and quoted text are not
commands. `commands.py` describes the result.
"""

from .commands import Command, Redirect, Script, Word
from .flow import read
from .powershell import dialect_of
from .syntax import Dialect

__all__ = ["Command", "Dialect", "Redirect", "Script", "Word", "dialect_of", "read"]
