"""Training the token ranker on translated sentences. Annotating imports nothing from here."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.features import stack
from spacy_vecmap.model.morphology import NO_MORPHOLOGY, TAGS
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.numerics.network import EXCLUDED
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.pipeline.context import DEPTH, ContextDescriber, InContext, Passage
from spacy_vecmap.pipeline.features import Describer
from spacy_vecmap.pipeline.lookup import TokenLookup
from spacy_vecmap.pipeline.pool import Pool, Pooler
from spacy_vecmap.pipeline.ranker import NETWORKS, Columns, NamedNetwork, Networks
from spacy_vecmap.pipeline.tokens import Tokens
from spacy_vecmap.training.network import BATCH, Examples, Schedule, train_metric, train_network

# All were tuned on held-out sentences.
SCHEDULES = {name: Schedule(40 if name == "word" else 24, 16_000) for name in NETWORKS}
TUNING, TUNING_EPOCHS = Schedule(32, 0, rate=0.012, decay=0.5, spread=0), 6
FULL_RATE_FROM = 300  # steps; a little text moves the weights only a little
REACH, COMMON_REACH = 10, 3.5
"""How many places from a token's own its translation may stand. One of the hundred commonest words
is soon found by chance, so it must be nearer."""


class Corpus(NamedTuple):
    translator: Translator
    docs: Sequence[Doc]
    translations: Sequence[Sequence[str]]
    same_order: bool = False
    """Whether the two languages order their words much alike."""
    partners: Sequence[np.ndarray] | None = None
    """For each token, the place of the word that it is linked to, or −1. Without them, any word
    near the token's own relative place will do."""


def train_networks(corpora: Sequence[Corpus], start: Networks | None = None) -> Networks:
    """First the network for a token by itself, and then each context's on top of it.

    Given networks to start from, each gains a small one that learns what to add to it.
    """

    def trained(name: str, parts: list[tuple[list[str], Examples]]) -> NamedNetwork:
        examples = [part for _, part in parts if len(part.lists)]
        if start is None:
            return NamedNetwork(parts[0][0], train_network(examples, SCHEDULES[name]))
        steps = TUNING_EPOCHS * sum(len(part.lists) for part in examples) // BATCH
        rate = TUNING.rate * min(steps / FULL_RATE_FROM, 1) ** 0.5
        if not steps:
            return start[name]
        added = train_network(examples, TUNING._replace(steps=steps, rate=rate))
        return start[name] + NamedNetwork(parts[0][0], added)

    word = trained("word", [word_examples(c, start["word"] if start else None) for c in corpora])
    labelled = [part for corpus in corpora if len((part := Labelled.of(corpus, word)).right)]

    def in_context(name: str) -> NamedNetwork:
        first = start[name] if start else None
        described = [part.described(name) for part in labelled] if start else None
        parts = described or (part.described(name) for part in labelled)
        network = trained(name, [context_examples(*part, first) for part in parts])
        # The default weights serve any map, and so can have no metric.
        return _with_metric(network, described) if described else network

    return dict(zip(NETWORKS, [word, *thread_map(in_context, NETWORKS[1:])], strict=True))


def _with_metric(network: NamedNetwork, parts: list[tuple[InContext, np.ndarray]]) -> NamedNetwork:
    arrays = [(d.vectors, d.contexts, d.logits(network).astype("f"), right) for d, right in parts]
    return replace(network, metric=train_metric(*map(np.concatenate, zip(*arrays, strict=True))))


def pooled(corpus: Corpus) -> tuple[Tokens, Pool, list[list[Key]]]:
    tokens, pooler = Tokens.of(corpus.docs), Pooler(corpus.translator)
    (pool,) = pooler.pools(tokens.types(range(len(tokens.keys))), len(tokens.keys))
    names = pooler.names(pool, np.arange(len(pool.rows)))
    return (
        tokens,
        pool,
        [names[start : end - 1] for start, end in pairwise([*pool.starts, len(names)])],
    )


def word_examples(corpus: Corpus, start: NamedNetwork | None) -> tuple[list[str], Examples]:
    tokens, pool, words = pooled(corpus)
    described, lists = Describer(Pooler(corpus.translator)).describe(pool), pool.lists()
    is_none = (pool.evidence["none"][lists] > 0) & (lists >= 0)
    right = label(corpus, tokens, words, pool.rows[lists])
    right |= is_none[tokens.slots] & ~right.any(axis=1, keepdims=True)
    used = ~np.array([token.is_literal for token in pool.types])[tokens.slots]
    features, x = _joined(described.candidates, described.types, pool.owners, start)
    lists = lists[tokens.slots[used]].astype(np.int32)
    logits = start(*described[:2], pool.owners) if start else np.zeros(len(x))
    return features, Examples(x, lists, right[used], logits.astype(np.float16)[lists])


class Labelled(NamedTuple):
    """The tokens whose candidates a context can change, and which of those are right."""

    describer: ContextDescriber
    right: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, word: NamedNetwork) -> "Labelled":
        tokens = Tokens.of(corpus.docs)
        entries, readings = TokenLookup(corpus.translator, word, DEPTH).read(tokens)
        describer = ContextDescriber(Passage(tokens, readings, corpus.translator))
        right = label(corpus, tokens, [words for _, words, _ in entries], readings["rows"])
        right &= readings["chances"][tokens.slots] > 0
        return cls(describer, np.column_stack([right, ~right.any(axis=1)])[describer.undecided])

    def described(self, name: str) -> tuple[InContext, np.ndarray]:
        return self.describer.describe(self.describer.undecided, name), self.right


def context_examples(
    described: InContext, right: np.ndarray, start: NamedNetwork | None
) -> tuple[list[str], Examples]:
    features, x = _joined(described.candidates, described.tokens, described.owners, start)
    places = np.arange(len(x), dtype=np.int32).reshape(right.shape)
    offsets = described.logits(start).astype(np.float32) if start else described.before
    return features, Examples(x, np.where(described.before > EXCLUDED, places, -1), right, offsets)


def _joined(
    candidates: Columns, lists: Columns, owners: np.ndarray, start: NamedNetwork | None
) -> tuple[list[str], np.ndarray]:
    """Training from nothing takes so many examples that they are kept in half precision."""
    columns = [*candidates.values(), *(column[owners] for column in lists.values())]
    x = stack(columns, owners.shape)
    return [*candidates, *lists], x if start else x.astype(np.float16)


def _is_reworded(corpus: Corpus, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
    """(types, places): a noun for a verb, or the reverse. A gloss must not reword like that."""
    morphology = corpus.translator.morphology or NO_MORPHOLOGY
    pos = np.array([token.pos for token in tokens.types(range(len(rows)))])[:, None]
    is_noun, is_verb = (
        morphology.tags_of(rows, TAGS.index(f"POS={tag}")) > 0.7 for tag in ("NOUN", "VERB")
    )
    return (is_noun & (pos == "VERB")) | (is_verb & (pos == "NOUN"))


def label(
    corpus: Corpus, tokens: Tokens, words: Sequence[Sequence[object]], rows: np.ndarray
) -> np.ndarray:
    """(tokens, places): which of its type's words, at these rows, each token's translation has."""
    right = np.zeros((len(tokens.slots), rows.shape[1]), bool)
    reach = np.where((rows >= 0) & (rows < 100), COMMON_REACH, REACH if corpus.same_order else 99)
    reach = np.where(_is_reworded(corpus, tokens, rows), -1, reach)
    lowered = [[str(word).lower() for word in line] for line in words]
    for n, (doc, translation) in enumerate(zip(corpus.docs, corpus.translations, strict=True)):
        start, partners = tokens.doc_starts[n], corpus.partners[n] if corpus.partners else ()
        is_linked = len(partners) == len(doc)  # unless a component has merged tokens
        places: dict[str, list[int]] = {}
        for j, word in enumerate(translation):
            places.setdefault(word.lower(), []).append(j)
        for i, slot in enumerate(tokens.slots[start : start + len(doc)].tolist()):
            centre = (i + 0.5) / len(doc) * len(translation) - 0.5
            hits = [
                (k, j, words[slot][k] == translation[j])
                for k, word in enumerate(lowered[slot])
                for j in places.get(word, ())
                if (j == partners[i] if is_linked else abs(j - centre) <= reach[slot, k])
            ]
            # Essen is not essen, unless it opens the sentence or the pool has only one of them.
            exact = {j for _, j, is_exact in hits if is_exact and j}
            right[start + i, [k for k, j, is_exact in hits if is_exact or j not in exact]] = True
    return right
