"""Fit, annotate, save and reload, on the sample in the package."""

import tempfile
from collections.abc import Iterator
from typing import Any

import spacy

from spacy_vecmap.display.tables import candidate_table
from spacy_vecmap.inputs.sample import load_sample, read_table

TEXT = "The political party lost the election. Her birthday party in Sweden was fun."


def demo() -> Iterator[str]:
    sample = load_sample()
    pipe: Any = sample.nlp.add_pipe("vecmap", config={"topn": 3})
    yield "1. Fit English to German, on real vectors and a model-labelled word list.\n"
    yield f"{pipe.fit(read_table('de'), sample.pairs)}\n"

    doc = sample.nlp(TEXT)
    yield f"2. Annotate: {TEXT}\n"
    yield candidate_table((token.text, token._.translations) for token in doc)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sample.nlp.to_disk(folder)
        if spacy.load(folder)(TEXT)._.translations != doc._.translations:
            raise RuntimeError("The reloaded pipeline gave other candidates.")
    yield "3. Save, and reload with spacy.load: the candidates are the same.\n"
    yield "Next: spacy-vecmap fit en_core_web_lg de_core_news_lg --output en_de"
