"""Tagging the frequent candidates with the target's pipeline, and guessing the rest by analogy."""

from collections import Counter, defaultdict
from os.path import commonprefix

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.spacy_tables import TAGGING
from spacy_vecmap.model.morphology import NO_MORPHOLOGY, Morphology, columns_of, tag_array
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import CAPITAL, ENDING, TargetVocab
from spacy_vecmap.numerics.solvers import ridge_regression

TAGGED = 30_000  # candidates, at about five seconds; they answer nearly all of a text
GUESSED = 100_000  # rarer ones seldom compete, and their tags would swell a saved pipeline


def fit_morphology(translator: Translator, nlp: Language) -> Morphology:
    words, analyses, lemmas = list(map(str, translator.vocab.keys[:TAGGED])), [], []
    docs = (Doc(nlp.vocab, [word or " "]) for word in progress(words, "Tagging the candidates"))
    unused = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory not in TAGGING]
    if unused == nlp.pipe_names:
        return NO_MORPHOLOGY
    for (token,) in nlp.pipe(docs, disable=unused, batch_size=1000):
        analyses.append((token.pos_, str(token.morph)))
        lemmas.append(token.lemma_)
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
    x = translator.vectors(rows)
    x = np.column_stack([x / (x[:n].std(axis=0) + 1e-6), vocab.spellings[rows].has(CAPITAL)])
    x = (x - x[:n].mean(axis=0)).astype(np.float32)
    guess = known.mean(axis=0) + x @ ridge_regression(x[:n], known, 0.1)
    for length in range(ENDING):  # each ending corrects what the shorter ones left
        endings = vocab.spellings.endings[rows, length]
        errors = np.zeros((1 << 16, known.shape[1]), np.float32)
        np.add.at(errors, endings[:n], known - guess[:n])
        guess += errors[endings] / (np.bincount(endings[:n], minlength=1 << 16)[endings, None] + 5)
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
