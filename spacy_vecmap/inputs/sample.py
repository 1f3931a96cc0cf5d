"""The sample that ships in the package: real English and German vectors, and a word list."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spacy_vecmap.inputs.dictionary import Pair, read_pairs

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from spacy.language import Language

FOLDER = Path(__file__).parents[1] / "sample"


@dataclass(frozen=True, repr=False)
class Sample:
    nlp: "Language"
    """A blank English pipeline with the English vectors."""
    english: "KeyedVectors"
    german: "KeyedVectors"
    pairs: list[Pair]
    """Model-labelled pairs of common words."""


def load_sample() -> Sample:
    """A few thousand words a side, cut from en_core_web_lg and de_core_news_lg.

    Returns
    -------
    Sample
        `english` and `german` are KeyedVectors, `pairs` is a model-labelled word list, and `nlp`
        is a blank English pipeline with the English vectors.

    Examples
    --------
    >>> len(load_sample().pairs)
    533
    """
    import spacy
    from spacy.vectors import Vectors

    english, german = _vectors("en"), _vectors("de")
    nlp = spacy.blank("en", meta={"name": "sample"})
    keys = [nlp.vocab.strings.add(key) for key in english.index_to_key]
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=english.vectors.copy(), keys=keys)
    return Sample(nlp, english, german, read_pairs(FOLDER / "en-de.tsv")[0])


def _vectors(language: str) -> "KeyedVectors":
    from gensim.models import KeyedVectors

    with np.load(FOLDER / f"{language}.npz") as packed:
        table = packed["levels"] * packed["steps"][:, None]
    vectors = KeyedVectors(table.shape[1])
    vectors.add_vectors(json.loads((FOLDER / f"{language}.json").read_bytes()), table)
    return vectors
