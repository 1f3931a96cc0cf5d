"""The sample that ships in the package: real English and German vectors, and a word list."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spacy_vecmap.inputs.dictionary import Pair, read_pairs

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

FOLDER = Path(__file__).parents[1] / "sample"


class Sample:
    """Real vectors and a word list. gensim is imported only when one of its tables is asked for."""

    def __init__(self) -> None:
        import spacy
        from spacy.vectors import Vectors

        self.pairs: list[Pair] = read_pairs(FOLDER / "en-de.tsv")[0]
        self.nlp = spacy.blank("en", meta={"name": "sample"})
        (words, table), strings = read_table("en"), self.nlp.vocab.strings
        keys = list(map(strings.add, words))
        self.nlp.vocab.vectors = Vectors(strings=strings, data=table, keys=keys)

    @cached_property
    def english(self) -> "KeyedVectors":
        return _keyed_vectors(*read_table("en"))

    @cached_property
    def german(self) -> "KeyedVectors":
        return _keyed_vectors(*read_table("de"))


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
    return Sample()


def read_table(language: str) -> tuple[list[str], np.ndarray]:
    with np.load(FOLDER / f"{language}.npz") as packed:
        table = (packed["levels"] * packed["steps"][:, None]).astype(np.float32)
    return json.loads((FOLDER / f"{language}.json").read_bytes()), table


def _keyed_vectors(words: list[str], table: np.ndarray) -> "KeyedVectors":
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(table.shape[1])
    vectors.add_vectors(words, table)
    return vectors
