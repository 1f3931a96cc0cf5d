"""Train the token ranker's default weights on the Parallel Universal Dependencies treebanks.

    python -m scripts.make_weights DATA MAPS

DATA is the benchmark's folder, and the pipelines must be installed, with pymorphy3. MAPS is a
folder that keeps the fitted maps between runs. The first run takes about fifteen minutes,
and 13 GB of memory.

The sentences have no word links. A candidate counts as right if the translation has it near the
token's own relative place.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.tasks import PIPELINES, pairs
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.ranker import WEIGHTS, Networks
from spacy_vecmap.pipeline.tokens import KINDS
from spacy_vecmap.pipeline.training import Corpus, label, pooled, train_networks
from spacy_vecmap.saving import container, schema
from spacy_vecmap.training.morphology import fit_morphology

MAPS = """
    en-de-muse en-es-muse en-fr-muse en-ru-muse en-sv-muse en-ja-muse
    de-en-muse es-en-muse fr-en-muse ru-en-muse sv-en-muse ja-en-muse zh-en-muse
    en-de-5k de-en-5k en-ru-5k ru-en-5k en-ru-1k en-de-none de-fr-none es-de-none de-ru-none
"""
LITERAL_SHARE = 0.7  # of the sentences are kept
Change = Callable[[Doc, list[str]], tuple[Doc, list[str]]]
DICTIONARIES = {
    "muse": "muse/{}-{}.train.txt",
    "5k": "xling/{}-{}.train-5k.tsv",
    "1k": "xling/{}-{}.train-1k.tsv",
}


@cache
def pipeline(language: str) -> Language:
    config = {"components.lemmatizer.mode": "pymorphy3"} if language == "ru" else {}
    return spacy.load(PIPELINES[language], config=config)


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


def without(doc: Doc, *attributes: str) -> Doc:
    kept = [
        a
        for a in ("POS", "MORPH", "LEMMA", "HEAD", "DEP", "ENT_IOB", "ENT_TYPE")
        if a not in attributes
    ]
    bare = Doc(doc.vocab, [token.text for token in doc])
    return bare.from_array(kept, doc.to_array(kept)) if attributes else bare


def respelt(
    nlp: Language, doc: Doc, words: list[str], rng: np.random.Generator
) -> tuple[Doc, list[str]]:
    """Add what news seldom has.

    That is acronyms and surnames that spell a word, capitalised nouns, and new compounds.
    """
    common = [w for w in map(str, space(nlp.lang).words(3000)) if w.isalpha() and len(w) > 1]
    copied = [t for t in doc if t.pos_ == "PROPN" and t.text in words]
    alone = [t for t in copied if "I" not in (t.ent_iob_, doc[min(t.i + 1, len(doc) - 1)].ent_iob_)]
    new = {t.text: rng.choice([w for w in common[:500] if len(w) < 5]).upper() for t in alone[:1]}
    for t in copied:
        if t.ent_iob_ == "I" and KINDS.get(t.ent_type_) == "person":
            new[t.text] = common[rng.integers(300, len(common))].title()
    texts: list[str] = []
    for t in doc:
        if t.i and t.pos_ == t.nbor(-1).pos_ == "NOUN" and t.is_lower:
            texts[-1] += t.text
        else:
            is_raised = t.pos_ == "NOUN" and rng.random() < 0.25
            texts.append(t.text.title() if is_raised else new.get(t.text, t.text))
    return nlp(Doc(nlp.vocab, texts)), [new.get(word, word) for word in words]


def bare(change: Change, doc: Doc, words: list[str]) -> tuple[Doc, list[str]]:
    doc, words = change(doc, words)
    return without(doc), words


def most_literal(corpus: Corpus) -> Corpus:
    """A free translation drops words that do have a counterpart, and would teach too much doubt."""
    tokens, pool, words = pooled(corpus)
    is_found = label(corpus, tokens, words, pool.rows[pool.lists()]).any(axis=1)
    shares = np.add.reduceat(1.0 * is_found, tokens.doc_starts[:-1]) / np.diff(tokens.doc_starts)
    kept = np.flatnonzero(shares >= np.quantile(shares, 1 - LITERAL_SHARE)).tolist()
    return corpus._replace(
        docs=[corpus.docs[i] for i in kept], translations=[corpus.translations[i] for i in kept]
    )


def corpora(data: Path, maps: Path) -> Iterator[Corpus]:
    """Each map reads all the sentences, and then some with each part that users may lack."""
    for name in MAPS.split():
        source, target, _ = name.split("-")
        full, docs = fitted(data, maps / name), tagged(data, source)
        words = [treebank(data, target)[sentence][1] for sentence in treebank(data, source)]
        same_order, rng = (
            not {source, target} & {"ja", "zh"},
            np.random.default_rng(list(name.encode())),
        )
        yield Corpus(full, docs, words, same_order)

        untagged = replace(full, morphology=None)
        no_lemmas = replace(
            full, morphology=full.morphology and replace(full.morphology, lemmas=None)
        )
        varied = partial(respelt, pipeline(source), rng=rng)
        for translator, change in (
            (full, lambda doc, own: (without(doc), own)),
            (full, lambda doc, own: (without(doc, "LEMMA"), own)),
            (no_lemmas, lambda doc, own: (doc, own)),
            (untagged, varied),
            (untagged, partial(bare, varied)),
            (full, varied),
        ):
            some = (change(docs[i], words[i]) for i in rng.permutation(len(docs))[:150])
            yield Corpus(translator, *zip(*some, strict=True), same_order)


def save_networks(networks: Networks) -> None:
    arrays = {}
    for name, named in networks.items():
        arrays[f"{name}.names"] = np.array(" ".join(named.names).encode())
        arrays |= {f"{name}.{k}": a.astype(np.float16) for k, a in named.network._asdict().items()}
    np.savez_compressed(WEIGHTS, **arrays)


if __name__ == "__main__":
    save_networks(train_networks(list(map(most_literal, corpora(*map(Path, sys.argv[1:]))))))
