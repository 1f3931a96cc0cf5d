"""Frequency order for tables that lack it. Every step of a fit leans on that order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.space import Origin

LISTED_WORDS = 300_000  # more than a pipeline offers as candidates
WORDFREQ_NAMES = {"bs": "sh", "hr": "sh", "no": "nb", "tl": "fil"}
"""Languages that wordfreq lists under another code. Its own search for the nearest one will not
do: that gives Spanish words for Basque, and German ones for Luxembourgish."""


def is_alphabetical(keys: Sequence[Key]) -> bool:
    """Whether nearly all of a sample of keys ascend. Short tables say too little to tell."""
    sample = [str(key) for key in keys[:: len(keys) // 500 + 1]]
    ascending = sum(a < b for a, b in zip(sample, sample[1:], strict=False))
    return len(sample) >= 50 and ascending > 0.9 * len(sample)


def common_words(language: str | None) -> list[str]:
    """wordfreq's list for the language; empty if wordfreq is absent or does not cover it."""
    try:
        import wordfreq
    except ImportError:
        return []
    name = WORDFREQ_NAMES.get(str(language), str(language))
    covered = name in wordfreq.available_languages()
    return wordfreq.top_n_list(name, LISTED_WORDS) if covered else []


def in_frequency_order(
    keys: Sequence[Key], rows: np.ndarray, origin: Origin, word_list: list[str] | None
) -> tuple[Sequence[Key], np.ndarray, Origin]:
    """Reorder by the word list, or by wordfreq's if the table is alphabetical.

    Unlisted words follow, shortest first: length is the best hint of frequency that is left.
    """
    if word_list is None:
        if not is_alphabetical(keys):
            return keys, rows, origin
        word_list = common_words(origin.language)
    listed = {word: rank for rank, word in reversed(list(enumerate(word_list)))}
    ranks = np.array(
        [
            listed.get(key, listed.get(key.lower(), len(word_list) + len(key)))
            for key in map(str, keys)
        ]
    )
    is_upper = np.array([str(key).isupper() for key in keys])  # THE ties with the
    order = np.argsort(2 * ranks + is_upper, kind="stable")
    origin = replace(origin, by_frequency=bool((ranks < len(word_list)).any()), word_list=word_list)
    return [keys[position] for position in order], rows[order], origin
