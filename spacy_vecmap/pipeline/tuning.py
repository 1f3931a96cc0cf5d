"""Training the token ranker further, on the parallel text that its map was fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from spacy.tokens import Doc

from spacy_vecmap.inputs.parallel import Sentence
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.numerics.threads import thread_map
from spacy_vecmap.pipeline.annotator import Annotator
from spacy_vecmap.pipeline.ranker import default_networks, with_networks
from spacy_vecmap.pipeline.training import Corpus, train_networks
from spacy_vecmap.training.alignment import Alignment

TOKENS = 36_000  # that the ranker learns from; more gain little, and all go through the pipeline
FOLDS = 5  # so that a fold's counts lack at most a fifth of the text


def tune(
    translator: Translator,
    alignment: Alignment,
    tagged: Callable[[Sequence[Sentence]], list[Doc]],
    annotator: Callable[[Translator], Annotator],
) -> Translator:
    """With trained networks, and a report of how the annotator does on held-out sentences.

    A sentence's own links would give its answers away, so each fold has only the others' counts.
    """
    starts, first, total = alignment.source.starts, alignment.held_out, len(alignment.originals)
    end = min(int(np.searchsorted(starts, starts[first] + TOKENS)), total)
    docs = tagged(alignment.originals[:end])

    def corpus(own: range) -> Corpus:
        out_of_fold = replace(translator, links=alignment.counted(translator.vocab, own))
        translations, partners = list(map(alignment.translation, own)), map(alignment.partners, own)
        return Corpus(
            out_of_fold, docs[own.start : own.stop], translations, partners=list(partners)
        )

    bounds = np.unique(np.linspace(first, end, -(-FOLDS * (end - first) // total) + 1).astype(int))
    test, *folds = thread_map(corpus, [range(*ends) for ends in pairwise([0, *bounds])])
    networks, tested = train_networks(folds, default_networks()), None
    if first:
        tested = annotator(with_networks(test.translator, networks)).evaluate(
            test.docs, test.translations
        )
    report = replace(translator.report, held_out_tokens=tested)
    return with_networks(replace(translator, report=report), networks)
