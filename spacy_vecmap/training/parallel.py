"""A fit on parallel text: link its words, fit the map on the sure links, and link them again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from spacy_vecmap.inputs.lexicon import casefold
from spacy_vecmap.inputs.matching import Matches, with_own_vectors
from spacy_vecmap.inputs.parallel import ParallelText
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import STORED_WORDS, Translator
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.training.alignment import Alignment, NumberedText
from spacy_vecmap.training.fit import Fit

CHECKED = 2000  # sentence pairs, for whether they are translations
REFUSED_FROM, REPORTED_FROM = 0.6, 0.15  # the share of them that are not


def fit_parallel(
    source: Space, target: Space, given: Matches | None, settings: Settings, text: ParallelText
) -> tuple[Translator, Alignment]:
    numbered = NumberedText(text)
    entries = [(*pair, 1.0) for pair, _, _ in given.entries] if given else []
    linked = with_own_vectors(numbered.align(entries).sure_pairs(), source, target)
    words = numbered.sources[:STORED_WORDS]
    translator = Fit(source, target, given, settings, linked).finish().with_stored_answers(words)

    # Rare words are seen too seldom to link themselves, and there the map's scores decide.
    ranked, keys = translator.guesses(list(map(source.find, words)), 1), translator.vocab.keys
    chances = translator.as_chances(ranked.scores).tolist()
    guesses = [
        (word, keys[row], chance)
        for word, rows, own in zip(words, ranked.rows.tolist(), chances, strict=True)
        for row, chance in zip(rows, own, strict=True)
        if row >= 0 and chance > 0.002
    ]
    problems = _check_parallel(text, [*entries, *guesses])
    alignment = numbered.align([*entries, *guesses])

    held_out = range(alignment.held_out)
    links, others = thread_map(partial(alignment.counted, translator.vocab), (range(0), held_out))
    out_of_fold = replace(translator, links=others)
    tested = text.sources[: held_out.stop], text.targets[: held_out.stop]
    report = replace(
        translator.report,
        sentences_read=text.read,
        sentences_used=len(text),
        held_out_tokens=out_of_fold.evaluate_sentences(*tested) if held_out else None,
        skipped=translator.report.skipped | text.skipped,
        problems=translator.report.problems + problems,
    )
    return replace(translator, links=links, report=report), alignment


def _check_parallel(
    text: ParallelText, guesses: Sequence[tuple[object, object, float]]
) -> list[str]:
    """A sentence's guesses should be in its own translation, rather than in another one.

    An unrelated pair loses that contest as often as it wins, so the losses tell how many there are.
    """
    likely: dict[str, set[str]] = {}
    for word, guess, chance in guesses:
        if chance > 0.1:
            likely.setdefault(casefold(str(word)), set()).add(casefold(str(guess)))
    translations = [set(map(casefold, words)) for words in text.targets[:CHECKED]]
    leads, half = [], len(translations) // 2
    for i, words in enumerate(text.sources[:CHECKED]):
        expected = set().union(*(likely.get(word, {word}) for word in map(casefold, words)))
        own, other = (len(expected & t) / len(t) for t in (translations[i], translations[i - half]))
        leads.append(np.sign(own - other))
    wins, losses = leads.count(1), leads.count(-1)
    unrelated = 2 * losses / max(wins + losses, 1)
    advice = "Check that the two sides stay in step, line by line, from the first to the last."
    if losses >= 5 and unrelated >= REFUSED_FROM:
        raise ValueError(
            "The text does not look parallel: most sentences have no more in common with their "
            f"partner than with any other. {advice}"
        )
    if losses >= 10 and unrelated >= REPORTED_FROM:
        return [f"About {unrelated:.0%} of the sentence pairs are not translations. {advice}"]
    return []
