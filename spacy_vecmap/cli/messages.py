"""What the command says to people. A file's name in it cannot steer the terminal."""

import sys
from typing import Any

from typer.core import TyperGroup


def describe(problem: object) -> str:
    """An error or a warning as one line."""
    if isinstance(problem, OSError) and problem.strerror and problem.filename:
        problem = f"{problem.strerror}: {problem.filename}."
    return _printable(" ".join(str(problem).split()))


def show(report: object) -> None:
    print("\n".join(map(_printable, str(report).split("\n"))))


def note(message: str) -> None:
    print(_printable(message), file=sys.stderr)


class Commands(TyperGroup):
    """Typer's own complaints quote the arguments too."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message") and hasattr(error, "message"):
                error.message = _printable(error.message)
            raise


def _printable(text: str) -> str:
    from spacy_vecmap.display.tables import printable  # it brings NumPy, which --help can skip

    return printable(text)
