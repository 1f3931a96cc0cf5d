"""What the words around a token say about its candidates.

`cbow` compares a candidate with the sum of its neighbours' vectors, and `skipgram` with each in
turn. Both also see whether it agrees in number, gender, case and person with the likely
translations of its neighbours, its head and its subject.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from spacy_vecmap.model.links import PATTERNS, SHIFTS, Links, patterns
from spacy_vecmap.model.morphology import NO_MORPHOLOGY, TAGS, columns_of
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.network import EXCLUDED, bilinear, softmax
from spacy_vecmap.pipeline.ranker import Columns, NamedNetwork
from spacy_vecmap.pipeline.tokens import Tokens

ContextName = Literal["none", "cbow", "skipgram", "rnn"]

DEPTH = 8  # candidates that context rescores; the answer is seldom further down
NEAR, SKIPGRAM_WINDOW, FAR = 2, 4, 12  # words a side, within the sentence
PRIOR_COUNT = 4  # sightings in parallel text that weigh as much as the chances before context
TOKENS_PER_BLOCK = 512  # so that their features stay in the processor's cache
AGREEMENT = {name: columns_of(name) for name in ("Number", "Gender", "Case", "Person")}
CLASSES = [f"POS={pos}" for pos in ("NOUN", "PROPN", "VERB", "AUX", "ADJ", "DET", "ADP", "PRON")]
FORMS = [
    *CLASSES,
    "Case=Nom",
    "Case=Gen",
    "Case=Dat",
    "Case=Acc",
    "VerbForm=Fin",
    "VerbForm=Inf",
    "VerbForm=Part",
]
"""Tags of the tokens around, and of the candidate, from which its form can be told."""


@dataclass(frozen=True)
class Passage:
    """A batch of tokens, with the lookup's arrays for their types."""

    tokens: Tokens
    readings: np.ndarray
    translator: Translator

    def chances(self) -> np.ndarray:
        """(tokens, depth) before context."""
        return self.readings["chances"][self.tokens.slots].astype(float)


class InContext(NamedTuple):
    """n tokens, each with its first DEPTH candidates and then one place for all else."""

    before: np.ndarray  # (n, DEPTH + 1) logits
    candidates: Columns
    tokens: Columns
    vectors: np.ndarray  # (n, DEPTH + 1, width): the candidates'
    contexts: np.ndarray  # (n, 2 · width): the near and the far window, or the two neighbours

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.before)), DEPTH + 1)

    def logits(self, network: NamedNetwork) -> np.ndarray:
        logits = network(self.candidates, self.tokens, self.owners).reshape(self.before.shape)
        if network.metric is not None:
            logits += bilinear(self.vectors, self.contexts, network.metric.astype(float))
        return logits + self.before


def in_context(passage: Passage, name: str, network: NamedNetwork) -> np.ndarray:
    """(tokens, depth): each candidate's chance, given the words around it."""
    chances, describer = passage.chances(), ContextDescriber(passage)
    for start in range(0, len(describer.undecided), TOKENS_PER_BLOCK):
        block = describer.undecided[start : start + TOKENS_PER_BLOCK]
        described = describer.describe(block, name)
        before, after = described.before, softmax(described.logits(network))
        chances[block, :DEPTH] = after[:, :DEPTH] * (before[:, :DEPTH] > EXCLUDED)
        chances[block, DEPTH:] *= after[:, DEPTH:] / np.exp(before[:, DEPTH:])
    return chances


class ContextDescriber:
    def __init__(self, passage: Passage) -> None:
        readings, tokens, translator = passage.readings, passage.tokens, passage.translator
        self.slots, self.index = tokens.slots, translator.retriever.index
        self.morphology, self.aliases = (
            translator.morphology or NO_MORPHOLOGY,
            translator.vocab.aliases,
        )
        self.readings, self.links = readings, translator.links
        self.undecided = np.flatnonzero(
            (~readings["is_literal"] & (readings["chances"][:, 0] > 0))[self.slots]
        )
        starts = np.flatnonzero(np.diff(tokens.sentences, prepend=-1, append=-1))
        self.first, self.end = starts[tokens.sentences], starts[tokens.sentences + 1]

        # Each of these has a last row of zeros, for a neighbour that is not there.
        self.topics = np.pad(readings["topic"], ((0, 1), (0, 0)))
        self.classes = np.pad(readings["tags"][:, list(map(TAGS.index, CLASSES))], ((0, 1), (0, 0)))
        copied = (readings["chances"] * readings["is_copy"])[:, :DEPTH].sum(axis=1)
        self.copied = np.pad(copied * ~readings["is_literal"], (0, 1))
        self.expected = np.pad(readings["expected_tags"], ((0, 1), (0, 0)))
        for columns in AGREEMENT.values():
            self.expected[:, columns] -= self.expected[:, columns].mean(axis=1, keepdims=True)

        places, heads = np.arange(len(self.slots)), tokens.heads
        self.heads = np.where(heads == places, -1, self.slots[heads])
        is_a = {
            pos: self.classes[self.slots, CLASSES.index(f"POS={pos}")]
            for pos in ("NOUN", "PROPN", "PRON", "AUX")
        }
        # A subject is taken to be the last noun that depends on a word from before it.
        nouns, subjects = (
            (is_a["NOUN"] | is_a["PROPN"] | is_a["PRON"]) & (heads > places),
            np.full(len(places), -1),
        )
        np.maximum.at(subjects, heads[nouns], places[nouns])
        subjects = np.where((subjects < 0) & is_a["AUX"], subjects[heads], subjects)
        self.subjects = np.where(subjects < 0, -1, self.slots[subjects])

    def describe(self, block: np.ndarray, name: str) -> InContext:
        slots, last = self.slots[block], ((0, 0), (0, 1))
        rows = np.pad(self.readings["rows"][slots, :DEPTH], last, constant_values=NO_ROW)
        chances = np.pad(self.readings["chances"][slots, :DEPTH], last)
        shares = chances * (rows != NO_ROW)
        shares /= shares.sum(axis=1, keepdims=True) + np.float32(1e-9)
        chances[:, DEPTH] = np.maximum(1 - chances.sum(axis=1), 1e-4)
        log_chances = np.log(chances + np.float32(1e-7))

        def relative(values: np.ndarray) -> np.ndarray:
            """(..., n, DEPTH + 1): how far each candidate is ahead of the token's average one."""
            return (values - (values * shares).sum(axis=-1, keepdims=True)) * (rows != NO_ROW)

        contexts = self._sums(block) if name == "cbow" else self._each(block)
        places = self.index.places(self.aliases.vector_rows(rows))
        vectors = self.index.head[places, 1 : self.topics.shape[1] + 1]
        fits = relative(np.moveaxis(vectors @ contexts.transpose(0, 2, 1), 2, 0).copy())
        tags = self.morphology.tags_of(rows)
        around = {
            "previous": self._at(block, -1),
            "next": self._at(block, 1),
            "head": self.heads[block],
            "subject": self.subjects[block],
        }
        planes = np.moveaxis(tags, 2, 0).copy()
        candidates = {
            "log_chance": log_chances,
            "is_rest": np.broadcast_to(np.arange(DEPTH + 1) == DEPTH, rows.shape),
            "is_copy": np.pad(self.readings["is_copy"][slots, :DEPTH], last),
            "rarity": relative(np.log(np.maximum(rows, 0) + np.float32(20), dtype="f")),
            "own_fit": fits[0],
            **(
                dict(zip(("near", "far"), fits[1:], strict=True))
                if name == "cbow"
                else _pooled(fits[1:])
            ),
            **{f"its_{tag}": planes[TAGS.index(tag)] for tag in FORMS},
        }
        tokens = {
            "weight": self.readings["weight"][slots],
            "sentence_length": np.log(np.minimum(self.end[block] - self.first[block], 40)),
        }
        tokens |= zip(CLASSES, self.classes[slots].T, strict=True)
        tokens |= {f"{role}_is_copied": self.copied[around[role]] for role in ("previous", "next")}
        for role, others in around.items():
            expected = self.expected[others].T
            for feature, columns in AGREEMENT.items():
                candidates[f"{role}_{feature}"] = (
                    planes[columns] * expected[columns, :, None]
                ).sum(axis=0)
            tokens |= zip((f"{role}_{tag}" for tag in CLASSES), self.classes[others].T, strict=True)
        if self.links:
            candidates |= self._counted(self.links, block, rows, shares)
        before = np.where(chances > 0, log_chances, EXCLUDED)
        candidates = {name: column.ravel() for name, column in candidates.items()}
        vectors *= (rows != NO_ROW)[..., None]
        return InContext(
            before, candidates, tokens, vectors, contexts[:, 1:3].reshape(len(block), -1)
        )

    def _counted(
        self, links: Links, block: np.ndarray, rows: np.ndarray, before: np.ndarray
    ) -> Columns:
        """How often the parallel text had each candidate in such surroundings."""
        words = np.append(self.readings["linked"], -1)
        guesses = np.append(links.targets_of(self.readings["rows"][:, 0]), -1)
        parts = {"word": words[self.slots[block]], "head": words[self.heads[block]]}
        parts["head_guess"] = guesses[self.heads[block]]
        for role, shift in SHIFTS.items():
            others = self._at(block, shift)
            parts[role], parts[f"{role}_guess"] = words[others], guesses[others]
        parts = {name: values[:, None] for name, values in parts.items()}
        hashes = np.array(
            list(patterns(parts | {"target": links.targets_of(rows)}, links.endings, links.classes))
        )
        tallies = links.tally(hashes)
        totals = tallies.sum(axis=2, keepdims=True)
        lifts = np.log(
            (tallies / (before + np.float32(0.01)) + PRIOR_COUNT) / (totals + PRIOR_COUNT)
        )
        kinds = {
            "": np.log1p(tallies),
            "_share": tallies / (totals + 1),
            "_lift": lifts * (rows != NO_ROW),
        }
        return {
            pattern.replace(" ", "+") + kind: column
            for kind, columns in kinds.items()
            for pattern, column in zip(PATTERNS, columns, strict=True)
        }

    def _at(self, block: np.ndarray, shift: int) -> np.ndarray:
        """The types of the tokens this far on, or −1 outside the sentence."""
        places = block + shift
        inside = (places >= self.first[block]) & (places < self.end[block])
        return np.where(inside, self.slots[places * inside], -1)

    def _sums(self, block: np.ndarray) -> np.ndarray:
        """(n, 3, width): the token's own topic, and the sums of the near and the far window."""
        start = max(block[0] - FAR, 0)
        topics = self.topics[self.slots[start : block[-1] + FAR + 1]]
        totals = np.cumsum(np.pad(topics, ((1, 0), (0, 0))), axis=0)  # exact, as topics are rounded
        own, first, end = topics[block - start], self.first[block], self.end[block]
        windows = (
            totals[np.minimum(block + size + 1, end) - start]
            - totals[np.maximum(block - size, first) - start]
            - own
            for size in (NEAR, FAR)
        )
        return np.stack([own, *windows], axis=1)

    def _each(self, block: np.ndarray) -> np.ndarray:
        """(n, neighbours + 1, width): the token's own topic, and then theirs from the nearest."""
        shifts = sorted(range(-SKIPGRAM_WINDOW, SKIPGRAM_WINDOW + 1), key=abs)
        return self.topics[np.column_stack([self._at(block, shift) for shift in shifts])]


def _pooled(fits: np.ndarray) -> Columns:
    return {
        "left": fits[0],
        "right": fits[1],
        "best": fits.max(axis=0),
        "worst": fits.min(axis=0),
        "all": fits.sum(axis=0),
    }
