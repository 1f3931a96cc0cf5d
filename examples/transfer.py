"""Train a tagger and a text classifier on German with `spacy train`, and run them on English."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train as spacy_train
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_vecmap import load_sample

NO_SPELLINGS = {
    "components.tok2vec.model.embed.attrs": ["IS_PUNCT", "IS_DIGIT"],
    "components.tok2vec.model.embed.rows": [8, 8],
}
"""The model then knows a word only by its vector, and so has nothing to learn that is German."""


def train(
    component: str, docs: Sequence[Doc], vectors: str | Path, steps: int, settings: dict
) -> Language:
    """What `spacy init config --optimize accuracy` and `spacy train` do, with a smaller network."""
    config = init_config(lang="de", pipeline=[component], optimize="accuracy", silent=True)
    if component == "textcat":  # the default one also has a bag of words
        listener = config["components"]["textcat"]["model"]["tok2vec"]
        config["components"]["textcat"]["model"] = {
            "@architectures": "spacy.TextCatCNN.v2",
            "exclusive_classes": True,
            "tok2vec": listener,
        }
    with tempfile.TemporaryDirectory() as scratch:
        config.to_disk(file := Path(scratch, "config.cfg"))
        DocBin(docs=docs).to_disk(corpus := Path(scratch, "train.spacy"))
        overrides = {
            "paths.train": str(corpus),
            "paths.dev": str(corpus),
            "paths.vectors": str(vectors),
            "components.tok2vec.model.encode.width": 96,
            "components.tok2vec.model.encode.depth": 1,
            "training.max_steps": steps + 1,
            "training.eval_frequency": steps,
        }
        spacy_train(file, scratch, overrides=overrides | settings)
        return spacy.load(Path(scratch, "model-last"))


def through_candidates(model: Language, doc: Doc) -> Doc:
    """The model's analysis of the first candidates, token for token."""
    return model(Doc(model.vocab, [token._.translation or token.text for token in doc]))


# Model-labelled.
GERMAN = {
    "food": """
        Wir/PRON essen/VERB das/DET frische/ADJ Brot/NOUN ./PUNCT
        Die/DET Frau/NOUN kocht/VERB eine/DET heiße/ADJ Suppe/NOUN ./PUNCT
        Er/PRON trinkt/VERB Kaffee/NOUN mit/ADP Milch/NOUN ./PUNCT
        Das/DET Kind/NOUN liebt/VERB Kuchen/NOUN mit/ADP Schokolade/NOUN ./PUNCT
    """,
    "politics": """
        Die/DET Regierung/NOUN plant/VERB ein/DET neues/ADJ Gesetz/NOUN ./PUNCT
        Sie/PRON gewinnt/VERB die/DET wichtige/ADJ Wahl/NOUN ./PUNCT
        Der/DET Minister/NOUN spricht/VERB mit/ADP der/DET Partei/NOUN ./PUNCT
        Wir/PRON wählen/VERB das/DET Parlament/NOUN in/ADP Europa/NOUN ./PUNCT
    """,
}


def main() -> None:
    sample, german, docs = load_sample(), spacy.blank("de"), []
    for word in sample.german.index_to_key:
        german.vocab.set_vector(word, sample.german[word])
    for subject, text in GERMAN.items():
        for line in text.strip().splitlines():
            words, tags = zip(*(token.split("/") for token in line.split()), strict=True)
            docs.append(Doc(german.vocab, list(words), tags=list(tags)))
            docs[-1].cats = {other: other == subject for other in GERMAN}
    with tempfile.TemporaryDirectory() as vectors:
        german.to_disk(vectors)
        tagger, classifier = (
            train(c, docs, vectors, 60, NO_SPELLINGS) for c in ("tagger", "textcat")
        )

    sample.nlp.add_pipe("vecmap").fit(sample.german, sample.pairs)
    for doc in sample.nlp.pipe(["The president wins a new election.", "We eat the hot chicken."]):
        tags, cats = (
            [t.tag_ for t in through_candidates(tagger, doc)],
            through_candidates(classifier, doc).cats,
        )
        print(max(cats, key=cats.get), *(f"{t}/{tag}" for t, tag in zip(doc, tags, strict=True)))


if __name__ == "__main__":
    main()
