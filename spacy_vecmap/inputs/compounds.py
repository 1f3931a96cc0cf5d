"""The known parts of a word that a table lacks."""

import re

from spacy_vecmap.inputs.space import Space, Word

SHORTEST, LONGEST = 4, 60  # letters of a part, and of a word; shorter parts match by chance
FREQUENT = 200_000  # rarer keys are mostly fragments and slips themselves


def parts_of(text: str, space: Space) -> tuple[Word, Word | None] | None:
    """The last and the first part of Mietkautionsrückzahlung, if it is made of known words.

    A word such as Paul's or co-founder has its longest piece as its only part.
    """
    if len(text) > LONGEST:
        return None
    if not text.isalpha():
        longest = max(re.findall(r"[^\W\d_]{3,}", text), key=len, default="")
        return (word, None) if (word := _known(longest, space)) else None
    # For each place, the first part of some known words that end there. A letter may link two.
    firsts: dict[int, Word | None] = {0: None}
    for end in range(SHORTEST, len(text) + 1):
        for start in [start for start in firsts if start <= end - SHORTEST]:
            if word := _known(text[start:end], space):
                if end == len(text):
                    return word, firsts[start]
                firsts.setdefault(end, firsts[start] or word)
                firsts.setdefault(end + 1, firsts[end])
                break
    return None


def _known(part: str, space: Space) -> Word | None:
    places = (space.lexicon.positions.get(form, FREQUENT) for form in (part.lower(), part.title()))
    return space.at(place) if (place := min(places)) < FREQUENT else None
