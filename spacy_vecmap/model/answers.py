"""A word's candidates, and how the user's entries and parallel text join the map's own."""

from collections.abc import Iterable
from typing import NamedTuple

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.evaluation import is_word
from spacy_vecmap.model.links import Links, blended
from spacy_vecmap.model.vocabulary import NO_ROW, Dictionary, TargetVocab


class Candidate(NamedTuple):
    """One possible translation: `word` is a key of the target, and a higher `score` is better.

    With the default retrieval the score is the chance that the candidate is right.

    Examples
    --------
    >>> word, score = Candidate("Hund", 0.93)
    """

    word: Key
    score: float


class Answer(NamedTuple):
    """One word's candidates, best first."""

    words: list[Key]
    scores: list[float]
    rows: list[int]
    is_entry: list[bool]
    """Whether the user's dictionary lists the candidate for this word."""

    @classmethod
    def of(cls, candidates: Iterable[tuple[Key, float, int, bool]]) -> "Answer":
        return cls._make(map(list, zip(*candidates, strict=True)))

    def cut(self, topn: int, min_score: float) -> "Answer":
        """A `min_score` of zero keeps everything, even the negative scores of plain geometry."""
        if min_score:
            kept = [i for i, score in enumerate(self.scores) if score >= min_score]
            return self.picked(kept[:topn])
        return Answer._make(column[:topn] for column in self)

    def picked(self, places: list[int]) -> "Answer":
        return Answer._make([column[i] for i in places] for column in self)


def with_links(answer: Answer, key: Key, links: Links, vocab: TargetVocab, most: float) -> Answer:
    """A translation that the parallel text has scores at least its share there, up to `most`."""
    word = links.find(key)
    if word < 0:
        return answer
    columns = zip(answer.words, answer.scores, answer.rows, strict=True)
    guessed = {_meaning(name, row, vocab): (name, score, row) for name, score, row in columns}
    linked: dict[object, tuple[Key, float, int]] = {}
    for place in range(links.starts[word], links.starts[word + 1]):
        text, row = links.targets[links.partners[place]], links.rows.item(links.partners[place])
        if is_word(text) or not is_word(str(key)):
            meaning = _meaning(text, row, vocab)
            score = guessed.get(meaning, (text, 0.0))[1]
            share = blended(links.counts.item(place), links.source_totals.item(word), score)
            name = text if row == NO_ROW or text in vocab.lexicon.positions else vocab.keys[row]
            linked.setdefault(meaning, (name, max(score, round(min(share, most), 4)), row))
    ranked = sorted((guessed | linked).values(), key=lambda found: -found[1])
    return Answer.of((*found, False) for found in ranked) if ranked else answer


def led_by(answer: Answer, pairs: list[int], dictionary: Dictionary, vocab: TargetVocab) -> Answer:
    """These entries in the order that the map gives them, then the map's other candidates."""
    guessed = zip(answer.words, answer.rows, strict=True)
    place = {_meaning(key, row, vocab): i for i, (key, row) in enumerate(guessed)}
    listed = [(dictionary.targets[i], dictionary.rows.item(i)) for i in pairs]
    named = [(_meaning(key, row, vocab), key, row) for key, row in listed]
    merged: dict[Key, tuple[Key, float, int, bool]] = {}
    for _, key, row in sorted(named, key=lambda entry: place.get(entry[0], len(place))):
        merged.setdefault(key, (key, dictionary.score, row, True))
    taken = {own for own, _, _ in named}
    for i in (i for own, i in place.items() if own not in taken):
        guess = answer.words[i], min(answer.scores[i], dictionary.score), answer.rows[i], False
        merged.setdefault(guess[0], guess)
    return Answer.of(merged.values())


def _meaning(key: Key, row: int, vocab: TargetVocab) -> object:
    """The same for case variants that mean the same."""
    return (key,) if row == NO_ROW else vocab.canonical.item(row)
