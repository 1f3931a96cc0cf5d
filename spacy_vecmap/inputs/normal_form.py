"""Words as a tokenizer would key them, for tables that hold only such forms."""

from functools import cache
from threading import Lock
from typing import Any

NORMALISED_KEYS = {"ja"}
INFLECTIONS = {"AUX", "SCONJ", "PART"}
_one_at_a_time = Lock()  # Sudachi refuses calls from two threads at once


def normal_form(word: str, language: str | None) -> str:
    """林檎 for りんご and 食べる for 食べた. Any other language's word comes back as it is."""
    if language not in NORMALISED_KEYS or (tokenizer := _tokenizer(language)) is None:
        return word
    with _one_at_a_time, tokenizer.vocab.memory_zone():
        tokens = [(token.norm_, token.pos_) for token in tokenizer(word[:100])]
    return tokens[0][0] if tokens and {pos for _, pos in tokens[1:]} <= INFLECTIONS else word


@cache
def _tokenizer(language: str) -> Any:
    import spacy

    try:
        return spacy.blank(language).tokenizer
    except ImportError:  # a table can be used without its tokenizer's packages
        return None
