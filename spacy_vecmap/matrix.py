"""The gensim-style class."""

import warnings
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spacy_vecmap.inputs.dictionary import WordPairs, read_pairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.matching import match, refuse_swapped
from spacy_vecmap.inputs.sides import Side, WordList, as_space
from spacy_vecmap.inputs.space import Space, on_cpu
from spacy_vecmap.ranking.evaluation import Evaluation
from spacy_vecmap.ranking.model import Answer, Candidate
from spacy_vecmap.ranking.report import FitReport
from spacy_vecmap.ranking.settings import Settings
from spacy_vecmap.ranking.similarity import Text, similarity
from spacy_vecmap.ranking.translator import Translator
from spacy_vecmap.saving.contents import Saved, SavedSpace, find_map

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

RandomState = int | np.random.RandomState | np.random.Generator | None
DICTIONARY_REACH = 200_000  # rows of a target file that are read for pairs, however few are offered


class TranslationMatrix:
    """A linear map from one keyed vector space to another, fitted on known pairs or on none.

    A side is KeyedVectors, a gensim model, a spaCy pipeline or Vocab, a pipeline's name or folder,
    or a vector file. docs/class.md describes the settings.
    """

    def __init__(
        self,
        source_lang_vec: Side,
        target_lang_vec: Side,
        word_pairs: WordPairs | None = None,
        random_state: RandomState = None,
        *,
        method: str = "auto",
        retrieval: str = "auto",
        max_candidates: int | None = None,
        max_rows: int | None = None,
        source_words: WordList | None = None,
        target_words: WordList | None = None,
        encoding: str | None = None,
    ) -> None:
        self.settings = Settings(method, retrieval, max_candidates, _seed(random_state))
        self.source_lang_vec, self.target_lang_vec = source_lang_vec, target_lang_vec
        self.encoding = encoding
        self.report: FitReport | None = None
        self._source = as_space(source_lang_vec, source_words, max_rows, encoding)
        target_rows = max_rows or (max_candidates and max(max_candidates, DICTIONARY_REACH))
        self._target: Space | None = as_space(target_lang_vec, target_words, target_rows, encoding)
        self._translator: Translator | None = None
        self._last_replacement: tuple[Side, Side, Translator] | None = None
        if word_pairs is not None:
            self.train(word_pairs)

    def train(self, word_pairs: WordPairs | None = None) -> FitReport:
        """Fit on pairs, a mapping or a file. With none, start from shared keys or structure."""
        from spacy_vecmap.ranking.fitting import fit  # SciPy takes half a second to import

        source, target = self._source, self._target_space()
        given = None if word_pairs is None else match(word_pairs, source, target, self.encoding)
        model, self.report = fit(source, target, given, self.settings)
        self._translator, self._last_replacement = Translator(model, source), None
        for problem in self.report.problems:
            warnings.warn(problem, stacklevel=2)
        return self.report

    @property
    def translation_matrix(self) -> np.ndarray | None:
        """W, of shape (source width, target width). None before training, as in gensim."""
        return self._translator.model.translation_matrix if self._translator else None

    def candidates(
        self, words: Key | Iterable[Key], topn: int = 5, min_score: float = 0.0
    ) -> dict[Key, list[Candidate]]:
        """Each word's best candidates with their scores. An unknown word gets an empty list."""
        found = _answers(self._trained(), _as_keys(words), topn, min_score)
        return {key: answer.candidates() for key, answer in found}

    def translate(
        self,
        source_words: Key | Iterable[Key],
        topn: int = 5,
        gc: int = 0,
        sample_num: int | None = None,
        source_lang_vec: Side = None,
        target_lang_vec: Side = None,
    ) -> OrderedDict[Key, list[Key]]:
        """Each word's best candidates, with gensim's arguments.

        `gc=1` ranks by inverted rank, among the words themselves and `sample_num` others.
        """
        translator, keys = (
            self._with_vectors(source_lang_vec, target_lang_vec),
            _as_keys(source_words),
        )
        if not gc:
            found = _answers(translator, keys, topn, 0.0)
            return OrderedDict((key, answer.words) for key, answer in found)
        words, rng = (
            [translator.source.find(key) for key in keys],
            np.random.default_rng(self.settings.seed),
        )
        answers = translator.globally_corrected(words, _checked(topn), sample_num, rng)
        return OrderedDict(zip(keys, answers, strict=True))

    def transform(self, vectors: Any) -> np.ndarray:
        """Raw source vectors, one or many, in the target's own coordinates: `vectors @ W`."""
        w, vectors = (
            self._trained().model.translation_matrix,
            np.asarray(on_cpu(vectors), np.float32),
        )
        if vectors.shape[-1:] != w.shape[:1]:
            raise ValueError(
                f"Expected source vectors of width {len(w)}, found shape {vectors.shape}."
            )
        return vectors @ w

    def apply_transmat(self, words_space: Any) -> Any:
        """`transform` for gensim's `Space`."""
        return type(words_space)(self.transform(words_space.mat), words_space.index2word)

    def evaluate(self, pairs: WordPairs) -> Evaluation:
        """Precision on known pairs, ignoring case. An unknown source word counts as wrong."""
        translator, test = self._trained(), read_pairs(pairs, self.encoding)[0]
        refuse_swapped(test, translator.source.lexicon, translator.model.candidates.lexicon)
        return translator.evaluate(test)

    def similarity(self, source_texts: Iterable[Text], target_texts: Iterable[Text]) -> np.ndarray:
        """(source texts, target texts), up to 1. A text is a Doc, a Span or a list of keys."""
        return similarity(self._trained(), source_texts, target_texts)

    def dictionary(
        self, min_score: float = 0.5, words: int = 20_000
    ) -> list[tuple[Key, Key, float]]:
        """(source, target, score) for the most frequent source words, where the score is high."""
        found = self.candidates(self._trained().source.words(words), 10, min_score)
        return [(key, *candidate) for key, candidates in found.items() for candidate in candidates]

    def mapped_vectors(self, words: int | None = None) -> "KeyedVectors":
        """All the source's keys, or the most frequent, in the target's coordinates."""
        from gensim.models import KeyedVectors

        source = self._trained().source
        vectors = self.transform(source.table[source.rows[:words]])
        mapped = KeyedVectors(vectors.shape[1])
        mapped.vectors, mapped.index_to_key = vectors, list(source.lexicon.keys[:words])
        mapped.key_to_index = {key: row for row, key in enumerate(mapped.index_to_key)}
        mapped.expandos["count"] = np.arange(len(vectors), 0, -1)
        return mapped

    def reverse(self) -> "TranslationMatrix":
        """The other direction, fitted on the same pairs with the same settings."""
        known = self._trained().model.dictionary
        matrix = TranslationMatrix(self._target_space(), self._source)
        matrix.source_lang_vec, matrix.target_lang_vec = self.target_lang_vec, self.source_lang_vec
        matrix.settings = self.settings
        matrix.train(list(zip(known.targets, known.sources, strict=True)) or None)
        return matrix

    def save(self, path: str | PathLike[str]) -> None:
        """Write a folder that holds all that `load` needs, replacing an earlier map atomically."""
        replace(self._saved(), source=SavedSpace.of(self._source)).to_disk(Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "TranslationMatrix":
        """Open what `save` wrote, or the map inside a saved spaCy pipeline."""
        folder = find_map(Path(path))
        saved = Saved.from_disk(folder)
        if saved.source:
            return cls._restored(saved, saved.source.restored())
        return cls._restored(saved, as_space(folder.parent, saved.source_words))

    def _saved(self) -> Saved:
        translator = self._trained()
        assert self.report
        # The table is the user's own. Changed since the fit, it would make a map that never loads.
        translator.model.fingerprint.verify(translator.source)
        return Saved(translator.model, self.report, self.settings, translator.stored)

    @classmethod
    def _restored(cls, saved: Saved, source: Space) -> "TranslationMatrix":
        saved.model.fingerprint.verify(source)
        matrix = cls(source, source)
        matrix._target = matrix.target_lang_vec = None  # a saved map has no raw target
        matrix.settings, matrix.report = saved.settings, saved.report
        matrix._translator = Translator(saved.model, source, saved.stored)
        return matrix

    def _trained(self) -> Translator:
        if self._translator is None:
            raise ValueError("This TranslationMatrix is not trained yet: call train(word_pairs).")
        return self._translator

    def _target_space(self) -> Space:
        if self._target is not None:
            return self._target
        if self.target_lang_vec is None:
            raise ValueError(
                "A saved map keeps the target's candidates but not its raw vectors, which fitting "
                "needs: set matrix.target_lang_vec to them first."
            )
        return as_space(self.target_lang_vec)

    def _with_vectors(self, source: Side, target: Side) -> Translator:
        """The translator over replacement vectors from the same two spaces."""
        translator = self._trained()
        source = None if source is self.source_lang_vec else source
        target = None if target is self.target_lang_vec else target
        if source is None and target is None:
            return translator
        last = self._last_replacement
        if last and last[0] is source and last[1] is target:
            return last[2]
        model = translator.model
        spaces = [None if side is None else as_space(side) for side in (source, target)]
        for space, width in zip(spaces, model.translation_matrix.shape, strict=True):
            if space is not None and space.width != width:
                raise ValueError(
                    f"Expected replacement vectors of width {width}, found {space.width}."
                )
        if spaces[1] is not None:
            from spacy_vecmap.ranking.assembly import retargeted

            model = retargeted(model, self._source, spaces[1], self.settings)
        translator = Translator(model, self._source if spaces[0] is None else spaces[0])
        self._last_replacement = source, target, translator
        return translator


def _answers(
    translator: Translator, keys: list[Key], topn: int, min_score: float
) -> Iterator[tuple[Key, Answer]]:
    answers = translator.answers([translator.source.find(key) for key in keys], _checked(topn))
    return zip(keys, (answer.cut(topn, min_score) for answer in answers), strict=True)


def _as_keys(words: Key | Iterable[Key]) -> list[Key]:
    keys = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    for key in keys:
        if not isinstance(key, str | int | np.integer):
            raise TypeError(
                f"Expected words as strings or integers, found the {type(key).__name__} {key!r}."
            )
    return keys


def _checked(topn: int) -> int:
    if topn < 1:
        raise ValueError(f"topn must be at least 1, not {topn}.")
    return topn


def _seed(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(random_state or 0)
