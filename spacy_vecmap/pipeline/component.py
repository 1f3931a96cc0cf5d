"""The `vecmap` pipeline component."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, raise_error
from spacy.vocab import Vocab

from spacy_vecmap.inputs.dictionary import WordPairs
from spacy_vecmap.inputs.sides import LiveSide, Side, WordList, read_word_list
from spacy_vecmap.inputs.spacy_tables import from_vocab
from spacy_vecmap.inputs.text_files import read_texts
from spacy_vecmap.matrix import RandomState, TranslationMatrix
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.settings import Method, Retrieval, check_choice, check_positive
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.model.vocabulary import NO_ROW
from spacy_vecmap.numerics.threads import one_thread
from spacy_vecmap.pipeline import extensions, record
from spacy_vecmap.pipeline.annotator import Annotator
from spacy_vecmap.pipeline.context import WINDOWS, Context, ContextName
from spacy_vecmap.pipeline.host import checks_host
from spacy_vecmap.pipeline.rnn.search import Rnn
from spacy_vecmap.saving import container, schema


class VecMap:
    """The `vecmap` component: adds `translations` and `mapped_vector` to Token, Span and Doc.

    Make one with `nlp.add_pipe("vecmap", config={...})`, and then call `fit`. The settings are
    also attributes, which can be changed at any time, except for `prefix`.

    Parameters
    ----------
    topn : int, default 5
        The most candidates for a token.
    min_score : float, default 0.0
        Leave out candidates that score less.
    context : {"cbow", "skipgram", "rnn", "none"}, default "cbow"
        How the words around a token are read. "rnn" needs `fit_context`.
    prefix : str, default ""
        Goes before the attribute names, so that one pipeline can hold two target languages.

    Examples
    --------
    >>> nlp = load_sample().nlp
    >>> report = nlp.add_pipe("vecmap", config={"topn": 3}).fit(sample.german, sample.pairs)
    >>> nlp("the horse")[1]._.translations[0].word
    'Pferd'
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        topn: int,
        min_score: float,
        context: ContextName,
        prefix: str,
    ) -> None:
        self.vocab, self.name, self.prefix = nlp.vocab, name, prefix
        self.topn, self.min_score, self.context = topn, min_score, context
        self._check_settings()
        self._meta = nlp.meta
        self._translator: Translator | None = None
        self._matrix: TranslationMatrix | None = None
        self._rnn: Rnn | None = None
        self._annotator: tuple[tuple[Any, ...], Annotator] | None = None
        self._source: LiveSide | None = None
        self._error_handler: Callable[..., Any] = raise_error
        extensions.register(prefix)

    @property
    def matrix(self) -> TranslationMatrix | None:
        """The map. Assign a trained one whose source has this pipeline's vectors."""
        return self._matrix

    @matrix.setter
    def matrix(self, matrix: TranslationMatrix) -> None:
        if not isinstance(matrix, TranslationMatrix):
            raise TypeError(
                f"Expected a trained spacy_vecmap.TranslationMatrix, found {type(matrix)}."
            )
        self._adopt(matrix, self._read_source(matrix.translator.source.origin.word_list))

    def fit(
        self,
        target: Side,
        word_pairs: WordPairs | None = None,
        *,
        random_state: RandomState = None,
        method: Method = "auto",
        retrieval: Retrieval = "auto",
        max_candidates: int | None = None,
        max_rows: int | None = None,
        source_words: WordList | None = None,
        target_words: WordList | None = None,
        encoding: str | None = None,
    ) -> FitReport:
        """Fit a map from this pipeline's vectors, replacing any earlier one and its RNN.

        Parameters
        ----------
        target : side
            A pipeline's name or folder, a Language or Vocab, KeyedVectors or a vector file.
        word_pairs : pairs, mapping or path, optional
            A dictionary. With none, the fit starts from the keys that both sides share.
        random_state, method, retrieval, max_candidates, max_rows, source_words, target_words, \
encoding
            As for `TranslationMatrix`.

        Returns
        -------
        FitReport

        Examples
        --------
        >>> nlp.get_pipe("vecmap").fit(sample.german, sample.pairs).pairs_used
        533
        """
        source = self._read_source(read_word_list(source_words, encoding))
        trained = TranslationMatrix(
            source.space(),
            target,
            random_state=random_state,
            method=method,
            retrieval=retrieval,
            max_candidates=max_candidates,
            max_rows=max_rows,
            target_words=target_words,
            encoding=encoding,
        )
        report = trained.train(word_pairs)
        name = target if isinstance(target, str | PathLike) else None  # let its table go
        self._adopt(TranslationMatrix.from_translator(trained.translator, source, name), source)
        return report

    def fit_context(self, texts: Iterable[Any] | str | PathLike[str]) -> None:
        """Train the `rnn` context, which is then saved with the pipeline.

        Parameters
        ----------
        texts : path, or iterable of strings, Docs or lists of words
            Sentences in the target language. Some 30,000 that resemble your texts work well.

        Examples
        --------
        >>> nlp.get_pipe("vecmap").fit_context(["die Katze schläft", "der Hund schläft"])
        """
        from spacy_vecmap.pipeline.rnn.training import train_rnn

        translator = self._current()
        if isinstance(texts, str | PathLike):
            texts = (text for text, _ in read_texts(Path(texts)))
        tokenizer, find, sentences = None, translator.vocab.lexicon.find, []
        for text in texts:
            if isinstance(text, str):
                tokenizer = tokenizer or spacy.blank(translator.vocab.language or "xx").tokenizer
                text = tokenizer(text)
            rows = [find(word) for token in text if not (word := str(token)).isspace()]
            sentences.append([NO_ROW if row is None else row for row in rows])
        if all(row == NO_ROW for sentence in sentences for row in sentence):
            raise ValueError(
                "No word of these texts is among the candidates: give target-language text."
            )
        self._rnn = train_rnn(sentences, translator.retriever.index)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Any]] | None = None,
        *,
        nlp: Language | None = None,
        target: Any = None,
        word_pairs: Any = None,
        texts: Any = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Fit from `[initialize.components.vecmap]`. With no settings, keep the map as it is.

        Parameters
        ----------
        get_examples, nlp
            Passed by spaCy, and not used.
        target, word_pairs
            As for `fit`.
        texts
            As for `fit_context`.
        settings : dict, optional
            The keywords of `fit`.
        """
        if target is not None:
            self.fit(target, word_pairs, **(settings or {}))
        elif word_pairs is not None:
            raise ValueError(f"[initialize.components.{self.name}] has word_pairs but no target.")
        if texts is not None:
            self.fit_context(texts)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        # Worker processes that each spin threads for all the cores would stall one another.
        limit = one_thread if multiprocessing.parent_process() else nullcontext
        for docs in minibatch(stream, batch_size):
            try:
                with limit():
                    self._annotate(docs)
            except Exception as error:
                self._error_handler(self.name, self, docs, error)
            else:
                yield from docs

    def set_error_handler(self, error_handler: Callable[..., Any]) -> None:
        self._error_handler = error_handler

    def get_error_handler(self) -> Callable[..., Any]:
        return self._error_handler

    @checks_host
    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        if self._matrix:
            container.write_folder(Path(path), self._state())
            return
        Path(path).mkdir(parents=True, exist_ok=True)  # an empty folder stands for no map
        if any(Path(path).iterdir()):
            raise FileExistsError(f"{path} holds a map, and this component has none: fit it first.")

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "VecMap":
        is_unfitted = Path(path).is_dir() and not any(Path(path).iterdir())
        return self if is_unfitted else self._restore(container.read_folder(Path(path)))

    @checks_host
    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        return container.write_bytes(self._state()) if self._matrix else b""

    def from_bytes(self, data: bytes, *, exclude: Sequence[str] = ()) -> "VecMap":
        return self._restore(container.read_bytes(data)) if data else self

    def __getstate__(self) -> dict[str, Any]:
        saved = self._matrix and self._state(with_answers=False)
        rebuilt = dict.fromkeys(("_translator", "_matrix", "_rnn", "_annotator", "_source"))
        return self.__dict__ | rebuilt | {"saved": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = state.pop("saved")
        self.__dict__ |= state
        extensions.register(self.prefix)
        if saved:
            self._restore(saved)

    def check_host(self, vocab: Vocab) -> None:
        """Raise unless this vocab, of a pipeline that sourced the component, has its vectors."""
        if self._matrix and vocab.vectors is not self.vocab.vectors:
            translator = self._current()
            if not vocab.vectors.size:
                raise ValueError(
                    f"The {self.name!r} component needs the vectors of {translator.report.source}, "
                    "and this pipeline has none: set nlp.vocab.vectors to them, or add your other "
                    "components to that pipeline."
                )
            translator.fingerprint.verify(from_vocab(vocab, translator.source.origin.word_list))

    def _annotate(self, docs: Sequence[Doc]) -> None:
        annotator, name, vocab = self._ready(), self.prefix + "translations", docs[0].vocab
        if extensions.attached(vocab).get(self.prefix) is not annotator:
            if vocab.vectors.size:
                self.check_host(vocab)
            extensions.attach(vocab, self.prefix, annotator)
        for doc, new in zip(docs, annotator.records(docs, self.name), strict=True):
            old = doc.user_data.get(record.key_of(name), new)
            if old.get("component", self.name) != self.name and old["map"] != new["map"]:
                raise name_clash(old["component"], self.name, self.prefix)
            record.store(doc, name, new)

    def _read_source(self, word_list: list[str] | None) -> LiveSide:
        return LiveSide(
            self.vocab, from_vocab(self.vocab, word_list, self._meta), word_list=word_list
        )

    def _adopt(self, matrix: TranslationMatrix, source: LiveSide, rnn: Rnn | None = None) -> None:
        self._translator = matrix.translator.bound_to(source.space())
        self._matrix, self._source, self._rnn, self._annotator = matrix, source, rnn, None
        if self.context != "rnn" or rnn:
            self._ready()

    def _current(self) -> Translator:
        """The map over this pipeline's vectors, bound anew if either has changed since."""
        if self._matrix is None or self._translator is None or self._source is None:
            raise ValueError(
                f"The {self.name!r} component has no map yet: call fit(target, word_pairs), set "
                f"its matrix, or give [initialize.components.{self.name}] a target."
            )
        is_same_map = self._matrix.translator.retriever is self._translator.retriever
        if not is_same_map or self._source.space() is not self._translator.source:
            self._adopt(self._matrix, self._source, self._rnn if is_same_map else None)
        return self._translator

    def _ready(self) -> Annotator:
        translator = self._current()
        key = (self.topn, self.min_score, self.context, id(self._rnn))
        if self._annotator is None or self._annotator[0] != key:
            self._check_settings()
            self._annotator = key, Annotator(translator, self.topn, self.min_score, self._context())
            extensions.register(self.prefix)
            extensions.attach(self.vocab, self.prefix, self._annotator[1])
        return self._annotator[1]

    def _context(self) -> Context | None:
        if self.context == "rnn" and self._rnn is None:
            raise ValueError(
                "The rnn context has not been trained: call pipe.fit_context(texts) with "
                "sentences in the target language, or choose another context."
            )
        return self._rnn if self.context == "rnn" else WINDOWS.get(self.context)

    def _check_settings(self) -> None:
        check_choice("context", self.context, ContextName)
        check_positive("topn", self.topn)

    def _state(self, with_answers: bool = True) -> schema.State:
        """Frequent words' answers are saved too, so that a pipeline is quick from its first Doc."""
        translator = self._current()
        self._translator = translator.with_stored_answers() if with_answers else translator
        rnn = self._rnn and schema.RNN.dump(self._rnn.weights)
        return schema.dump(self._translator, with_source=False) | {"rnn": rnn}

    def _restore(self, state: schema.State) -> "VecMap":
        source = self._read_source(state.get("source_words"))
        translator = schema.load(state | {"source": None}, lambda _: source.space())
        weights = state.get("rnn") and schema.RNN.load(state["rnn"])
        rnn = Rnn(weights, translator.retriever.index) if weights else None
        self._adopt(TranslationMatrix.from_translator(translator, source), source, rnn)
        return self


def name_clash(first: str, second: str, prefix: str) -> ValueError:
    return ValueError(
        f"The components {first!r} and {second!r} would both write {prefix}translations: give one "
        'of them other attribute names, with config={"prefix": "de_"}.'
    )
