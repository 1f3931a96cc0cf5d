"""Parallel text with its words linked, and what is counted from the links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from spacy_vecmap.inputs.lexicon import Key, casefold
from spacy_vecmap.inputs.parallel import ParallelText, Sentence
from spacy_vecmap.model.links import (
    SHIFTS,
    UNKNOWN,
    Links,
    are_sure,
    endings_of,
    link_key,
    patterns,
    rows_in,
)
from spacy_vecmap.model.vocabulary import NO_ROW, TargetVocab
from spacy_vecmap.numerics.alignment import Aligner, Sentences, WordLinks

HELD_OUT = 300  # sentences at most, and a tenth of them all
COUNTED, LIKELY = 0.1, 0.3  # the chances from which a link is counted, and taken for a label
TRANSLATIONS = 24  # of one word; `the` has as many in German
HEAD_WITHIN = 3  # the text is not parsed, so each of the next few words is counted as the head


class NumberedText:
    def __init__(self, text: ParallelText) -> None:
        self.held_out = min(len(text) // 10, HELD_OUT)
        """The first sentences, which neither fit the map nor label a ranker's examples."""
        keys, source = _numbered(text.sources, {w: link_key(w) for w in _all(text.sources)})
        self.targets, target = _numbered(_truecased(text.targets), {})
        spelt = Counter(chain.from_iterable(_truecased(text.sources))).most_common()
        usual = {link_key(word): word for word, _ in reversed(spelt)}
        self.sources = [usual.get(key, key) for key in keys]
        """Each as it is mostly written, by which its table knows it."""
        self.originals = text.originals
        self.aligner = Aligner(source, target)

    def align(self, known: Iterable[tuple[Key, Key, float]]) -> "Alignment":
        """Beforehand these pairs have these chances, and a word may well be copied."""
        sources = {link_key(word): i for i, word in enumerate(self.sources)}
        targets: dict[str, list[int]] = {}
        for i, word in enumerate(self.targets):
            targets.setdefault(casefold(word), []).append(i)
        found = [
            (sources[link_key(left)], target, chance)
            for left, right, chance in chain(known, ((w, w, 0.5) for w in self.sources))
            if link_key(left) in sources
            for target in targets.get(casefold(right), ())
        ]
        table = np.array(found).reshape(-1, 3)
        links = self.aligner.align(table[:, :2].astype(int), table[:, 2], self.held_out)
        return Alignment(
            self.originals, self.sources, self.targets, *self.aligner.sides, links, self.held_out
        )


@dataclass(frozen=True)
class Alignment:
    originals: list[Sentence]
    sources: list[str]
    targets: list[str]
    source: Sentences
    target: Sentences
    links: WordLinks
    held_out: int

    def sure_pairs(self) -> list[tuple[str, str]]:
        taught = slice(self.source.starts[self.held_out], None)
        words, partners = self.source.words[taught], self.target.words[self.links.partners[taught]]
        pairs, counts = _summed(words << 32 | partners, self.links.chances[taught])
        left, right = pairs >> 32, pairs & 0xFFFFFFFF
        sure = are_sure(counts, np.bincount(words)[left])
        named = zip(left[sure].tolist(), right[sure].tolist(), strict=True)
        return [(self.sources[a], self.targets[b]) for a, b in named]

    def translation(self, sentence: int) -> list[str]:
        words = self.target.words[slice(*self.target.starts[sentence : sentence + 2])]
        return [self.targets[word] for word in words.tolist()]

    def partners(self, sentence: int) -> np.ndarray:
        """For each of its tokens, the place in the translation of a likely partner, or −1."""
        own = slice(*self.source.starts[sentence : sentence + 2])
        places = self.links.partners[own] - self.target.starts[sentence]
        return np.where(self.links.chances[own] > LIKELY, places, -1)

    def counted(self, vocab: TargetVocab, without: range) -> Links:
        """The links of all sentences but these. In a pattern, targets that share a row are one."""
        rows = rows_in(vocab, self.targets)
        _, firsts, inverse = np.unique(rows, return_index=True, return_inverse=True)
        merged = np.where(rows == NO_ROW, np.arange(len(rows)), firsts[inverse])[self.target.words]
        kept, kept_targets = (~np.isin(s.owners, without) for s in (self.source, self.target))
        words, guesses = self.source.words, merged[self.links.partners]
        used = kept & (self.links.chances > COUNTED)
        weights = self.links.chances[used]
        classes = _commonest_before(self.target, merged, kept_targets, len(rows))

        pairs, counts = _summed(
            words[used] << 32 | self.target.words[self.links.partners[used]], weights
        )
        order = np.lexsort((-counts, pairs >> 32))
        owners = pairs[order] >> 32
        order = order[np.arange(len(order)) - np.searchsorted(owners, owners) < TRANSLATIONS]

        parts = {"word": words[used], "target": guesses[used]}
        for role, shift in SHIFTS.items():
            parts[role] = self.source.shifted(words, shift)[used]
            parts[f"{role}_guess"] = self.source.shifted(guesses, shift)[used]
        for name, values in (("head", words), ("head_guess", guesses)):
            parts[name] = np.array(
                [self.source.shifted(values, i + 1)[used] for i in range(HEAD_WITHIN)]
            )
        seen = [
            _summed(hashes.ravel(), np.broadcast_to(weights, hashes.shape).ravel())
            for hashes in patterns(parts, endings_of(self.targets), classes)
        ]
        hashes, tallies = _summed(*map(np.concatenate, zip(*seen, ([0], [0]), strict=True)))
        return Links(
            self.sources,
            self.targets,
            rows,
            np.bincount(words[kept], minlength=len(self.sources)).astype(np.int32),
            np.bincount(merged[kept_targets], minlength=len(self.targets)).astype(np.int32),
            np.searchsorted(pairs[order] >> 32, np.arange(len(self.sources) + 1)),
            (pairs[order] & 0xFFFFFFFF).astype(np.int32),
            counts[order].astype(np.float32),
            classes,
            hashes.astype(np.uint32),
            np.minimum(tallies, 60_000).astype(np.float16),
        )


def _commonest_before(
    text: Sentences, words: np.ndarray, kept: np.ndarray, count: int
) -> np.ndarray:
    """For each word, the one that most often precedes it. UNKNOWN and the edge index themselves."""
    before = text.shifted(words, -1)
    pairs, counts = np.unique((words << 32 | before)[kept & (before >= 0)], return_counts=True)
    pairs, classes = pairs[np.argsort(counts, kind="stable")], np.full(count + 2, UNKNOWN, np.int32)
    classes[pairs >> 32], classes[-1] = pairs & 0xFFFFFFFF, -1
    return classes


def _summed(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(inverse, weights, len(distinct))


def _all(sentences: Iterable[Sequence[str]]) -> set[str]:
    return set(chain.from_iterable(sentences))


def _truecased(sentences: list[list[str]]) -> list[list[str]]:
    """A first word loses its capital if it mostly has none elsewhere."""
    inside = Counter(chain.from_iterable(words[1:] for words in sentences))
    return [
        [first.lower() if inside[first.lower()] > inside[first] else first, *rest]
        for first, *rest in sentences
    ]


def _numbered(sentences: list[list[str]], keys: dict[str, str]) -> tuple[list[str], Sentences]:
    """The distinct words, the commonest first and else alphabetical, and the text in numbers."""
    tokens = [keys.get(word, word) for words in sentences for word in words]
    counts = Counter(tokens)
    words = sorted(counts, key=lambda word: (-counts[word], word))
    numbers = dict(zip(words, range(len(words)), strict=True))
    starts = np.cumsum([0, *map(len, sentences)])
    return words, Sentences(np.fromiter(map(numbers.__getitem__, tokens), int), starts)
