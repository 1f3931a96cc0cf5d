"""The gensim-style class."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spacy_vecmap.inputs.dictionary import WordPairs, read_pairs
from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.inputs.matching import match, refuse_swapped, with_own_vectors
from spacy_vecmap.inputs.parallel import TESTED_SENTENCES, Parallel, ParallelText, read_parallel
from spacy_vecmap.inputs.sides import (
    LiveSide,
    Side,
    WordList,
    as_space,
    check_word_list,
    read_word_list,
)
from spacy_vecmap.inputs.space import Space, on_cpu
from spacy_vecmap.model.answers import Answer, Candidate
from spacy_vecmap.model.evaluation import Evaluation
from spacy_vecmap.model.live import LiveModel
from spacy_vecmap.model.report import FitReport, warn_of_problems
from spacy_vecmap.model.settings import Method, Retrieval, Settings, check_positive
from spacy_vecmap.model.similarity import Text, similarity
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.saving import container, schema

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

    from spacy_vecmap.training.alignment import Alignment

RandomState = int | np.random.RandomState | np.random.Generator | ModuleType | None
DICTIONARY_REACH = 200_000  # rows of a target file that are read for pairs, however few are offered


class TranslationMatrix:
    """A linear map from one keyed vector space to another, fitted on known pairs or on none.

    Parameters
    ----------
    source_lang_vec, target_lang_vec : side
        KeyedVectors, a gensim model, a spaCy Language or Vocab, a pipeline's name or folder, a
        vector file, a `(keys, array)` pair or a mapping from keys to vectors. Keys are strings or
        integers, best the most frequent first. The widths may differ, and neither is modified.
    word_pairs : pairs, mapping or path, optional
        A dictionary to train on at once. Otherwise call `train`.
    random_state : int, RandomState or Generator, optional
        The same state gives the same map. None counts as 0.
    method : {"auto", "least_squares", "sgd", "procrustes", "whitened", "contrastive"}
        How the map is fitted. The default, "auto", chooses on held-out pairs.
    retrieval : {"auto", "cosine", "csls", "inverted_rank", "reranked"}
        How candidates are ordered. The default, "auto", is "reranked": a learned order, with
        scores that are probabilities. The other three look at the vectors alone.
    max_candidates : int, optional
        How many of the most frequent target words are offered, besides the dictionary's own.
        By default every row of a gensim table or a file, and 200,000 words of a spaCy table.
    max_rows : int, optional
        How many rows of a vector file are read. By default all.
    source_words, target_words : list of str or path, optional
        Words from the most frequent down, for a table that is in no such order.
    encoding : str, optional
        Of dictionaries and word lists that are not UTF-8 or UTF-16.

    Attributes
    ----------
    report : FitReport or None
        The last fit's report.

    Examples
    --------
    >>> sample = load_sample()
    >>> matrix = TranslationMatrix(sample.english, sample.german, sample.pairs)
    >>> matrix.translate(["horse"], topn=1)["horse"]
    ['Pferd']
    """

    def __init__(
        self,
        source_lang_vec: Side,
        target_lang_vec: Side,
        word_pairs: WordPairs | None = None,
        random_state: RandomState = None,
        *,
        method: Method = "auto",
        retrieval: Retrieval = "auto",
        max_candidates: int | None = None,
        max_rows: int | None = None,
        source_words: WordList | None = None,
        target_words: WordList | None = None,
        encoding: str | None = None,
    ) -> None:
        self.settings = Settings(method, retrieval, max_candidates, _seed(random_state))
        self.encoding = encoding
        self.alignment: Alignment | None = None  # the last fit's word links, for the component
        source_words, target_words = (
            read_word_list(w, encoding) for w in (source_words, target_words)
        )
        target_rows = max_rows or (max_candidates and max(max_candidates, DICTIONARY_REACH))
        self._source = LiveSide(source_lang_vec, word_list=source_words, max_rows=max_rows)
        self._target_options: dict[str, Any] = {"word_list": target_words, "max_rows": target_rows}
        self._target: LiveSide | None = LiveSide(target_lang_vec, **self._target_options)
        self._word_lists = source_words, target_words
        self._unread_target: Side | None = None
        self._model: LiveModel | None = None
        self._replacements: tuple[LiveSide | None, LiveSide | None] = None, None
        if word_pairs is not None:
            self.train(word_pairs)

    @classmethod
    def from_translator(
        cls, translator: Translator, source: LiveSide | None = None, target: "Side | None" = None
    ) -> "TranslationMatrix":
        """Wrap a fitted model, as the component does. The target is read only to train again."""
        matrix = cls(translator.source, translator.source)
        matrix._source = source or LiveSide(translator.source)
        matrix._target, matrix._unread_target = None, target
        matrix.settings = translator.settings
        matrix._model = LiveModel(translator, translator.source, None)
        return matrix

    @property
    def source_lang_vec(self) -> Side:
        """The source vectors. Words added to them are known at once, and others can be assigned."""
        return self._source.side

    @source_lang_vec.setter
    def source_lang_vec(self, side: Side) -> None:
        self._source = LiveSide(side, **self._source.options)

    @property
    def target_lang_vec(self) -> "Side | None":
        """The target vectors, likewise. A saved map has none: assign them to train it again."""
        return self._target.side if self._target else self._unread_target

    @target_lang_vec.setter
    def target_lang_vec(self, side: "Side | None") -> None:
        self._target = None if side is None else LiveSide(side, **self._target_options)
        self._unread_target = None

    @property
    def translator(self) -> Translator:
        """The fitted model over today's vectors, for the component. Its insides may change."""
        return self._trained().over(*_spaces(self._source, self._target))

    @property
    def report(self) -> FitReport | None:
        """The last fit's report, or None before training."""
        return self._model.report if self._model else None

    @property
    def translation_matrix(self) -> np.ndarray | None:
        """W, of shape (source width, target width). None before training, as in gensim.

        Assign your own, such as the identity for vectors that are aligned already, to search and
        evaluate with it. It replaces the fitted map, and its default retrieval is the cosine.
        """
        if self._model is None:
            return None
        w = self._model.w.view()
        w.flags.writeable = False  # the search would not see a change in place
        return w

    @translation_matrix.setter
    def translation_matrix(self, w: ArrayLike | None) -> None:
        from spacy_vecmap.model.rebinding import from_matrix

        if w is None:
            self._model = self.alignment = None
            return
        sides, w = (self._source.space(), self._target_space()), np.array(on_cpu(w), np.float32)
        self._adopt(from_matrix(w, *sides, self.settings), *sides)
        self.alignment = None

    def train(
        self,
        word_pairs: WordPairs | None = None,
        *,
        parallel: Parallel | ParallelText | None = None,
    ) -> FitReport:
        """Fit the map, replacing any earlier one.

        Parameters
        ----------
        word_pairs : pairs, mapping or path, optional
            A dictionary, in which a word may have several translations. With none, the fit starts
            from the keys that both sides share, or else from the structure of the two spaces.
        parallel : pairs of sentences, path or two paths, optional
            Translated sentences, with a dictionary or without: pairs of strings, Docs or lists of
            words, a TMX or two-column file, or two files aligned by line.

        Returns
        -------
        FitReport
            Also kept as `report`. Each of its problems is raised as a warning.

        Examples
        --------
        >>> TranslationMatrix(sample.english, sample.german).train(sample.pairs).pairs_used
        533
        """
        from spacy_vecmap.training.fit import Fit
        from spacy_vecmap.training.parallel import fit_parallel

        source, target = self._source.space(thorough=True), self._target_space()
        for words, space in zip(self._word_lists, (source, target), strict=True):
            check_word_list(words, space)
        given = None if word_pairs is None else match(word_pairs, source, target, self.encoding)
        if parallel is None:
            fit = Fit(source, target, given, self.settings)
            if fit.can_wait:
                self._model, self.alignment = LiveModel(fit, source, target), None
                return self._model.report
            translator, self.alignment = fit.finish(), None
        else:
            text = self.read_parallel(parallel)
            translator, self.alignment = fit_parallel(source, target, given, self.settings, text)
        self._adopt(translator, source, target)
        return translator.report

    def read_parallel(
        self, parallel: Parallel | ParallelText, tokenizer: Callable[[str], Any] | None = None
    ) -> ParallelText:
        """Sample and tokenize sentences for `train`, as the component does with its tokenizer."""
        if isinstance(parallel, ParallelText):
            return parallel
        source, target = self._source.space(), self._target_space()
        sides = (source.origin.language, target.origin.language), (source.lexicon, target.lexicon)
        return read_parallel(parallel, *sides, self.encoding, tokenizer)

    def candidates(
        self, words: Key | Iterable[Key], topn: int = 5, min_score: float = 0.0
    ) -> dict[Key, list[Candidate]]:
        """Each word's best candidates, with their scores.

        Parameters
        ----------
        words : key or iterable of keys
            Source words. An unknown one gets an empty list.
        topn : int, default 5
            The most candidates for a word.
        min_score : float, default 0.0
            Leave out candidates that score less.

        Returns
        -------
        dict
            A list of `Candidate(word, score)` for each word. With the default retrieval a score is
            the chance that the candidate is a translation, and dictionary entries score 1.

        Examples
        --------
        >>> matrix.candidates(["childhood"], min_score=0.5)["childhood"][0].word
        'Kindheit'
        """
        found = _answers(self.translator, _as_keys(words), topn, min_score)
        return {key: list(map(Candidate, answer.words, answer.scores)) for key, answer in found}

    def translate(
        self,
        source_words: Key | Iterable[Key],
        topn: int = 5,
        gc: int = 0,
        sample_num: int | None = None,
        source_lang_vec: "Side | None" = None,
        target_lang_vec: "Side | None" = None,
    ) -> OrderedDict[Key, list[Key]]:
        """Each word's best candidates, with gensim's arguments.

        Parameters
        ----------
        source_words : key or iterable of keys
            An unknown word gets an empty list.
        topn : int, default 5
            The most candidates for a word.
        gc : {0, 1}, default 0
            With 1, order by inverted rank: gensim's globally corrected retrieval.
        sample_num : int, optional
            Under `gc=1`, how many other source words compete with those asked for. By default
            the 10,000 most frequent do.
        source_lang_vec, target_lang_vec : side, optional
            Vectors to use for this call, from the same two spaces that the map was fitted on.

        Returns
        -------
        OrderedDict
            A list of target keys for each word, the best first.

        Examples
        --------
        >>> dict(matrix.translate(["horse", "xyzzy"], topn=1))
        {'horse': ['Pferd'], 'xyzzy': []}
        """
        source = _live(source_lang_vec, self._source, self._replacements[0]) or self._source
        target = _live(target_lang_vec, self._target, self._replacements[1])
        self._replacements = source, target
        translator, keys = self._trained().over(*_spaces(source, target)), _as_keys(source_words)
        if not gc:
            return OrderedDict((k, answer.words) for k, answer in _answers(translator, keys, topn))
        check_positive("topn", topn)
        words = [translator.source.find(key) for key in keys]
        answers = translator.globally_corrected(words, topn, sample_num)
        return OrderedDict(zip(keys, answers, strict=True))

    def transform(self, vectors: ArrayLike) -> np.ndarray:
        """Carry source vectors into the target's own coordinates: `vectors @ W`.

        Parameters
        ----------
        vectors : array of shape (source width,) or (n, source width)
            Raw vectors, as the source table holds them.

        Returns
        -------
        ndarray of float32
            Comparable by plain cosine with the target's raw vectors.

        Examples
        --------
        >>> sample.german.similar_by_vector(matrix.transform(sample.english["horse"]))[0][0]
        'Pferd'
        """
        model, spaces = self._trained(), _spaces(self._source, self._target)
        w = model.w if model.is_over(*spaces) else model.over(*spaces).translation_matrix
        x = np.asarray(on_cpu(vectors), np.float32)
        if x.shape[-1:] != w.shape[:1]:
            raise ValueError(f"Expected source vectors of width {len(w)}, found shape {x.shape}.")
        return x @ w

    def apply_transmat(self, words_space: Any) -> Any:
        """`transform` for gensim's `Space`.

        Parameters
        ----------
        words_space : gensim.models.translation_matrix.Space
            Source words with their vectors.

        Returns
        -------
        Space
            The same words, with their vectors in the target's coordinates.

        Examples
        --------
        >>> from gensim.models.translation_matrix import Space
        >>> matrix.apply_transmat(Space.build(sample.english, ["horse"])).mat.shape
        (1, 300)
        """
        return type(words_space)(self.transform(words_space.mat), words_space.index2word)

    def evaluate(
        self, pairs: WordPairs | None = None, *, parallel: Parallel | None = None
    ) -> Evaluation:
        """Measure the map on known pairs, with no help from its dictionary's entries.

        Parameters
        ----------
        pairs : pairs, mapping or path
            Test words and their right answers. Case is ignored.
        parallel : as for `train`, optional
            In place of pairs: sentences that the fit has not seen. Each token is answered as by
            `candidates`, and is right if the translation has the candidate.

        Returns
        -------
        Evaluation
            With `precision_at[1]`, `[5]` and `[10]`, `mrr` and `coverage`. An unknown source word
            counts as wrong.

        Examples
        --------
        >>> matrix.evaluate([("horse", "Pferd"), ("xyzzy", "nichts")]).precision_at[1]
        0.5
        """
        translator = self.translator
        if parallel is not None and pairs is None:
            sides = translator.languages, translator.lexicons
            text = read_parallel(parallel, *sides, self.encoding, limit=TESTED_SENTENCES)
            return translator.evaluate_sentences(text.sources, text.targets)
        if pairs is None or parallel is not None:
            raise ValueError("Give either word pairs or parallel text to evaluate on.")
        test = read_pairs(pairs, self.encoding, translator.lexicons)[0]
        refuse_swapped(test, *translator.lexicons)
        return translator.evaluate(test)

    def similarity(self, source_texts: Iterable[Text], target_texts: Iterable[Text]) -> np.ndarray:
        """Compare texts across the two sides.

        Parameters
        ----------
        source_texts, target_texts : iterable of texts
            A text is a Doc, a Span or a list of keys.

        Returns
        -------
        ndarray of shape (source texts, target texts)
            Cosines, in which rare words count most, and names count by their spelling.

        Examples
        --------
        >>> int(matrix.similarity([["old", "horse"]], [["Gesetz"], ["altes", "Pferd"]]).argmax())
        1
        """
        return similarity(self.translator, source_texts, target_texts)

    def dictionary(
        self, min_score: float = 0.5, words: int = 20_000
    ) -> list[tuple[Key, Key, float]]:
        """The dictionary that the map induces.

        Parameters
        ----------
        min_score : float, default 0.5
            Leave out less likely pairs.
        words : int, default 20,000
            How many of the most frequent source words are looked up.

        Returns
        -------
        list of (source, target, score)
            Up to ten rows for a word.

        Examples
        --------
        >>> ("horse", "Pferd") in [row[:2] for row in matrix.dictionary(words=5000)]
        True
        """
        found = self.candidates(self.translator.source.words(words), 10, min_score)
        return [(key, *candidate) for key, candidates in found.items() for candidate in candidates]

    def mapped_vectors(self, words: int | None = None) -> "KeyedVectors":
        """The source's table in the target's coordinates.

        Parameters
        ----------
        words : int, optional
            How many of the most frequent keys are taken. By default all.

        Returns
        -------
        KeyedVectors

        Examples
        --------
        >>> matrix.mapped_vectors(words=100).vectors.shape
        (100, 300)
        """
        from gensim.models import KeyedVectors

        source = self.translator.source
        vectors = self.transform(source.table[source.rows[:words]])
        mapped = KeyedVectors(vectors.shape[1])
        mapped.vectors, mapped.index_to_key = vectors, source.keys[:words]
        mapped.key_to_index = {key: row for row, key in enumerate(mapped.index_to_key)}
        mapped.expandos["count"] = np.arange(len(vectors), 0, -1)
        return mapped

    def reverse(self) -> "TranslationMatrix":
        """Fit the other direction, on the same pairs with the same settings.

        A saved map has no raw target vectors, so after `load` set `target_lang_vec` first.

        Returns
        -------
        TranslationMatrix

        Examples
        --------
        >>> matrix.reverse().translate("Pferd", topn=1)["Pferd"]
        ['horse']
        """
        from spacy_vecmap.training.fit import Fit

        known = self.translator.dictionary
        target = self._target or LiveSide(self._target_space())
        matrix = TranslationMatrix(target.space(), self._source.space())
        matrix._source, matrix._target, matrix.settings = target, self._source, self.settings
        links, sides = self.translator.links, (target.space(), self._source.space())
        pairs = list(zip(known.targets, known.sources, strict=True))
        linked = with_own_vectors((p[::-1] for p in links.sure_pairs()) if links else (), *sides)
        given = match(pairs, *sides, None) if pairs else None
        matrix._adopt(Fit(*sides, given, self.settings, linked).finish(), *sides)
        return matrix

    def save(self, path: str | PathLike[str]) -> None:
        """Write a folder that holds all that `load` needs, with no pickle.

        Parameters
        ----------
        path : path
            A new or empty folder, or an earlier map, which is replaced atomically. An empty file,
            such as `tempfile` makes, becomes one file that holds the whole map.

        Examples
        --------
        >>> matrix.save("en_de_map")
        """
        container.write_folder(Path(path), schema.dump(self.translator, with_source=True))

    @classmethod
    def load(cls, path: str | PathLike[str], mmap: str | None = None) -> "TranslationMatrix":
        """Open a saved map.

        Parameters
        ----------
        path : path
            What `save` wrote, or a saved spaCy pipeline with a `vecmap` component.
        mmap : str, optional
            Accepted as in gensim. Arrays are always mapped from disk, read-only.

        Returns
        -------
        TranslationMatrix

        Examples
        --------
        >>> matrix.save("en_de_map")
        >>> TranslationMatrix.load("en_de_map").translate("horse", topn=1)["horse"]
        ['Pferd']
        """
        folder = container.find_map(Path(path))
        return cls.from_translator(schema.load_from(container.read_folder(folder), folder))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"alignment": None}  # it holds the user's sentences

    def _adopt(self, translator: Translator, source: Space, target: Space) -> None:
        self._model = LiveModel(translator, source, target)
        warn_of_problems(translator.report)

    def _target_space(self) -> Space:
        if self._target:
            return self._target.space(thorough=True)
        if self._unread_target is None:
            raise ValueError(
                "A saved map keeps the target's candidates but not its raw vectors, which this "
                "needs: set matrix.target_lang_vec to them first."
            )
        return as_space(self._unread_target, **self._target_options)

    def _trained(self) -> LiveModel:
        if self._model is None:
            raise ValueError("This TranslationMatrix is not trained yet: call train(word_pairs).")
        return self._model


def _spaces(source: LiveSide, target: LiveSide | None) -> tuple[Space, Space | None]:
    """As they now are."""
    return source.space(), target.space() if target else None


def _live(side: "Side | None", *known: LiveSide | None) -> LiveSide | None:
    """The first of the known sides if none is given, or else the given one, read only once."""
    if side is None:
        return known[0]
    return next((live for live in known if live and live.side is side), None) or LiveSide(side)


def _answers(
    translator: Translator, keys: list[Key], topn: int, min_score: float = 0.0
) -> Iterator[tuple[Key, Answer]]:
    check_positive("topn", topn)
    return zip(keys, (a.cut(topn, min_score) for a in translator.answers(keys, topn)), strict=True)


def _as_keys(words: Key | Iterable[Key]) -> list[Key]:
    keys = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    for key in keys:
        if not isinstance(key, str | int | np.integer):
            raise TypeError(
                f"Expected words as strings or integers, found the {type(key).__name__} {key!r}."
            )
    return keys


def _seed(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator | ModuleType):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(random_state or 0)
