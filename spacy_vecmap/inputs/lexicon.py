"""Finding a word among a table's keys, however its case or accents were typed."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

Key = str | int


def fold(key: Key) -> str:
    """The form in which two answers count as the same."""
    return unicodedata.normalize("NFC", str(key)).lower()


class Lexicon:
    """Distinct keys, the most frequent first."""

    def __init__(self, keys: Sequence[Key]) -> None:
        self.keys = keys
        self.positions = dict(zip(keys, range(len(keys)), strict=True))

    def find(self, word: Key) -> int | None:
        """The position of the word itself, or else of its most frequent variant."""
        position = self.positions.get(word)
        return min(self.variants(word), default=None) if position is None else position

    def variants(self, word: Key) -> set[int]:
        """Positions of the keys that differ from the word only in case, accent encoding or type."""
        lower = fold(word)
        forms: list[Key | None] = [lower, lower.title(), lower.upper(), self._irregular.get(lower)]
        if not lower.isascii():
            forms += [unicodedata.normalize("NFD", str(form)) for form in (word, *forms[:3])]
        elif lower.removeprefix("-").isdigit() and len(lower) < 20 and str(int(lower)) == lower:
            forms.append(int(lower))  # a file holds only text, while a table's keys may be integers
        return {self.positions[form] for form in forms if form in self.positions}

    @cached_property
    def _irregular(self) -> dict[str, str]:
        """Keys such as `iPhone`, which no rule of case produces."""
        return {
            key.lower(): key
            for key in reversed(self.keys)
            if isinstance(key, str) and not (key.islower() or key.istitle() or key.isupper())
        }
