"""The benchmark's data, and gensim set up on it as well as it can be."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import spacy
from gensim import models
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_vecmap.inputs.dictionary import Pair, read_pairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.space import Space

CANDIDATES = 200_000
PIPELINES = {
    "en": "en_core_web_lg",
    "de": "de_core_news_lg",
    "ru": "ru_core_news_lg",
    "fi": "fi_core_news_lg",
    "ja": "ja_core_news_md",
    "fr": "fr_core_news_md",
    "es": "es_core_news_md",
    "sl": "sl_core_news_lg",
    "sv": "sv_core_news_lg",
    "zh": "zh_core_web_md",
}


@cache
def pipeline(language: str) -> Language:
    """The Russian lemmatizer needs a further package, and is left out."""
    return spacy.load(PIPELINES[language], exclude=["lemmatizer"] * (language == "ru"))


@cache
def space(language: str) -> Space:
    return as_space(PIPELINES[language])


def pairs(path: Path) -> list[Pair]:
    return read_pairs(path)[0]


def answers_of(test: list[Pair]) -> dict[Key, set[str]]:
    answers: dict[Key, set[str]] = {}
    for word, answer in test:
        answers.setdefault(word, set()).add(str(answer).lower())
    return answers


def keyed_vectors(side: Space, count: int = CANDIDATES) -> models.KeyedVectors:
    vectors = models.KeyedVectors(side.width)
    vectors.add_vectors(side.words(count), side.vectors(slice(count)))
    return vectors


class Gensim:
    """gensim's class, given frequency-ordered tables and pairs already matched to them."""

    def __init__(self, source: Space, target: Space, train: list[Pair]) -> None:
        self.source = source
        self.x, self.z = keyed_vectors(source), keyed_vectors(target)
        found = ((source.find(a), target.find(b)) for a, b in train)
        self.pairs = [
            (a.key, b.key) for a, b in found if a and b and a.key in self.x and b.key in self.z
        ]
        self.matrix = models.TranslationMatrix(self.x, self.z, self.pairs)

    def known(self, words: list[Key]) -> dict[Key, Key]:
        return {
            w: found.key for w in words if (found := self.source.find(w)) and found.key in self.x
        }

    def translate(self, words: list[Key], topn: int = 10) -> dict[Key, list[Key]]:
        known = self.known(words)
        found = self.matrix.translate(list(dict.fromkeys(known.values())), topn)
        return {word: found[key] for word, key in known.items()}


def precision(found: dict[Key, list[Key]], test: list[Pair], k: int = 1) -> float:
    answers = answers_of(test)
    hits = [
        any(str(w).lower() in right for w in found.get(word, [])[:k])
        for word, right in answers.items()
    ]
    return float(np.mean(hits))


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def treebank(path: Path) -> list[list[tuple[str, str]]]:
    """Sentences of (word, tag). A contraction such as `im` is given as well as its parts."""
    blocks = path.read_text("utf-8").strip().split("\n\n")
    rows = ([line.split("\t") for line in block.split("\n") if line[0] != "#"] for block in blocks)
    return [[(row[1], row[3]) for row in sentence if "." not in row[0]] for sentence in rows]


def gold_docs(vocab: Vocab, sentences: list[list[tuple[str, str]]]) -> list[Doc]:
    """The treebank's tokens, without its tags."""
    return [Doc(vocab, [word for word, tag in sentence if tag != "_"]) for sentence in sentences]
