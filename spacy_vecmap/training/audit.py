"""Ranking a dictionary's own pairs by how unlikely a map finds them."""

from typing import NamedTuple

import numpy as np

from spacy_vecmap.inputs.dictionary import WordPairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.matching import match, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.sides import Side, as_space
from spacy_vecmap.inputs.width import check_width
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.numerics.search import top_k_by_csls
from spacy_vecmap.training.data import FOLDS, TrainingData
from spacy_vecmap.training.mapping import TRIAL_REFERENCE, best_closed_form


class Finding(NamedTuple):
    source: Key
    target: Key
    similarity: float
    """The pair's cosine under a map that was not fitted on its source word."""
    suggestions: list[Key]


def audit(
    source: Side, target: Side, word_pairs: WordPairs | None = None, *, encoding: str | None = None
) -> list[Finding]:
    """Find the mistakes in a dictionary, or the keys whose meaning differs between two spaces.

    Parameters
    ----------
    source, target : side
        The two sets of vectors, in any form that `TranslationMatrix` takes.
    word_pairs : pairs, mapping or path, optional
        The dictionary. By default, the frequent keys that both sides share.
    encoding : str, optional
        Of a dictionary file that is not UTF-8 or UTF-16.

    Returns
    -------
    list of Finding
        `(source, target, similarity, suggestions)` for each pair, the least likely first. The
        similarity is a cosine under a map that was not fitted on the source word, and the
        suggestions are up to three words that this map prefers.

    Examples
    --------
    >>> audit(sample.english, sample.german, [*sample.pairs, ("horse", "Steuern")])[0].source
    'horse'
    """
    source, target = as_space(source), as_space(target)
    for space in (source, target):
        check_width(space.width, space.origin.name)
    if word_pairs is None:
        matches = shared_keys(source, target)
    else:
        matches = match(word_pairs, source, target, encoding)
    if len({left.key for left, _ in matches.pairs}) < 2 * FOLDS:
        raise ValueError(
            f"An audit judges each pair by the others, and {len(matches.pairs)} are too few: give "
            f"pairs for at least {2 * FOLDS} words."
        )
    data, rng = TrainingData(source, Variants(target), matches.pairs), np.random.default_rng(0)
    config = best_closed_form(data, "auto", data.folds(data.all_pairs, rng))[0]
    sources, targets, findings = data.source_words.keys, data.target_words.keys, []
    for fold in progress(data.folds(data.all_pairs, rng, len(data.all_pairs)), "Auditing"):
        linear = config.solve(data, 0, fold)
        pairs = data.all_pairs[np.isin(data.all_pairs[:, 0], fold.rows)]
        x, z = linear.source(data.source.raw[pairs[:, 0]]), linear.target(data.target.raw)
        cosines = np.einsum("ij,ij->i", x, z[pairs[:, 1]]).tolist()
        nearest = top_k_by_csls(x, z, linear.source(data.source.raw[:TRIAL_REFERENCE])).tolist()
        for (left, right), cosine, rows in zip(pairs.tolist(), cosines, nearest, strict=True):
            better = rows[: rows.index(right)] if right in rows else rows
            suggestions = [targets[row] for row in better[:3]]
            findings.append(Finding(sources[left], targets[right], round(cosine, 4), suggestions))
    return sorted(findings, key=lambda finding: finding.similarity)
