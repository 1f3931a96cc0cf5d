"""The `vecmap` pipeline component."""

import multiprocessing
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, raise_error
from spacy.vocab import Vocab

from spacy_vecmap.inputs.dictionary import WordPairs
from spacy_vecmap.inputs.lexicon import Key, Lexicon
from spacy_vecmap.inputs.parallel import (
    TESTED_SENTENCES,
    Parallel,
    ParallelText,
    Sentence,
    read_parallel,
)
from spacy_vecmap.inputs.sides import LiveSide, Side, WordList, read_word_list
from spacy_vecmap.inputs.spacy_tables import from_vocab, load_tagger
from spacy_vecmap.matrix import RandomState, TranslationMatrix
from spacy_vecmap.model.evaluation import Evaluation
from spacy_vecmap.model.morphology import NO_MORPHOLOGY
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.settings import Method, Retrieval
from spacy_vecmap.numerics.threads import one_thread
from spacy_vecmap.pipeline import extensions, record
from spacy_vecmap.pipeline.annotator import Annotator, Options
from spacy_vecmap.pipeline.bound_map import BoundMap
from spacy_vecmap.pipeline.context import ContextName
from spacy_vecmap.pipeline.host import as_new_doc, checks_host, through_earlier
from spacy_vecmap.pipeline.terms import Terms, read_terms
from spacy_vecmap.saving import container, schema


class VecMap:
    """The `vecmap` component: gives each token its likely translations, and a mapped vector.

    Tokens, Spans and Docs get `._.translations`, `._.translation` and `._.mapped_vector`. A score
    is the chance that the candidate is what the token means where it stands.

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
    base_forms : bool, default False
        Give dictionary forms, each with the scores of its inflections summed. The target must be a
        spaCy pipeline with a lemmatizer.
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
        base_forms: bool,
        prefix: str,
    ) -> None:
        self.vocab, self.name, self.prefix = nlp.vocab, name, prefix
        self.topn, self.min_score, self.context, self.base_forms = (
            topn,
            min_score,
            context,
            base_forms,
        )
        self._configured = self._options()
        self._meta = nlp.meta
        self._nlp: Callable[[], Language | None] | None = weakref.ref(nlp)
        self._map: BoundMap | None = None
        self._terms = Terms(nlp.tokenizer)
        self._annotator: Annotator | None = None
        self._error_handler: Callable[..., Any] = raise_error
        extensions.register(prefix)

    @property
    def matrix(self) -> TranslationMatrix | None:
        """The map. Assign a trained one whose source has this pipeline's vectors."""
        return self._map.matrix if self._map else None

    @matrix.setter
    def matrix(self, matrix: TranslationMatrix) -> None:
        if not isinstance(matrix, TranslationMatrix):
            raise TypeError(
                f"Expected a trained spacy_vecmap.TranslationMatrix, found {type(matrix)}."
            )
        source = self._read_source(matrix.translator.source.origin.word_list)
        self._adopt(self._learned(matrix, source))

    @property
    def terms(self) -> dict[str, list[Key]]:
        """A copy of the terms, each with its translations."""
        return {term: list(targets) for term, targets in self._terms.targets.items()}

    def add_terms(self, terms: WordPairs, *, encoding: str | None = None) -> None:
        """Add terms that always win, with a score of 1. They need no vector and no new fit.

        A term may have several words. It matches in any case and, by lemma, when inflected,
        except that an acronym such as IT matches only in capitals. The longest match wins.

        Parameters
        ----------
        terms : pairs, mapping or path
            Anything that a dictionary can be. A term given again loses its old translations.
        encoding : str, optional
            Of a file that is not UTF-8 or UTF-16.

        Examples
        --------
        >>> nlp.get_pipe("vecmap").add_terms({"purchase order": "Bestellung"})
        >>> nlp("Purchase order")._.translation
        'Bestellung'
        """
        if isinstance(terms, list | tuple | Mapping) and not terms:
            return
        lexicons = self._map.translator.lexicons if self._map else (Lexicon([]), Lexicon([]))
        self._terms.add(read_terms(terms, encoding, lexicons))

    def remove_terms(self, terms: str | Iterable[str]) -> None:
        """Remove terms, at once.

        Parameters
        ----------
        terms : str or iterable of str
            As `terms` spells them. If one is unknown, none is removed.

        Examples
        --------
        >>> nlp.get_pipe("vecmap").add_terms({"horse": "Ross"})
        >>> nlp.get_pipe("vecmap").remove_terms(["horse"])
        """
        self._terms.remove([terms] if isinstance(terms, str) else terms)

    def fit(
        self,
        target: Side,
        word_pairs: WordPairs | None = None,
        *,
        parallel: Parallel | None = None,
        random_state: RandomState = None,
        method: Method = "auto",
        retrieval: Retrieval = "auto",
        max_candidates: int | None = None,
        max_rows: int | None = None,
        source_words: WordList | None = None,
        target_words: WordList | None = None,
        encoding: str | None = None,
    ) -> FitReport:
        """Fit a map from this pipeline's vectors, in place of any earlier one and its RNN.

        Parameters
        ----------
        target : side
            A pipeline's name or folder, a Language or Vocab, KeyedVectors or a vector file. A
            pipeline is best, as its tags and lemmas help to choose a candidate's form.
        word_pairs : pairs, mapping or path, optional
            A dictionary. With none, the fit starts from the keys that both sides share.
        parallel : pairs of sentences, path or two paths, optional
            Translated sentences, with a dictionary or without: pairs of strings, Docs or lists of
            words, a TMX or two-column file, or two files aligned by line. The map, the token
            ranker and its contexts all learn from them. The RNN does if `context` is "rnn".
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
        text = self._fit(
            target,
            word_pairs,
            parallel,
            random_state=random_state,
            method=method,
            retrieval=retrieval,
            max_candidates=max_candidates,
            max_rows=max_rows,
            source_words=source_words,
            target_words=target_words,
            encoding=encoding,
        )
        if text and self.context == "rnn":
            self.fit_context(text.targets)
        return self._bound().translator.report

    def evaluate(self, parallel: Parallel, *, encoding: str | None = None) -> Evaluation:
        """Measure the annotations on translated sentences that the fit has not seen.

        Parameters
        ----------
        parallel : as for `fit`
            A candidate is right if the translation has it. A good synonym counts as wrong.
        encoding : str, optional
            Of a file that is not UTF-8 or UTF-16.

        Returns
        -------
        Evaluation
            Of tokens. Its `thresholds` show what each `min_score` would keep.

        Examples
        --------
        >>> nlp.get_pipe("vecmap").evaluate([("the old horse", "das alte Pferd")]).words
        3
        """
        annotator = self._ready()
        sides = annotator.translator.languages, annotator.translator.lexicons
        text = read_parallel(parallel, *sides, encoding, self._terms.tokenizer, TESTED_SENTENCES)
        return annotator.evaluate(self._tagged(text.originals), text.targets)

    def fit_context(
        self, texts: Iterable[Any] | str | PathLike[str], *, encoding: str | None = None
    ) -> None:
        """Train the `rnn` context, which is then saved with the pipeline.

        Parameters
        ----------
        texts : path, or iterable of strings, Docs or lists of words
            Sentences in the target language. Some 30,000 that resemble your texts work well.
        encoding : str, optional
            Of a file that is not UTF-8 or UTF-16.

        Examples
        --------
        >>> nlp.get_pipe("vecmap").fit_context(["die Katze schläft", "der Hund schläft"])
        """
        from spacy_vecmap.pipeline.rnn.training import as_rows, train_rnn

        bound = self._bound()
        bound.rnn = train_rnn(as_rows(texts, bound.translator.vocab, encoding), bound.translator)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Any]] | None = None,
        *,
        nlp: Language | None = None,
        target: Any = None,
        word_pairs: Any = None,
        parallel: Any = None,
        terms: Any = None,
        texts: Any = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Fit from `[initialize.components.vecmap]`. With no settings, keep the map as it is.

        Parameters
        ----------
        get_examples, nlp
            Passed by spaCy.
        target, word_pairs, parallel
            As for `fit`.
        terms
            As for `add_terms`.
        texts
            As for `fit_context`.
        settings : dict, optional
            The keywords of `fit`.
        """
        settings = settings or {}
        if nlp is not None:
            self._nlp = weakref.ref(nlp)
        if target is not None and texts is not None:
            self._fit(target, word_pairs, parallel, **settings)
        elif target is not None:
            self.fit(target, word_pairs, parallel=parallel, **settings)
        elif word_pairs is not None or parallel is not None:
            given = "word_pairs" if parallel is None else "parallel text"
            raise ValueError(f"[initialize.components.{self.name}] has {given} but no target.")
        if terms is not None:
            self.add_terms(terms, encoding=settings.get("encoding"))
        if texts is not None:
            self.fit_context(texts, encoding=settings.get("encoding"))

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
        if not self._map and container.is_saved_map(Path(path)) and _holds_map(Path(path)):
            raise FileExistsError(f"{path} holds a map, and this component has none: fit it first.")
        container.write_folder(Path(path), self._state())

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "VecMap":
        is_empty = Path(path).is_dir() and not any(Path(path).iterdir())  # version 1, with no map
        return self if is_empty else self._restore(container.read_folder(Path(path)))

    @checks_host
    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        return container.write_bytes(self._state())

    def from_bytes(self, data: bytes, *, exclude: Sequence[str] = ()) -> "VecMap":
        return self._restore(container.read_bytes(data)) if data else self

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = {"_map": None, "_annotator": None, "_terms": Terms(self._terms.tokenizer)}
        return self.__dict__ | rebuilt | {"_nlp": None, "saved": self._state(with_answers=False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = state.pop("saved")
        self.__dict__ |= state
        extensions.register(self.prefix)
        self._restore(saved)

    def check_host(self, vocab: Vocab) -> None:
        """Raise unless this vocab, of a pipeline that sourced the component, has its vectors."""
        if self._map and vocab.vectors is not self.vocab.vectors:
            translator = self._map.translator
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

    def _fit(
        self, target: Side, pairs: WordPairs | None, parallel: Parallel | None, **settings: Any
    ) -> ParallelText | None:
        """All but the RNN. Returns the parallel text, which that may learn from."""
        words = read_word_list(settings.pop("source_words", None), settings.get("encoding"))
        source, tagger = self._read_source(words), load_tagger(target)
        if self.base_forms and not (tagger and tagger(Doc(tagger.vocab, ["a"]))[0].lemma):
            raise no_lemmas()
        trained = TranslationMatrix(
            source.space(), tagger or target, source_words=words, **settings
        )
        text = None if parallel is None else trained.read_parallel(parallel, self._terms.tokenizer)
        trained.train(pairs, parallel=text)
        translator = self._learned(trained, source).translator
        name = target if isinstance(target, str | PathLike) else None  # let its table go
        self._adopt(BoundMap(TranslationMatrix.from_translator(translator, source, name), source))
        return text

    def _learned(self, matrix: TranslationMatrix, source: LiveSide) -> BoundMap:
        """If the matrix still has its parallel text, the token ranker learns from that."""
        bound = BoundMap(matrix, source)
        if matrix.alignment:
            from spacy_vecmap.pipeline.tuning import tune

            context: ContextName = "cbow" if self.context == "rnn" else self.context
            options, no_terms = Options(1, 0.0, context, False), Terms(self._terms.tokenizer)
            annotator = partial(Annotator, options=options, rnn=None, terms=no_terms)
            bound.translator = tune(bound.translator, matrix.alignment, self._tagged, annotator)
        return bound

    def _tagged(self, sentences: Sequence[Sentence]) -> list[Doc]:
        docs = [as_new_doc(sentence, self.vocab, self._terms.tokenizer) for sentence in sentences]
        return through_earlier(docs, self._nlp and self._nlp(), self)

    def _read_source(self, order: list[str] | None) -> LiveSide:
        return LiveSide(self.vocab, from_vocab(self.vocab, order, self._meta), word_list=order)

    def _adopt(self, bound: BoundMap) -> None:
        self._check_lemmas(bound)
        self._map = bound
        if self.context != "rnn" or bound.rnn:
            self._ready()

    def _bound(self) -> BoundMap:
        if self._map is None:
            raise ValueError(
                f"The {self.name!r} component has no map yet: call fit(target, word_pairs), set "
                f"its matrix, or give [initialize.components.{self.name}] a target."
            )
        return self._map

    def _check_lemmas(self, bound: BoundMap) -> None:
        if self.base_forms and (bound.translator.morphology or NO_MORPHOLOGY).lemmas is None:
            raise no_lemmas()

    def _options(self) -> Options:
        return Options(self.topn, self.min_score, self.context, self.base_forms)

    def _ready(self) -> Annotator:
        """The annotator for the map and the settings as they now are."""
        bound, options, old = self._bound(), self._options(), self._annotator
        translator, rnn = bound.translator, bound.rnn
        if old and old.translator is translator and old.rnn is rnn and old.options == options:
            return old
        if self.context == "rnn" and rnn is None:
            raise ValueError(
                "The rnn context has not been trained: call pipe.fit_context(texts) with "
                "sentences in the target language, or choose another context."
            )
        self._check_lemmas(bound)
        self._annotator = Annotator(translator, options, rnn, self._terms)
        extensions.register(self.prefix)
        extensions.attach(self.vocab, self.prefix, self._annotator)
        return self._annotator

    def _state(self, with_answers: bool = True) -> schema.State:
        """A setting that was changed as an attribute is saved with the value in the config."""
        state, configured, now = {}, asdict(self._configured), asdict(self._options())
        if self._map:
            self._check_lemmas(self._map)
            state = self._map.dump(with_answers)
        changed = {
            name: [configured[name], now[name]] for name in now if now[name] != configured[name]
        }
        return state | {"terms": self._terms.pairs(), "changed": changed}

    def _restore(self, state: schema.State) -> "VecMap":
        self._terms, self._annotator = Terms(self._terms.tokenizer, state.get("terms", ())), None
        for name, value in schema.changed_settings(state, asdict(self._options())).items():
            setattr(self, name, value)
        if "translator" in state:
            self._adopt(BoundMap.load(state, self._read_source(state.get("source_words"))))
        return self


def _holds_map(path: Path) -> bool:
    return "translator" in container.read_folder(path)


def no_lemmas() -> ValueError:
    return ValueError(
        "base_forms needs the target's lemmas, and this target has none: fit with a spaCy pipeline "
        "that has a working lemmatizer as the target, or leave base_forms off."
    )


def name_clash(first: str, second: str, prefix: str) -> ValueError:
    return ValueError(
        f"The components {first!r} and {second!r} would both write {prefix}translations: give one "
        'of them other attribute names, with config={"prefix": "de_"}.'
    )
