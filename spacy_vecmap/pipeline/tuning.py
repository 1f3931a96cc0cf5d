"""Training the token ranker further, on the parallel text that its map was fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from spacy.tokens import Doc

from spacy_vecmap.inputs.parallel import ParallelText, Sentence
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.annotator import Annotator, Options
from spacy_vecmap.pipeline.ranker import Networks, default_networks
from spacy_vecmap.pipeline.terms import Terms
from spacy_vecmap.pipeline.training import Corpus, train_networks
from spacy_vecmap.training.alignment import Alignment

TOKENS = 36_000  # that the ranker learns from; they must go through the whole pipeline
FOLDS = 5  # so that a fold's counts lack at most a fifth of the text


def tune(
    translator: Translator,
    alignment: Alignment,
    text: ParallelText,
    tagged: Callable[[Sequence[Sentence]], list[Doc]],
) -> tuple[Translator, Networks]:
    """The networks, and the translator with a report of how they do on held-out sentences.

    A sentence's own links would give its answers away, so each fold has only the others' counts.
    """
    starts, first = alignment.source.starts, alignment.held_out
    end = min(int(np.searchsorted(starts, starts[first] + TOKENS)), len(text))
    docs, keeps_order = tagged(text.originals[:end]), alignment.keeps_order

    def without(start: int, stop: int) -> Translator:
        return replace(translator, links=alignment.counted(translator.vocab, range(start, stop)))

    count = -(-FOLDS * (end - first) // len(text))
    bounds = np.unique(np.linspace(first, end, count + 1).astype(int)).tolist()
    corpora = [
        Corpus(without(a, b), docs[a:b], text.targets[a:b], keeps_order)
        for a, b in pairwise(bounds)
    ]
    networks = train_networks(corpora, default_networks())
    if first:
        options, no_terms = Options(1, 0.0, "cbow", False), Terms(lambda _: docs[0])
        annotator = Annotator(without(0, first), networks, options, None, no_terms)
        tested = annotator.evaluate(docs[:first], text.targets[:first])
        translator = replace(translator, report=replace(translator.report, held_out_tokens=tested))
    return translator, networks
