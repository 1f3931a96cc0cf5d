"""A dictionary's pairs, or the keys that two spaces share, as words of the two spaces."""

from dataclasses import dataclass

from spacy_vecmap.inputs.dictionary import Pair, WordPairs, read_pairs
from spacy_vecmap.inputs.lexicon import Key, Lexicon
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import Space, Word

SHARED_AMONG = 20_000  # rarer words that are spelt alike are mostly noise
SWAP_SAMPLE = 1000  # pairs, plenty for a vote


@dataclass(frozen=True)
class Matches:
    pairs: list[tuple[Word, Word]]
    read: int
    skipped: Tally
    is_cased: bool = True
    """Whether the target column has any capitals, so that its case means something."""


def match(word_pairs: WordPairs, source: Space, target: Space, encoding: str | None) -> Matches:
    pairs, skipped = read_pairs(word_pairs, encoding, (source.lexicon, target.lexicon))
    refuse_swapped(pairs, source.lexicon, target.lexicon)
    found: dict[Pair, tuple[Word, Word]] = {}
    for pair in pairs:
        left, right = source.find(pair[0]), target.find(pair[1])
        for side, key, word in (("source", pair[0], left), ("target", pair[1], right)):
            if word is None:
                skipped.add(f"{side} words without a vector", key)
            elif word.borrowed:
                skipped.add(f"{side} words with a borrowed vector", key)
        if left and right:
            if (left.key, right.key) in found:
                skipped.add("repeated pairs", f"{pair[0]} {pair[1]}")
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
    is_cased = any(str(right) != str(right).lower() for _, right in pairs)
    return Matches(list(found.values()), len(pairs), skipped, is_cased)


def refuse_swapped(pairs: list[Pair], source: Lexicon, target: Lexicon) -> None:
    """Large tables hold many foreign words, so rarity counts as well as absence."""

    def rank(lexicon: Lexicon, key: Key) -> float:
        position = lexicon.find(key)
        return float("inf") if position is None else position + 1000

    votes = {"given": 0, "swapped": 0}
    sample = pairs[:: len(pairs) // SWAP_SAMPLE + 1]
    for left, right in sample:
        given = rank(source, left) * rank(target, right)
        swapped = rank(source, right) * rank(target, left)
        votes["given"] += 10 * given < swapped
        votes["swapped"] += 10 * swapped < given
    if votes["swapped"] > max(4 * votes["given"], len(sample) / 4):
        raise ValueError(
            f"The dictionary's columns look swapped: {votes['swapped']:,} of {len(sample):,} pairs "
            "fit the vectors the other way round. Put the source word first, or swap the two sides."
        )


def shared_keys(source: Space, target: Space) -> Matches:
    """Frequent keys that are spelt the same on both sides: names, numerals, product codes."""
    pairs = []
    for key in source.words(SHARED_AMONG):
        position = target.lexicon.find(key)
        if position is not None:
            left, right = source.own(key), target.at(position)
            if not right.borrowed and (right.rank < SHARED_AMONG or not target.origin.by_frequency):
                pairs.append((left, right))
    return Matches(pairs, 0, Tally())
