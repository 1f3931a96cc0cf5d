"""The `vecmap` pipeline component."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, raise_error

from spacy_vecmap.inputs.dictionary import WordPairs
from spacy_vecmap.inputs.sides import Side, read_word_list
from spacy_vecmap.inputs.space import Space
from spacy_vecmap.inputs.spacy_tables import from_vocab
from spacy_vecmap.inputs.text_files import read_texts
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.numerics.threads import one_thread
from spacy_vecmap.pipeline import extensions, record
from spacy_vecmap.pipeline.annotator import Annotator
from spacy_vecmap.pipeline.context import CONTEXTS, WINDOWS, Context
from spacy_vecmap.pipeline.rnn import Rnn
from spacy_vecmap.pipeline.rnn_training import train_rnn
from spacy_vecmap.ranking.model import NO_ROW
from spacy_vecmap.ranking.report import FitReport
from spacy_vecmap.ranking.translator import Translator
from spacy_vecmap.saving.contents import Saved

Texts = Iterable[Any] | str | PathLike[str]


class VecMap:
    """Adds `translations` and `mapped_vector` to Token, Span and Doc."""

    def __init__(
        self, nlp: Language, name: str, *, topn: int, min_score: float, context: str, prefix: str
    ) -> None:
        self.vocab, self.name, self.prefix = nlp.vocab, name, prefix
        self.topn, self.min_score, self.context = topn, min_score, context
        self._check_settings()
        self._meta = nlp.meta
        self._matrix: TranslationMatrix | None = None
        self._rnn: Rnn | None = None
        self._bound: tuple[Translator, Translator] | None = None
        self._annotator: tuple[tuple[Any, ...], Annotator] | None = None
        self._table: Any = None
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
        self._adopt(matrix, self._source(matrix._trained().source.origin.word_list))

    def fit(self, target: Side, word_pairs: WordPairs | None = None, **settings: Any) -> FitReport:
        """Fit from this pipeline's vectors. The settings are those of `TranslationMatrix`."""
        source = self._source(
            read_word_list(settings.pop("source_words", None), settings.get("encoding"))
        )
        trained = TranslationMatrix(source, target, **settings)
        report = trained.train(word_pairs)
        # Keep what a saved pipeline would have, and let the target's table go.
        matrix = TranslationMatrix._restored(trained._saved(), source)
        matrix.target_lang_vec = target if isinstance(target, str | PathLike) else None
        self._adopt(matrix, source)
        return report

    def fit_context(self, texts: Texts) -> None:
        """Train the `rnn` context on target-language sentences: a file, strings, Docs or lists."""
        model = self._translator().model
        if isinstance(texts, str | PathLike):
            texts = (text for text, _ in read_texts(Path(texts)))
        tokenizer, find, sentences = None, model.candidates.lexicon.find, []
        for text in texts:
            if isinstance(text, str):
                tokenizer = tokenizer or spacy.blank(model.target_language or "xx").tokenizer
                text = tokenizer(text)
            rows = [find(word) for token in text if not (word := str(token)).isspace()]
            sentences.append([NO_ROW if row is None else row for row in rows])
        if all(row == NO_ROW for sentence in sentences for row in sentence):
            raise ValueError(
                "No word of these texts is among the candidates: give target-language text."
            )
        self._rnn = train_rnn(sentences, model.retriever.index, np.random.default_rng(0))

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
        """Fit from `[initialize.components.vecmap]`. With no settings, keep the map as it is."""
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

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        if self._matrix:
            self._saved().to_disk(Path(path))
            return
        Path(path).mkdir(parents=True, exist_ok=True)  # an empty folder stands for no map
        if any(Path(path).iterdir()):
            raise FileExistsError(f"{path} holds a map, and this component has none: fit it first.")

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "VecMap":
        is_unfitted = Path(path).is_dir() and not any(Path(path).iterdir())
        return self if is_unfitted else self._restore(Saved.from_disk(Path(path)))

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        return self._saved().to_bytes() if self._matrix else b""

    def from_bytes(self, data: bytes, *, exclude: Sequence[str] = ()) -> "VecMap":
        return self._restore(Saved.from_bytes(data)) if data else self

    def __getstate__(self) -> dict[str, Any]:
        saved = self._matrix and self._saved(with_answers=False)
        rebuilt = dict.fromkeys(("_rnn", "_bound", "_annotator", "_table"))
        return self.__dict__ | rebuilt | {"_matrix": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state | {"_matrix": None}
        extensions.register(self.prefix)
        if state["_matrix"]:
            self._restore(state["_matrix"])

    def _annotate(self, docs: Sequence[Doc]) -> None:
        annotator, name = self._ready(), self.prefix + "translations"
        vocab = docs[0].vocab
        if extensions.attached(vocab).get(self.prefix) is not annotator:
            if (
                vocab.vectors is not self.vocab.vectors and vocab.vectors.size
            ):  # a sourced component
                annotator.translator.model.fingerprint.verify(
                    from_vocab(vocab, annotator.translator.source.origin.word_list)
                )
            extensions.attach(vocab, self.prefix, annotator)
        for doc, new in zip(docs, annotator.records(docs, self.name), strict=True):
            old = doc.user_data.get(record.key_of(name), new)
            if old.get("component", self.name) != self.name and old["map"] != new["map"]:
                raise name_clash(old["component"], self.name, self.prefix)
            record.store(doc, name, new)

    def _source(self, word_list: list[str] | None) -> Space:
        return from_vocab(self.vocab, word_list, self._meta)

    def _adopt(self, matrix: TranslationMatrix, source: Space, rnn: Rnn | None = None) -> None:
        given = matrix._trained()
        given.model.fingerprint.verify(source)
        self._matrix, self._rnn, self._table = matrix, rnn, self.vocab.vectors.data
        self._bound = given, replace(given, source=source)
        self._annotator = None
        if self.context != "rnn" or rnn:
            self._ready()

    def _translator(self) -> Translator:
        """The map over this pipeline's vectors, bound anew if either has changed since."""
        if self._matrix is None or self._bound is None:
            raise ValueError(
                f"The {self.name!r} component has no map yet: call fit(target, word_pairs), set "
                f"its matrix, or give [initialize.components.{self.name}] a target."
            )
        is_same_map = self._matrix._trained() is self._bound[0]
        if not is_same_map or self.vocab.vectors.data is not self._table:
            source = self._source(self._bound[1].source.origin.word_list)
            self._adopt(self._matrix, source, self._rnn if is_same_map else None)
        return self._bound[1]

    def _ready(self) -> Annotator:
        translator = self._translator()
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
        if self.context not in CONTEXTS:
            raise ValueError(
                f"Unknown context {self.context!r}: choose one of {', '.join(CONTEXTS)}."
            )
        if self.topn < 1:
            raise ValueError(f"topn must be at least 1, not {self.topn}.")

    def _saved(self, with_answers: bool = True) -> Saved:
        """Frequent words' answers are saved too, so that a pipeline is quick from its first Doc."""
        translator = self._translator()
        assert self._matrix and self._bound
        translator.model.fingerprint.verify(translator.source)
        if with_answers:
            translator = translator.with_stored_answers()
            self._bound = self._bound[0], translator
        return replace(
            self._matrix._saved(),
            stored=translator.stored,
            source_words=translator.source.origin.word_list,
            rnn=self._rnn.weights if self._rnn else None,
        )

    def _restore(self, saved: Saved) -> "VecMap":
        source = self._source(saved.source_words)
        rnn = Rnn(saved.rnn, saved.model.retriever.index) if saved.rnn else None
        self._adopt(TranslationMatrix._restored(saved, source), source, rnn)
        return self


def name_clash(first: str, second: str, prefix: str) -> ValueError:
    return ValueError(
        f"The components {first!r} and {second!r} would both write {prefix}translations: give one "
        'of them other attribute names, with config={"prefix": "de_"}.'
    )
