"""Train the token ranker's default weights on the Parallel Universal Dependencies treebanks.

    python -m scripts.make_weights DATA MAPS

DATA is the benchmark's folder, and the pipelines named below must be installed. MAPS is a folder
that keeps the fitted maps between runs. The first run takes about twenty minutes.

The sentences have no word links. A candidate counts as right if the translation has it near the
token's own relative place.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.tasks import pairs, pipeline
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.ranker import save_networks
from spacy_vecmap.pipeline.training import Corpus, train_networks
from spacy_vecmap.saving import container, schema
from spacy_vecmap.training.morphology import fit_morphology

MAPS = """
    en-de-muse en-es-muse en-fr-muse en-ru-muse en-sv-muse en-ja-muse
    de-en-muse es-en-muse fr-en-muse ru-en-muse sv-en-muse ja-en-muse zh-en-muse
    en-de-5k de-en-5k en-ru-1k en-de-none de-fr-none es-de-none
"""
DICTIONARIES = {
    "muse": "muse/{}-{}.train.txt",
    "5k": "xling/{}-{}.train-5k.tsv",
    "1k": "xling/{}-{}.train-1k.tsv",
}


@cache
def space(language: str) -> Space:
    return as_space(pipeline(language))


def fitted(data: Path, folder: Path) -> Translator:
    source, target, dictionary = folder.name.split("-")
    if not container.is_saved_map(folder):
        given, name = None, DICTIONARIES.get(dictionary)
        if name and (data / name.format(source, target)).exists():
            given = pairs(data / name.format(source, target))
        elif name:
            given = [(b, a) for a, b in pairs(data / name.format(target, source))]
        (matrix := TranslationMatrix(space(source), space(target))).train(given)
        morphology = fit_morphology(matrix.translator, pipeline(target))
        state = schema.dump(replace(matrix.translator, morphology=morphology), with_source=False)
        container.write_folder(folder, state)
    return schema.load(container.read_folder(folder), lambda _: space(source))


@cache
def treebank(data: Path, language: str) -> dict[str, tuple[str, list[str]]]:
    """Each sentence's text and words by its id. A contraction such as `im` stays one word."""
    sentences = {}
    for block in (data / f"pud/{language}.conllu").read_text("utf-8").strip().split("\n\n"):
        lines, words, covered = block.split("\n"), [], 0
        comments = dict(line[2:].partition(" = ")[::2] for line in lines if line[0] == "#")
        for number, form, lemma, *_ in (line.split("\t") for line in lines if line[0] != "#"):
            if "." not in number and int(number.split("-")[0]) > covered:
                words.append(lemma if language == "ja" else form)  # as its table is keyed
                covered = int(number.split("-")[-1])
        sentences[comments["sent_id"]] = comments["text"], words
    return sentences


@cache
def tagged(data: Path, language: str) -> list[Doc]:
    nlp: Language = pipeline(language)
    return list(nlp.pipe(text for text, _ in treebank(data, language).values()))


def corpora(data: Path, maps: Path) -> Iterator[Corpus]:
    """Each map reads all the sentences, and then a few with each part that users may lack."""
    for name in MAPS.split():
        source, target, _ = name.split("-")
        translator, docs = fitted(data, maps / name), tagged(data, source)
        words = [treebank(data, target)[sentence][1] for sentence in treebank(data, source)]
        same_order = not {source, target} & {"ja", "zh"}
        yield Corpus(translator, docs, words, same_order)
        untagged = replace(translator, morphology=None)
        for i, lesser in enumerate((translator, untagged, untagged)):
            some = np.random.default_rng([i, *name.encode()]).permutation(len(docs))[:150].tolist()
            given = [
                docs[j] if i == 1 else Doc(docs[j].vocab, [t.text for t in docs[j]]) for j in some
            ]
            yield Corpus(lesser, given, [words[j] for j in some], same_order)


if __name__ == "__main__":
    save_networks(train_networks(list(corpora(*map(Path, sys.argv[1:])))))
