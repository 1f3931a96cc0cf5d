"""A tally of what could not be used or was changed, for the fit report."""

from dataclasses import dataclass, field

EXAMPLES = 5  # about a line of the report
SYNONYMS = "cells split into synonyms"
NOTES = "notes removed"
ARTICLES = "leading articles removed"
COLUMNS = "columns chosen for being in the tables"
HEADERS, COMMENTS, REPEATS = "title and header lines", "comments", "repeated pairs"
CHANGES = {SYNONYMS, NOTES, ARTICLES, COLUMNS}
"""The reasons for which something was kept in another form, and not left out."""


@dataclass
class Skipped:
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Tally(dict[str, Skipped]):
    """Skipped items by reason."""

    def add(self, reason: str, example: object) -> None:
        skipped = self.setdefault(reason, Skipped())
        skipped.count += 1
        if len(skipped.examples) < EXAMPLES and str(example)[:80] not in skipped.examples:
            skipped.examples.append(str(example)[:80])
