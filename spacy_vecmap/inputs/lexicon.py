"""Finding a word among a table's keys, however its case, accents or script were typed."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import filterfalse
from threading import Lock
from typing import Any

Key = str | int
ACRONYM = 5  # letters at most; a longer word in capitals is only shouted
_one_at_a_time = Lock()  # Sudachi refuses calls from two threads at once


def casefold(key: Key) -> str:
    """The form in which two answers count as the same."""
    return unicodedata.normalize("NFC", str(key)).lower()


def is_acronym(text: str) -> bool:
    return text.isupper() and 1 < len(text) <= ACRONYM


class Lexicon:
    """Distinct keys, the most frequent first."""

    def __init__(self, keys: Sequence[Key], positions: dict[Key, int] | None = None) -> None:
        self.keys = keys
        self.positions = positions or dict(zip(keys, range(len(keys)), strict=True))

    def find(self, word: Key) -> int | None:
        """The position of the word itself, or else of its most frequent variant."""
        position = self.positions.get(word)
        return min(self.variants(word), default=None) if position is None else position

    def variants(self, word: Key) -> set[int]:
        """Positions of the keys that differ from the word only in case, accent encoding or type."""
        found, other = self.regular_variants(word), self._irregular.get(casefold(word))
        return found | {self.positions[other]} if other in self.positions else found

    def regular_variants(self, word: Key) -> set[int]:
        """Those that a rule produces, which can be found without reading every key."""
        lower = casefold(word)
        forms: list[Key] = [lower, lower.title(), lower.upper()]
        if not lower.isascii():
            forms += [unicodedata.normalize("NFD", str(form)) for form in (word, *forms)]
        elif lower.removeprefix("-").isdigit() and len(lower) < 20 and str(int(lower)) == lower:
            forms.append(int(lower))  # a file holds only text, while a table's keys may be integers
        return {self.positions[form] for form in forms if form in self.positions}

    @cached_property
    def _irregular(self) -> dict[str, str]:
        """Keys such as `iPhone`, which no rule of case produces."""
        keys: Iterable[str] = map(str, reversed(self.keys))
        for is_regular in (str.islower, str.istitle, str.isupper):
            keys = filterfalse(is_regular, keys)
        return {key.lower(): key for key in keys}


def normal_form(word: str, language: str | None) -> str:
    """林檎 for りんご and 食べる for 食べた. Any other language's word comes back as it is."""
    if language != "ja" or (tokenizer := _tokenizer(language)) is None:
        return word
    with _one_at_a_time, tokenizer.vocab.memory_zone():
        tokens = [(token.norm_, token.pos_) for token in tokenizer(word[:100])]
    is_one_word = tokens and {pos for _, pos in tokens[1:]} <= {"AUX", "SCONJ", "PART"}
    return tokens[0][0] if is_one_word else word


@cache
def _tokenizer(language: str) -> Any:
    import spacy

    try:
        return spacy.blank(language).tokenizer
    except ImportError:  # a table can be used without its tokenizer's packages
        return None
