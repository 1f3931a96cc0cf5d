"""The component's model: a matrix's, over the pipeline's own vectors."""

import warnings
from dataclasses import replace

from spacy_vecmap.inputs.sides import LiveSide
from spacy_vecmap.inputs.spacy_tables import load_tagger
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.rnn.search import Rnn
from spacy_vecmap.saving import schema


class BoundMap:
    """Follows the matrix if that is trained again, and the vocab if it gains words."""

    def __init__(self, matrix: TranslationMatrix, source: LiveSide) -> None:
        self.matrix, self._source = matrix, source
        self.rnn: Rnn | None = None
        self._translator = self._bind()

    @property
    def translator(self) -> Translator:
        if self.matrix.translator.retriever is not self._translator.retriever:
            if self.rnn or self._translator.token_ranker:
                again = "fit_context" if self.rnn else "fit with the parallel text"
                warnings.warn(
                    f"The map or its candidates changed: call {again} again.", stacklevel=1
                )
            self._translator, self.rnn = self._bind(), None
        elif (source := self._source.space()) is not self._translator.source:
            self._translator = self._translator.bound_to(source)
        return self._translator

    @translator.setter
    def translator(self, translator: Translator) -> None:
        self._translator = translator

    def _bind(self) -> Translator:
        """A matrix needs no tags for its candidates, so they are asked of its target here."""
        translator = self.matrix.translator.bound_to(self._source.space())
        if translator.morphology is None and (tagger := load_tagger(self.matrix.target_lang_vec)):
            from spacy_vecmap.training.morphology import fit_morphology

            return replace(translator, morphology=fit_morphology(translator, tagger))
        return translator

    def dump(self, with_answers: bool) -> schema.State:
        """Frequent words' answers are saved too, so that a pipeline is quick from its first Doc."""
        if with_answers:
            self._translator = self.translator.with_stored_answers()
        rnn = self.rnn and schema.RNN.dump(self.rnn.weights)
        return schema.dump(self.translator, with_source=False) | {"rnn": rnn}

    @classmethod
    def load(cls, state: schema.State, source: LiveSide) -> "BoundMap":
        translator = schema.load(state | {"source": None}, lambda _: source.space())
        bound = cls(TranslationMatrix.from_translator(translator, source), source)
        if state.get("rnn"):
            bound.rnn = Rnn(schema.RNN.load(state["rnn"]), bound.translator)
        return bound
