"""A saved pipeline's map for a few common words, opened without spaCy or its vocab."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.saving import schema


def load_excerpt(state: schema.State, folder: Path, words: Sequence[str]) -> Translator | None:
    """A map whose source is these words, if their stored answers are all that they need."""
    vectors, words = folder.parent / "vocab" / "vectors", list(dict.fromkeys(words))
    if state.get("stored_rows") is None or not vectors.is_file():
        return None
    rows = dict(
        zip(state["translator"]["stored"]["keys"], state["stored_rows"].tolist(), strict=True)
    )
    try:
        source = Space(words, np.load(vectors, "r")[[rows[word] for word in words]])
    except (LookupError, ValueError, EOFError):  # a full load answers it, or says what is wrong
        return None
    translator: Translator = schema.TRANSLATOR.load(state["translator"], source=source)
    assert translator.stored
    if len(source) < len(words) or NO_ROW in translator.stored.find(list(map(source.own, words))):
        return None
    # Whether a word takes the entries of a case variant depends on the rest of the table.
    dictionary = translator.dictionary
    typed = ({dictionary.sources[pair] for pair in dictionary.of_any_case(word)} for word in words)
    return (
        translator
        if all(not own or w in own for w, own in zip(words, typed, strict=True))
        else None
    )
