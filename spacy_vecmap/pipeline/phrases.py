"""Finding the user's terms, and the phrases that a map knows, in a batch of Docs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import NORM
from spacy.matcher import PhraseMatcher
from spacy.strings import get_string_id
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_vecmap.inputs.lexicon import ACRONYM, casefold, is_acronym
from spacy_vecmap.inputs.space import APOSTROPHES
from spacy_vecmap.pipeline.tokens import Tokens

Pattern = tuple[int, ...]


class Mention(NamedTuple):
    places: list[int]
    """Its tokens in the batch, which for `gave it up` are not all neighbours."""
    phrase: str


def spelling(text: str) -> int:
    """The hash by which a word of a phrase is matched, whatever its case."""
    if (
        len(text) == 2 and text[0].isalpha()
    ):  # a tokenizer takes the end of `Plan B.` for an initial
        text = text.removesuffix(".")
    return get_string_id(casefold(text).translate(APOSTROPHES))


class Phrases:
    """Matches phrases across case and inflection.

    spaCy's PhraseMatcher compares one attribute of every token, while a mention may inflect any of
    its words. So it runs on a stand-in Doc, whose tokens hold whichever of their spelling and their
    lemma some phrase has.
    """

    def __init__(self, tokenizer: Callable[[str], Doc]) -> None:
        self._tokenizer = tokenizer
        self._matcher: Any = PhraseMatcher(Vocab(), attr="NORM")
        self._phrases: dict[Pattern, dict[str, list[str]]] = {}
        self._words = np.zeros(1, np.uint64)  # of all the patterns, sorted

    def add(self, phrases: Iterable[str], min_words: int = 1) -> None:
        patterns = []
        for phrase in phrases:
            if len(words := self._split(phrase)) >= min_words:
                patterns.append(tuple(map(spelling, words)))
                self._phrases.setdefault(patterns[-1], {})[phrase] = words
        self._matcher.add("phrase", patterns)
        hashes = np.fromiter((word for pattern in patterns for word in pattern), np.uint64)
        self._words = np.union1d(self._words, hashes)

    def remove(self, phrase: str) -> None:
        self._phrases.get(tuple(map(spelling, self._split(phrase))), {}).pop(phrase, None)

    def _split(self, phrase: str) -> list[str]:
        """As the tokenizer would. spaCy's own leaves plain words whole, so they are spared it."""
        words, tokenizer = phrase.split(), self._tokenizer
        is_plain = isinstance(tokenizer, Tokenizer) and "".join(words).isalpha()
        if is_plain and not any(map(self._special_cases().__contains__, words)):
            return words
        return [token.text for token in tokenizer(" ".join(words))]

    def _special_cases(self) -> Any:
        return self._tokenizer.rules or ()  # type: ignore[attr-defined]

    def find(self, tokens: Tokens, texts: list[str], readings: np.ndarray) -> list[Mention]:
        """Every mention, the longest first. `texts` and `readings` are those of the types."""
        if not self._phrases:
            return []
        found: dict[tuple[int, ...], str] = {}
        for hashes, kept in self._views(tokens, texts, readings):
            matches = *self._in_a_row(hashes, kept, tokens), *_with_particles(hashes, tokens)
            for places, pattern in matches:
                if places not in found and (phrases := self._phrases.get(pattern)):
                    words = [texts[slot] for slot in tokens.slots[list(places)].tolist()]
                    if phrase := _best_fit(phrases, words):
                        found[places] = phrase
        for slot in (
            slot for slot, text in enumerate(texts) if " " in text.strip()
        ):  # merged tokens
            words = self._split(texts[slot])
            if phrase := _best_fit(self._phrases.get(tuple(map(spelling, words)), {}), words):
                found |= {
                    (place,): phrase for place in np.flatnonzero(tokens.slots == slot).tolist()
                }
        order = sorted(found, key=lambda places: (-len(places), places))
        return [Mention(list(places), found[places]) for places in order]

    def _views(
        self, tokens: Tokens, texts: list[str], readings: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A hash for each token, and the places worth matching, for each way to read the batch.

        If phrases have both a token's spelling and its lemma, it can be read either way. The views
        go through every choice for any three such tokens in a row, spellings first.
        """
        spelt, lemmas = (readings[name][tokens.slots] for name in ("spelling", "lemma"))
        as_spelt, as_lemma = (
            self._is_word(readings[n])[tokens.slots] for n in ("spelling", "lemma")
        )
        is_visible = np.array([not text.isspace() or "\n\n" in text for text in texts])
        places = np.flatnonzero(is_visible[tokens.slots])  # a line may break inside a phrase
        is_likely, is_either = (
            (as_spelt | as_lemma)[places],
            as_spelt & as_lemma & (spelt != lemmas),
        )
        runs = np.cumsum(~np.roll(is_likely, 1))  # each ends with a token that no phrase has
        earlier = np.cumsum(is_either[places]) - is_either[places]
        turn = np.zeros(len(spelt), int)
        turn[places] = (earlier - earlier[np.searchsorted(runs, runs)]) % 3
        choices = np.bincount(runs, is_either[places])[runs]
        for view in range(2 ** int(min(choices.max(initial=0), 3))):
            by_lemma = ~as_spelt | (is_either & (view >> turn & 1 == 1))
            is_kept = (is_likely | np.roll(is_likely, 1)) & (choices >= view.bit_length())
            yield np.where(by_lemma, lemmas, spelt), places[is_kept]

    def _is_word(self, hashes: np.ndarray) -> np.ndarray:
        return self._words[np.searchsorted(self._words, hashes, "right") - 1] == hashes

    def _in_a_row(
        self, hashes: np.ndarray, kept: np.ndarray, tokens: Tokens
    ) -> Iterator[tuple[tuple[int, ...], Pattern]]:
        if not len(kept):
            return
        stand_in = Doc(self._matcher.vocab, ["x"] * len(kept)).from_array([NORM], hashes[kept])
        places, pattern = kept.tolist(), hashes[kept].tolist()
        docs = np.searchsorted(tokens.doc_starts, kept, "right").tolist()
        for _, start, end in self._matcher(stand_in):
            if docs[start] == docs[end - 1]:
                yield tuple(places[start:end]), tuple(pattern[start:end])


def _with_particles(
    hashes: np.ndarray, tokens: Tokens
) -> Iterator[tuple[tuple[int, ...], Pattern]]:
    for places in zip(
        tokens.heads[tokens.particles].tolist(), tokens.particles.tolist(), strict=True
    ):
        yield places, tuple(hashes[list(places)].tolist())


def _best_fit(phrases: dict[str, list[str]], mention: list[str]) -> str | None:
    """Of phrases that differ only in case, the one most like the mention. IT never matches it."""
    best, most = None, -1.0
    for phrase, words in phrases.items():
        is_shouted = phrase.isupper() and max(map(len, words)) > ACRONYM
        pairs = list(zip(words, mention, strict=True))
        if is_shouted or all(b.startswith(a) for a, b in pairs if is_acronym(a)):
            alike = sum(a[:2] == b[:2] for a, b in pairs) + phrase.islower() / 2
            if alike >= most:
                best, most = phrase, alike
    return best
