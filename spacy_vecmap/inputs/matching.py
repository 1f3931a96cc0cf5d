"""A dictionary's pairs, or the keys that two spaces share, as words of the two spaces."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.dictionary import Pair, WordPairs, read_pairs
from spacy_vecmap.inputs.lexicon import Key, Lexicon
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import Space, Word

SHARED_AMONG = 20_000  # rarer words that are spelt alike are mostly noise
SWAP_SAMPLE, SCRIPT_SAMPLE = 1000, 1000  # pairs and words, plenty for a vote


@dataclass(frozen=True)
class Matches:
    pairs: list[tuple[Word, Word]]
    """Those that can train a map, each once."""
    skipped: Tally
    entries: list[tuple[Pair, Word | None, Word | None]] = field(default_factory=list)
    """Every pair as it was typed, with whichever of its words the tables have."""

    @property
    def read(self) -> int:
        return len(self.entries)


@collector_paused()
def match(word_pairs: WordPairs, source: Space, target: Space, encoding: str | None) -> Matches:
    pairs, skipped = read_pairs(word_pairs, encoding, (source.lexicon, target.lexicon))
    refuse_swapped(pairs, source.lexicon, target.lexicon)
    found: dict[Pair, tuple[Word, Word]] = {}
    entries = [(pair, source.find(pair[0]), target.find(pair[1])) for pair in pairs]
    for pair, left, right in entries:
        for side, key, word in (("source", pair[0], left), ("target", pair[1], right)):
            if word is None:
                skipped.add(f"{side} words without a vector", key)
            elif word.borrowed:
                skipped.add(f"{side} words with a borrowed vector", key)
        if left and right:
            found.setdefault((left.key, right.key), (left, right))
    if not found:
        missing = "; ".join(
            f"{entry.count:,} {reason}, such as {entry.examples[0]!r}"
            for reason, entry in skipped.items()
        )
        raise ValueError(
            f"No usable pair among the {len(pairs):,} given ({missing}): check that column one "
            f"is in {source.origin.name} and column two in {target.origin.name}."
        )
    return Matches(list(found.values()), skipped, entries)


def with_own_vectors(
    pairs: Iterable[Pair], source: Space, target: Space
) -> list[tuple[Word, Word]]:
    found = ((source.find(a), target.find(b)) for a, b in pairs)
    return [(a, b) for a, b in found if a and b and not (a.borrowed or b.borrowed)]


def refuse_swapped(pairs: list[Pair], source: Lexicon, target: Lexicon) -> None:
    if share := look_swapped(pairs, source, target):
        raise ValueError(
            f"The dictionary's columns look swapped: {share:.0%} of its pairs fit the vectors the "
            "other way round. Put the source word first, or swap the two sides."
        )


def look_swapped(pairs: list[Pair], source: Lexicon, target: Lexicon) -> float:
    """The share of the pairs that do, if it settles the matter, or else zero.

    Large tables hold many foreign words, so rarity counts as well as absence.
    """

    def rank(lexicon: Lexicon, key: Key) -> float:
        if key in lexicon.positions:
            return lexicon.positions[key] + 1000
        return min(lexicon.regular_variants(key), default=math.inf) + 1000

    votes = {"given": 0, "swapped": 0}
    sample = pairs[:: len(pairs) // SWAP_SAMPLE + 1]
    for left, right in sample:
        given = rank(source, left) * rank(target, right)
        swapped = rank(source, right) * rank(target, left)
        votes["given"] += 10 * given < swapped
        votes["swapped"] += 10 * swapped < given
    is_clear = votes["swapped"] > max(4 * votes["given"], len(sample) / 4)
    return votes["swapped"] / len(sample) if is_clear else 0


def shared_keys(source: Space, target: Space) -> Matches:
    """Keys that are spelt the same on both sides: names, numerals, product codes.

    The frequent ones, unless those are too few to fit a map on. But between two languages, a rare
    shared key is only a quotation.
    """

    def among(keys: list[Key]) -> Iterator[tuple[Word, Word]]:
        for key in keys:
            position = target.lexicon.find(key)
            if position is not None and not (right := target.at(position)).borrowed:
                yield source.own(key), right

    frequent = [
        (left, right)
        for left, right in among(source.words(SHARED_AMONG))
        if right.rank < SHARED_AMONG or not target.origin.by_frequency
    ]
    if len(frequent) >= source.width or are_two_languages(source, target):
        return Matches(frequent, Tally())
    return Matches(list(islice(among(source.words()), SHARED_AMONG)), Tally())


def are_two_languages(source: Space, target: Space) -> bool:
    """By what the tables say of themselves or, as gensim's say nothing, by their scripts."""
    names = [source.origin.language, target.origin.language]
    names = names if all(names) else [_script(source), _script(target)]
    return all(names) and names[0] != names[1]


def _script(space: Space) -> str | None:
    """That of most keys, such as LATIN or CYRILLIC. Codes have none, and kana count as CJK."""
    step = 1 if space.origin.by_frequency else len(space) // SCRIPT_SAMPLE + 1
    keys = list(map(str, space.words(SCRIPT_SAMPLE * step, step)))
    names = (unicodedata.name(key[0], "").partition(" ")[0] for key in keys if key.isalpha())
    scripts = Counter("CJK" if name in ("HIRAGANA", "KATAKANA") else name for name in names)
    return next((name for name, count in scripts.items() if 2 * count > len(keys)), None)
