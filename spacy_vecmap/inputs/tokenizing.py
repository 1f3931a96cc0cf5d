"""Cutting text into words, in the languages where `spacy.blank` alone would not."""

import re
from importlib.metadata import entry_points

import spacy
from spacy.language import Language
from spacy.tokens import Doc

NEED_A_PIPELINE = ("zh", "ko")  # blank Chinese gives characters, and blank Korean needs MeCab
SUDACHI_BYTES = 49_149  # the longest text that the Japanese tokenizer takes
PIECE = re.compile(r"(?s).{1,4000}(?:[。！？\n]|\Z)|.{1,4000}")
"""Whole sentences if there are any, and few enough that they still fit once normalised."""


def tokenizing_pipeline(language: str) -> Language:
    """A pipeline for a language's code, whose tokenizer finds words."""
    if language in NEED_A_PIPELINE:
        for name in sorted(entry_points(group="spacy_models").names):
            if name.startswith(f"{language}_core_"):
                return spacy.load(name)
    nlp = spacy.blank(language)
    if nlp.lang == "zh":
        raise ValueError(
            "Finding Chinese words takes a trained tokenizer: run `python -m spacy download "
            "zh_core_web_sm`."
        )
    return nlp


def tokenize(nlp: Language, text: str) -> Doc:
    if nlp.lang != "ja" or len(text.encode()) <= SUDACHI_BYTES:
        return nlp.make_doc(text)
    pieces = [nlp.make_doc(piece) for piece in PIECE.findall(text)]
    return Doc.from_docs(pieces, ensure_whitespace=False)
