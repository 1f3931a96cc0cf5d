"""What frequency says about a word's candidates in running text, unlike in a word list."""

from spacy_vecmap.inputs.lexicon import fold
from spacy_vecmap.inputs.space import Word
from spacy_vecmap.model.translator import Answer
from spacy_vecmap.model.vocabulary import NO_ROW

FUNCTION_WORDS = 300  # the commonest source words
COMMONEST = 20  # words, whose order differs freely between languages
QUOTED_RARITY = 10  # times the source word's rank


def by_frequency(word: Word, answer: Answer) -> Answer:
    """Of several dictionary entries, a text most often means a common one."""
    count = sum(answer.is_entry)
    if count > 1:
        entries = sorted(range(count), key=lambda place: _doubt(word, answer, place))
        answer = answer.picked([*entries, *range(count, len(answer.words))])
    return _as_function_word(word, answer, count) if word.rank < FUNCTION_WORDS else answer


def _doubt(word: Word, answer: Answer, place: int) -> tuple[bool, float]:
    row = answer.rows[place]
    return row == NO_ROW or _is_quoted(word, answer, place), (place + 1) * (row + COMMONEST) ** 0.5


def _is_quoted(word: Word, answer: Answer, place: int) -> bool:
    """A German table has `of` only because Germans quote English, so there it is far rarer."""
    is_rarer = answer.rows[place] >= QUOTED_RARITY * (word.rank + 1)
    return word.rank < FUNCTION_WORDS and is_rarer and fold(answer.words[place]) == fold(word.key)


def _as_function_word(word: Word, answer: Answer, entries: int) -> Answer:
    """A word that fills much of one language's text is not rare in the other's.

    So guesses that are rarer than the best one lose some of their score, and quotations all of it.
    """
    usual, scores = word.rank + COMMONEST, list(answer.scores)
    fits = {
        place: usual / max(answer.rows[place] + 1, usual)
        for place in range(entries, len(scores))
        if not _is_quoted(word, answer, place)
    }
    if fits:
        best = fits[max(fits, key=lambda place: fits[place] * scores[place])]
        for place, fit in fits.items():
            scores[place] = round(scores[place] * min(1, fit / best), 4)
    guesses = sorted(fits, key=lambda place: -scores[place])
    return answer._replace(scores=scores).picked([*range(entries), *guesses])
