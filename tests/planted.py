"""Two spaces with a known map between them."""

from dataclasses import dataclass

import numpy as np
import spacy
from gensim.models import KeyedVectors
from spacy.vectors import Vectors


def keyed(keys, vectors):
    table = KeyedVectors(vectors.shape[1])
    table.add_vectors(list(keys), np.asarray(vectors, np.float32))
    return table


def made_up_words(count, rng):
    words = {}
    while len(words) < count:
        words["".join(rng.choice(list("bcdfghklmnprstvzaeiou"), 7))] = None
    return list(words)


def pipeline(keys, vectors, rows=None, language="en", name="planted"):
    nlp = spacy.blank(language, meta={"name": name})
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=np.array(vectors, np.float32))
    for key, row in zip(keys, range(len(keys)) if rows is None else rows, strict=True):
        nlp.vocab.vectors.add(nlp.vocab.strings.add(key), row=row)
    return nlp


@dataclass
class Planted:
    words: list
    partners: list
    x: np.ndarray
    z: np.ndarray

    @property
    def source(self):
        return keyed(self.words, self.x)

    @property
    def target(self):
        return keyed(self.partners, self.z)

    @property
    def pairs(self):
        return list(zip(self.words, self.partners, strict=True))

    @property
    def train(self):
        return self.pairs[1::2]

    @property
    def test(self):
        return self.pairs[::2]

    def nlp(self, **config):
        nlp = pipeline(self.words, self.x)
        nlp.add_pipe("vecmap", config=config).fit(self.target, self.train)
        return nlp


def plant(count=400, width=16, target_width=None, noise=0.05, seed=0, named=()):
    """`named` pairs take the first rows."""
    rng, target_width = np.random.default_rng(seed), target_width or width
    keys, size = made_up_words(2 * count, rng), max(width, target_width)
    words, partners = keys[:count], keys[count:]
    for row, (word, partner) in enumerate(named):
        words[row], partners[row] = word, partner
    x = rng.normal(size=(count, width))
    z = x @ np.linalg.qr(rng.normal(size=(size, size)))[0][:width, :target_width]
    z += noise * rng.normal(size=z.shape)
    return Planted(words, partners, x.astype("f"), z.astype("f"))


def accuracy(matrix, pairs):
    found = matrix.translate([word for word, _ in pairs], topn=1)
    return np.mean([found[word] == [partner] for word, partner in pairs])


def firsts(doc, prefix=""):
    return [found[0].word if found else None for found in doc._.get(prefix + "translations")]
