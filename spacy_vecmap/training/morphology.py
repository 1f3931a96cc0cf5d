"""Tagging the frequent candidates with the target's pipeline, and guessing the rest by analogy."""

from collections import Counter, defaultdict
from itertools import chain
from os.path import commonprefix

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.spacy_tables import TAGGING
from spacy_vecmap.model.morphology import NO_MORPHOLOGY, Morphology, columns_of, tag_array
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import CAPITAL, ENDING, TargetVocab
from spacy_vecmap.numerics.index import BLOCK
from spacy_vecmap.numerics.solvers import ridge_regression
from spacy_vecmap.numerics.threads import thread_map

TAGGED = 30_000  # candidates; they answer nearly all of a text
BATCH = 500  # words, whose tensors stay in the processor's cache
GUESSED = 100_000  # rarer ones seldom compete, and their tags would swell a saved pipeline


def fit_morphology(translator: Translator, nlp: Language) -> Morphology:
    unused = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory not in TAGGING]
    if unused == nlp.pipe_names:
        return NO_MORPHOLOGY
    words = [str(key) or " " for key in translator.vocab.keys[:TAGGED]]
    with progress(None, "Tagging the candidates", len(words)) as bar, collector_paused():

        def tag(batch: list[str]) -> list[tuple[tuple[str, str], str]]:
            docs = nlp.pipe((Doc(nlp.vocab, [w]) for w in batch), disable=unused, batch_size=BATCH)
            bar.update(len(batch))
            return [((token.pos_, str(token.morph)), token.lemma_) for (token,) in docs]

        first, *others = minibatch(words, BATCH)  # a component may set itself up on first use
        tagged = [*tag(first), *chain.from_iterable(thread_map(tag, others))]
    analyses, lemmas = [analysis for analysis, _ in tagged], [lemma for _, lemma in tagged]
    known = tag_array(analyses)
    if not known.any() and not any(lemmas):
        return NO_MORPHOLOGY
    tags = _smoothed(known, translator)
    pos = np.pad(tags[:, columns_of("POS")].argmax(axis=1), (0, len(translator.vocab.keys)))
    rows = _lemma_rows(lemmas, pos.tolist(), translator.vocab) if any(lemmas) else None
    return Morphology(np.pad(np.rint(255 * tags), ((0, 1), (0, 0))).astype(np.uint8), rows)


def _smoothed(known: np.ndarray, translator: Translator) -> np.ndarray:
    """A word alone gets one reading, and often a wrong one. Its vector and ending tell more."""
    vocab, n = translator.vocab, len(known)
    rows = np.arange(min(GUESSED, len(vocab.keys)))

    def described(rows: np.ndarray) -> np.ndarray:
        x = translator.retriever.index[vocab.aliases.vector_rows(rows)]
        x[:, 0] = vocab.spellings[rows].has(CAPITAL)  # in the place of the search's bias
        return x

    x = described(rows[:n])
    mean, scale = x.mean(axis=0), np.r_[1, x[:, 1:].std(axis=0) + 1e-6].astype(np.float32)
    weights = ridge_regression((x - mean) / scale, known, 0.1) / scale[:, None]
    blocks = np.array_split(rows, len(rows) // BLOCK + 1)
    guess = np.vstack(thread_map(lambda block: (described(block) - mean) @ weights, blocks))
    guess += known.mean(axis=0)
    for length in range(ENDING):  # each ending corrects what the shorter ones left
        endings = vocab.spellings.endings[rows, length]
        errors = np.zeros((1 << 16, known.shape[1]), np.float32)
        np.add.at(errors, endings[:n], known - guess[:n])
        errors /= np.bincount(endings[:n], minlength=1 << 16)[:, None] + 5
        guess += errors[endings]
    guess = guess.clip(0, 1)
    guess[:n] = (guess[:n] + known) / 2
    return guess


def _lemma_rows(lemmas: list[str], pos: list[int], vocab: TargetVocab) -> np.ndarray:
    """An untagged word changes its ending as most tagged words like it do.

    A lemma counts only if it is a candidate itself, which leaves out the lemmatizer's inventions.
    """
    words = list(map(str, vocab.keys))
    changes: dict[tuple[int, str], Counter[tuple[int, str]]] = defaultdict(Counter)
    for word, lemma, tag in zip(words, lemmas, pos, strict=False):
        kept = len(commonprefix([word.lower(), lemma.lower()]))
        changes[tag, word[-4:]][len(word) - kept, lemma[kept:]] += 1
    usual = {kind: counts.most_common(1)[0][0] for kind, counts in changes.items()}
    for word, tag in zip(words[len(lemmas) :], pos[len(lemmas) :], strict=False):
        cut, ending = usual.get((tag, word[-4:]), (0, ""))
        lemmas.append(word[: len(word) - cut] + ending if 2 * cut < len(word) else word)
    # A lemma that differs only in case is the word itself: Essen is no form of essen.
    pairs = enumerate(zip(words, lemmas, strict=True))
    found = ((i, None if a.lower() == b.lower() else vocab.lexicon.find(b)) for i, (a, b) in pairs)
    return vocab.canonical[[row if lemma is None else lemma for row, lemma in found]]
