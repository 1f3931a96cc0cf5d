"""The user's own terms, which always win."""

import warnings
from collections.abc import Callable, Iterable
from functools import cached_property

from spacy.tokens import Doc

from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.dictionary import Pair, WordPairs, files_of, read_pairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.matching import refuse_swapped
from spacy_vecmap.inputs.ranks import Lexicons
from spacy_vecmap.inputs.skipped import CHANGES, COMMENTS, HEADERS, REPEATS
from spacy_vecmap.pipeline.phrases import Phrases

ENOUGH_TO_VOTE = 4  # terms, on whether the columns are swapped; a few may well be loanwords


def read_terms(terms: WordPairs, encoding: str | None, lexicons: Lexicons) -> list[Pair]:
    """There is no report for terms, so whatever a file loses is a warning."""
    pairs, tally = read_pairs(terms, encoding, lexicons, are_terms=True)
    if len(pairs) >= ENOUGH_TO_VOTE and files_of(terms):
        refuse_swapped(pairs, *lexicons)
    for reason, lost in tally.items():
        if reason not in {*CHANGES, COMMENTS, HEADERS, REPEATS}:
            warnings.warn(
                f"Left out of the terms: {reason} ({lost.count:,}, such as {lost.examples[0]!r}).",
                stacklevel=3,
            )
    return pairs


class Terms:
    def __init__(self, tokenizer: Callable[[str], Doc], pairs: Iterable[Pair] = ()) -> None:
        self.tokenizer = tokenizer
        self.targets = _grouped(pairs)

    @cached_property
    def phrases(self) -> Phrases:
        (phrases := Phrases(self.tokenizer)).add(self.targets)
        return phrases

    @collector_paused()
    def add(self, pairs: Iterable[Pair]) -> None:
        """A term that is given again gets the new translations in place of its old ones."""
        phrases, new = self.phrases, _grouped(pairs)
        self.targets |= new
        phrases.add(new)

    def remove(self, terms: Iterable[Key]) -> None:
        removed = set(map(_tidy, terms))
        if unknown := removed - self.targets.keys():
            raise ValueError(f"{min(unknown)!r} is not a term: give it as pipe.terms spells it.")
        for term in removed:
            self.phrases.remove(term)
            del self.targets[term]

    def pairs(self) -> list[Pair]:
        return [(term, target) for term, targets in self.targets.items() for target in targets]


def _grouped(pairs: Iterable[Pair]) -> dict[str, list[Key]]:
    targets: dict[str, list[Key]] = {}
    for term, target in pairs:
        if not _tidy(term) or not _tidy(target):
            raise ValueError(f"Expected a term and its translation, found {term!r} and {target!r}.")
        targets.setdefault(_tidy(term), []).append(target)
    return targets


def _tidy(term: Key) -> str:
    return " ".join(str(term).split())
