"""What the fit report says: plain words for what went wrong, and what to do about it."""

from spacy_vecmap.inputs.matching import Matches
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.evaluation import Evaluation

ENOUGH_HELD_OUT = 200  # words; with fewer the estimate can be off by over seven points
POOR = 0.2  # held-out P@10 at which few users would keep the map
NOTHING_FOUND = (
    "No alignment was found: the two spaces share too few keys, and their structure alone did not "
    "settle one. The candidates are not to be trusted. Give some word pairs; 25 can be enough."
)


def is_at_chance(held_out: Evaluation | None, candidates: int) -> bool:
    if held_out is None or held_out.words < 10 or candidates < 50:
        return False
    return held_out.precision_at[10] <= min(0.5, 0.03 + 3 * 10 / candidates)


def problems(
    source: Space, target: Space, matches: Matches, held_out: Evaluation | None, candidates: int
) -> list[str]:
    found = []
    for side, space, column in (("source", source, 0), ("target", target, 1)):
        borrowed = sum(pair[column].borrowed for pair in matches.pairs)
        if 2 * borrowed > len(matches.pairs):
            name = space.origin.name
            larger = name.removesuffix("md") + "lg" if name.endswith("_md") else "an lg pipeline"
            found.append(
                f"Most dictionary words have no vector of their own in the {side}: {name} was "
                f"pruned, and {borrowed:,} of {len(matches.pairs):,} borrow another word's. "
                f"Use {larger}."
            )
    if 2 * len(matches.pairs) < matches.read:
        found.append(
            f"Only {len(matches.pairs):,} of {matches.read:,} pairs are in both tables. Check the "
            "skipped words for the wrong language, encoding or tokenisation."
        )
    if is_at_chance(held_out, candidates):
        found.append(
            "Held-out accuracy is near chance: the map has learned nothing. Check that each line "
            "holds a word and its translation, and that the vectors were trained on enough text."
        )
    elif held_out and held_out.words >= 10 and held_out.precision_at[10] < POOR:
        found.append(
            "Held-out accuracy is poor. More pairs of frequent words help most, and then vectors "
            "trained on more text or on more similar text."
        )
    return found


def notes(
    source: Space, target: Space, matches: Matches, pairs: int, held_out: Evaluation | None
) -> list[str]:
    found = []
    if not matches.read and held_out is None:
        found.append(
            "With no dictionary there is nothing to measure accuracy on, and scores are cautious. "
            "`evaluate` measures it on any pairs that you know."
        )
    elif held_out is None or held_out.words < ENOUGH_HELD_OUT or pairs < 1.5 * source.width:
        found.append(
            f"The estimate is weak and scores are cautious: {pairs:,} pairs are few "
            f"for {source.width} dimensions."
        )
    for space in (source, target):
        if not space.origin.by_frequency and space.origin.is_pipeline:
            found.append(
                f"{space.origin.name} is not in frequency order, which costs accuracy. Install the "
                "wordfreq extra, or give its words in that order as source_words or target_words."
            )
    return found
