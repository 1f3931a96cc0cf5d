"""The fit report: did it work, and if not, why?"""

import html
import json
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from spacy_vecmap.inputs.skipped import CHANGES, Skipped
from spacy_vecmap.model.evaluation import Evaluation


@dataclass(frozen=True, repr=False)
class FitReport:
    """What a fit used, what it chose and how well it does. It prints as a table.

    Attributes
    ----------
    source, target : str
        The names of the two sides.
    candidates : int
        How many target words are offered.
    started_from : str
        `dictionary`, `parallel text`, `shared keys`, `structure` or `an assigned matrix`.
    pairs_read, pairs_used, pairs_linked, pairs_induced : int
        Pairs that were given, that trained the map, that of those came from parallel text, and that
        self-learning added.
    sentences_read, sentences_used : int
        Sentence pairs that were given, and the distinct ones that were sampled from them.
    skipped : dict
        For each reason to leave something out or change it, a `count` and some `examples`.
    method, retrieval : str
        What was asked for, or what `auto` chose.
    held_out : Evaluation or None
        Cross-validated accuracy and scores, among words with vectors of their own.
    held_out_tokens : Evaluation or None
        With parallel text: how often the translation of a held-out sentence has a token's
        candidate. The class tests its answers for words, and the component its own.
    problems : list of str
        Why the result is poor, and what to do about it. Each is also raised as a warning.
    notes : list of str
        Lesser remarks.
    """

    source: str
    target: str
    candidates: int
    started_from: str
    method: str
    retrieval: str
    pairs_read: int = 0
    pairs_used: int = 0
    pairs_linked: int = 0
    pairs_induced: int = 0
    sentences_read: int = 0
    sentences_used: int = 0
    skipped: dict[str, Skipped] = field(default_factory=dict)
    held_out: Evaluation | None = None
    held_out_tokens: Evaluation | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        """The attributes as one JSON object, for programs."""
        return json.dumps(asdict(self), ensure_ascii=False)

    def _lines(self) -> list[tuple[str, str]]:
        pairs = f"{self.pairs_used:,} from {self.started_from}"
        if self.pairs_read:
            pairs = f"{self.pairs_used - self.pairs_linked:,} used of {self.pairs_read:,}"
            pairs += f", {self.pairs_linked:,} from parallel text" * bool(self.pairs_linked)
        if self.pairs_induced:
            pairs += f", and {self.pairs_induced:,} found by self-learning"
        lines = [
            ("Map", f"{self.source} → {self.target}, {self.candidates:,} candidates"),
            ("Pairs", pairs),
        ]
        if self.sentences_read:
            lines.append(("Sentences", f"{self.sentences_used:,} used of {self.sentences_read:,}"))
        for reason, entry in self.skipped.items():
            examples = ", ".join(map(repr, entry.examples))
            lines.append(
                (
                    "Changed" if reason in CHANGES else "Skipped",
                    f"{reason}: {entry.count:,} ({examples})",
                )
            )
        lines.append(("Chosen", f"{self.method} map, {self.retrieval} retrieval"))
        for label, tested in (("Held out", self.held_out), ("In text", self.held_out_tokens)):
            if tested:
                lines += [(label, tested.summary()), *(("", line) for line in tested.table())]
        lines += [("Problem", text) for text in self.problems]
        return lines + [("Note", text) for text in self.notes]

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(text, 96, initial_indent=f"{label:10}", subsequent_indent=" " * 10)
            for label, text in self._lines()
        )

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top"'
        rows = (
            f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>"
            for label, text in self._lines()
        )
        return f"<table>{''.join(rows)}</table>"


def warn_of_problems(report: FitReport) -> None:
    for problem in report.problems:
        warnings.warn(problem, stacklevel=4)  # the line that called `train`


class PendingReport(FitReport):
    """Stands in for the report of an unfinished fit, and turns into it when it is first read."""

    def __init__(self, finish: Callable[[], FitReport]) -> None:
        object.__setattr__(self, "finish", finish)

    def __getattribute__(self, name: str) -> Any:
        finished = object.__getattribute__(self, "finish")()
        object.__setattr__(self, "__dict__", vars(finished))
        object.__setattr__(self, "__class__", FitReport)
        return getattr(self, name)
