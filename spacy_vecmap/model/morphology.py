"""What the target's own pipeline says of each candidate: its likely tags, and its lemma."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

FEATURES = {
    "POS": "NOUN PROPN VERB AUX ADJ ADV PRON DET ADP CCONJ SCONJ PART NUM",
    "Number": "Sing Plur",
    "Gender": "Masc Fem Neut Com",
    "Case": "Nom Acc Dat Gen Ins Loc",
    "VerbForm": "Fin Inf Part Ger",
    "Tense": "Past Pres Imp Fut",
    "Person": "1 2 3",
    "Degree": "Cmp Sup",
    "PronType": "Prs Art Dem Rel",
    "Definite": "Def Ind",
    "Mood": "Ind",
}
"""The commonest of Universal Dependencies' tags, which mean the same in every language."""
TAGS = [f"{feature}={value}" for feature, values in FEATURES.items() for value in values.split()]
_COLUMNS = {tag: column for column, tag in enumerate(TAGS)}


def tag_array(analyses: Iterable[tuple[str, str]]) -> np.ndarray:
    """(n, len(TAGS)) ones and zeros, from parts of speech, and tags as `Number=Sing|Case=Nom`."""
    kinds: dict[tuple[str, str], int] = {}
    slots = [kinds.setdefault(analysis, len(kinds)) for analysis in analyses]
    table = np.zeros((len(kinds), len(TAGS)), np.float32)
    for row, (pos, features) in zip(table, kinds, strict=True):
        row[[_COLUMNS[tag] for tag in (f"POS={pos}", *features.split("|")) if tag in _COLUMNS]] = 1
    return table[slots]


def columns_of(feature: str) -> slice:
    columns = [column for tag, column in _COLUMNS.items() if tag.startswith(feature + "=")]
    return slice(columns[0], columns[-1] + 1)


@dataclass(frozen=True)
class Morphology:
    tags: np.ndarray
    """(frequent candidates, len(TAGS)): chances in 255ths. A last row of zeros serves the rest."""
    lemmas: np.ndarray | None
    """For each candidate, the row of its dictionary form."""

    def tags_of(self, rows: np.ndarray, columns: slice | int = slice(None)) -> np.ndarray:
        return self.tags[np.minimum(rows, len(self.tags) - 1), columns] * np.float32(1 / 255)


NO_MORPHOLOGY = Morphology(np.zeros((1, len(TAGS)), np.uint8), None)
