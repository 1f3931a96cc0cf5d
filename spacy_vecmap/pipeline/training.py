"""Training the token ranker on translated sentences. Annotating imports nothing from here."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.features import stack
from spacy_vecmap.model.morphology import NO_MORPHOLOGY, TAGS
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.numerics.network import EXCLUDED
from spacy_vecmap.pipeline.context import DEPTH, ContextDescriber, Passage
from spacy_vecmap.pipeline.features import Describer
from spacy_vecmap.pipeline.pool import Pool, Pooler
from spacy_vecmap.pipeline.ranker import Columns, NamedNetwork
from spacy_vecmap.pipeline.reader import Reader
from spacy_vecmap.pipeline.tokens import Tokens
from spacy_vecmap.training.network import Examples, train_network

WORD_UNITS, CONTEXT_UNITS, STEPS = 40, 24, 16_000  # more gain nothing on held-out sentences
LITERAL_SHARE = 0.7  # of the sentences are kept
REACH, COMMON_REACH = 10, 3.5
"""How many places from a token's own its translation may stand. One of the hundred commonest words
is soon found by chance, so it must be nearer."""


class Corpus(NamedTuple):
    translator: Translator
    docs: Sequence[Doc]
    translations: Sequence[Sequence[str]]
    same_order: bool
    """Whether the two languages order their words much alike."""


def train_networks(corpora: Sequence[Corpus]) -> dict[str, NamedNetwork]:
    """First the network for a token by itself, and then each context's on top of it."""
    corpora = list(map(most_literal, corpora))
    word = _trained([word_examples(corpus) for corpus in corpora], WORD_UNITS)
    labelled = [context_examples(corpus, word) for corpus in corpora]
    contexts = {n: _trained([both[n] for both in labelled], CONTEXT_UNITS) for n in labelled[0]}
    return {"word": word, **contexts}


def most_literal(corpus: Corpus) -> Corpus:
    """A free translation drops words that do have a counterpart, and would teach too much doubt."""
    tokens, pool, words = _pooled(corpus)
    is_found = _label(corpus, tokens, words, pool.rows[pool.lists()]).any(axis=1)
    shares = np.add.reduceat(1.0 * is_found, tokens.doc_starts[:-1]) / np.diff(tokens.doc_starts)
    kept = np.flatnonzero(shares >= np.quantile(shares, 1 - LITERAL_SHARE)).tolist()
    return corpus._replace(
        docs=[corpus.docs[i] for i in kept], translations=[corpus.translations[i] for i in kept]
    )


def _trained(parts: list[tuple[list[str], Examples]], units: int) -> NamedNetwork:
    return NamedNetwork(parts[0][0], train_network([part for _, part in parts], units, STEPS))


def _pooled(corpus: Corpus) -> tuple[Tokens, Pool, list[list[Key]]]:
    tokens, pooler = Tokens.of(corpus.docs), Pooler(corpus.translator)
    (pool,) = pooler.pools(tokens.types(range(len(tokens.keys))), len(tokens.keys))
    names = pooler.names(pool, np.arange(len(pool.rows)))
    return (
        tokens,
        pool,
        [names[start : end - 1] for start, end in pairwise([*pool.starts, len(names)])],
    )


def word_examples(corpus: Corpus) -> tuple[list[str], Examples]:
    tokens, pool, words = _pooled(corpus)
    described, lists = Describer(Pooler(corpus.translator)).describe(pool), pool.lists()
    is_none = (pool.evidence["none"][lists] > 0) & (lists >= 0)
    right = _label(corpus, tokens, words, pool.rows[lists])
    right |= is_none[tokens.slots] & ~right.any(axis=1, keepdims=True)
    used = ~np.array([token.is_literal for token in pool.types])[tokens.slots]
    features, x = _joined(described.candidates, described.types, pool.owners)
    offsets = np.zeros(right[used].shape, np.float16)
    return features, Examples(x, lists[tokens.slots[used]].astype(np.int32), right[used], offsets)


def context_examples(corpus: Corpus, word: NamedNetwork) -> dict[str, tuple[list[str], Examples]]:
    tokens = Tokens.of(corpus.docs)
    entries, readings = Reader(corpus.translator, word, DEPTH).read(tokens)
    describer = ContextDescriber(Passage(tokens, readings, corpus.translator))
    right = _label(corpus, tokens, [words for _, words, _ in entries], readings["rows"])
    right = np.column_stack([right, ~right.any(axis=1)])[describer.undecided]
    examples = {}
    for name in ("cbow", "skipgram"):
        before, candidates, own = describer.describe(describer.undecided, name)
        features, x = _joined(candidates, own, np.repeat(np.arange(len(before)), DEPTH + 1))
        lists = np.where(before > EXCLUDED, np.arange(before.size).reshape(before.shape), -1)
        examples[name] = features, Examples(x, lists.astype(np.int32), right, before)
    return examples


def _joined(
    candidates: Columns, lists: Columns, owners: np.ndarray
) -> tuple[list[str], np.ndarray]:
    columns = [*candidates.values(), *(column[owners] for column in lists.values())]
    return [*candidates, *lists], stack(columns, owners.shape).astype(np.float16)


def _is_reworded(corpus: Corpus, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
    """(types, places): a noun for a verb, or the reverse. A gloss must not reword like that."""
    morphology = corpus.translator.morphology or NO_MORPHOLOGY
    pos = np.array([token.pos for token in tokens.types(range(len(rows)))])[:, None]
    is_noun, is_verb = (
        morphology.tags_of(rows, TAGS.index(f"POS={tag}")) > 0.7 for tag in ("NOUN", "VERB")
    )
    return (is_noun & (pos == "VERB")) | (is_verb & (pos == "NOUN"))


def _label(
    corpus: Corpus, tokens: Tokens, words: Sequence[Sequence[object]], rows: np.ndarray
) -> np.ndarray:
    """(tokens, places): which of its type's words, at these rows, each token's translation has."""
    right = np.zeros((len(tokens.slots), rows.shape[1]), bool)
    reach = np.where((rows >= 0) & (rows < 100), COMMON_REACH, REACH if corpus.same_order else 99)
    reach = np.where(_is_reworded(corpus, tokens, rows), -1, reach)
    lowered = [[str(word).lower() for word in line] for line in words]
    for start, doc, translation in zip(
        tokens.doc_starts, corpus.docs, corpus.translations, strict=False
    ):
        places: dict[str, list[int]] = {}
        for j, word in enumerate(translation):
            places.setdefault(word.lower(), []).append(j)
        for i, slot in enumerate(tokens.slots[start : start + len(doc)].tolist()):
            centre = (i + 0.5) / len(doc) * len(translation) - 0.5
            hits = [
                (k, j, words[slot][k] == translation[j])
                for k, word in enumerate(lowered[slot])
                for j in places.get(word, ())
                if abs(j - centre) <= reach[slot, k]
            ]
            # Essen is not essen, unless it opens the sentence or the pool has only one of them.
            exact = {j for _, j, is_exact in hits if is_exact and j}
            right[start + i, [k for k, j, is_exact in hits if is_exact or j not in exact]] = True
    return right
