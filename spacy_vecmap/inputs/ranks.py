"""What the two tables say about a dictionary's words."""

import math

from spacy_vecmap.inputs.lexicon import Lexicon

Lexicons = tuple[Lexicon, Lexicon]
"""The source's and the target's."""

FUNCTION_WORDS = 300  # ranks; punctuation and case variants stand among them


def rank(lexicon: Lexicon, text: str) -> float:
    """The place by frequency of a word or a phrase key, which is infinite if it is no key."""
    found = (lexicon.find(form) for form in {text, "_".join(text.split())})
    return min((position for position in found if position is not None), default=math.inf)


def is_foreign(text: str, lexicon: Lexicon, other: Lexicon) -> bool:
    """Whether a word belongs to the other table. Large tables hold many foreign words."""
    return rank(lexicon, text) > 10 * (rank(other, text) + FUNCTION_WORDS)
