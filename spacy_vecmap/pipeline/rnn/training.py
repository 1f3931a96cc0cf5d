"""Training the `rnn` context on sentences of the target language."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from thinc.api import Adam, use_ops

from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.space import token_forms
from spacy_vecmap.inputs.text_files import read_texts
from spacy_vecmap.inputs.tokenizing import tokenize, tokenizing_pipeline
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW, TargetVocab
from spacy_vecmap.numerics.linear import whitening
from spacy_vecmap.numerics.network import EXCLUDED, softmax
from spacy_vecmap.pipeline.rnn import gru
from spacy_vecmap.pipeline.rnn.search import Rnn

# Tuned on held-out captions. The bounds on updates keep small and huge corpora in proportion.
HIDDEN, BATCH, RATE, DROPOUT = 256, 64, 0.004, 0.15
EPOCHS, MIN_UPDATES, MAX_UPDATES = 6, 200, 8000
MAX_SENTENCE, NEGATIVES = 64, 512
UNSEEN_COUNT = 0.1  # so that a word that the text lacks is unlikely, not impossible


def as_rows(
    texts: Iterable[Any] | str | PathLike[str], vocab: TargetVocab, encoding: str | None = None
) -> list[list[int]]:
    """Each sentence's words as the rows that stand for them among candidates, or NO_ROW."""
    if isinstance(texts, str | PathLike):
        texts = (text for text, _ in read_texts(Path(texts), encoding))
    nlp, sentences, rows = None, [], {}
    for text in texts:
        if isinstance(text, str):
            nlp = nlp or tokenizing_pipeline(vocab.language or "xx")
            text = tokenize(nlp, text)
        tokens = [token for token in text if not str(token).isspace()]
        for token in tokens:
            if str(token) not in rows:
                row = vocab.row_of(token_forms(token))
                rows[str(token)] = row if row == NO_ROW else vocab.canonical.item(row)
        sentences.append([rows[str(token)] for token in tokens])
    if set(rows.values()) <= {NO_ROW}:
        raise ValueError(
            "No word of these texts is among the candidates: give target-language text."
        )
    return sentences


def train_rnn(sentences: Sequence[Sequence[int]], translator: Translator) -> Rnn:
    """Softmax cross-entropy of each next word. A sentence is rows of the vocab, or NO_ROW."""
    rng = np.random.default_rng(0)
    pieces = [s[i : i + MAX_SENTENCE] for s in sentences for i in range(0, len(s), MAX_SENTENCE)]
    words = np.concatenate(pieces)
    counts = (
        np.bincount(words[words != NO_ROW], minlength=len(translator.vocab.keys)) + UNSEEN_COUNT
    )
    frequency = counts / counts.sum()
    sample = translator.vectors(np.argsort(-counts, kind="stable")[:20_000])
    model = gru.make_gru(sample.shape[1], HIDDEN, rng)
    frozen = {
        "mean": sample.mean(axis=0),
        "whitening": whitening(sample, power=0.5, ridge=0.01),
        "log_frequency": np.log(frequency).astype(np.float32),
    }
    rnn, cumulative = Rnn(frozen, translator), np.cumsum(frequency)

    pieces.sort(key=len)
    batches = [pieces[i : i + BATCH] for i in range(0, len(pieces), BATCH)]
    updates = int(np.clip(EPOCHS * len(batches), MIN_UPDATES, MAX_UPDATES))
    schedule = np.concatenate(
        [rng.permutation(len(batches)) for _ in range(updates // len(batches) + 1)]
    )
    with use_ops("numpy"):
        optimiser = Adam(RATE, use_averages=False)
        for update in progress(range(updates), "Training the context"):
            batch = batches[schedule[update]]
            rows = np.full((len(batch[-1]), len(batch)), NO_ROW)
            for column, sentence in enumerate(batch):
                rows[: len(sentence), column] = sentence
            # Sampled softmax: the batch's own words and a few more, corrected for being drawn.
            drawn = np.searchsorted(cumulative, rng.random(NEGATIVES) * cumulative[-1])
            shown, places = np.unique(np.r_[rows.ravel(), drawn], return_inverse=True)
            vectors, places = rnn.embed(shown), places[: rows.size].reshape(rows.shape)
            inclusion = -np.expm1(-frequency[shown] * (rows.size + NEGATIVES))
            bias = np.where(shown == NO_ROW, EXCLUDED, np.log(frequency[shown] / inclusion)).astype(
                "f"
            )

            inputs = np.pad(vectors[places[:-1]], ((1, 0), (0, 0), (0, 0)))
            inputs *= (rng.random(inputs.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
            outputs, backward = model.begin_update(inputs)
            d_logits = softmax(outputs.reshape(rows.size, -1) @ vectors.T + bias)
            d_logits[np.arange(rows.size), places.ravel()] -= 1
            backward((d_logits @ vectors) * (rows.reshape(-1, 1) != NO_ROW) / rows.size)
            optimiser.learn_rate = RATE * (1 - update / updates)
            model.finish_update(optimiser)
    return Rnn(frozen | gru.weights_of(model), translator)
