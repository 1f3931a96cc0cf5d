"""A fitted model that follows its two sides, and may be finished only when it is first used."""

from threading import Lock
from typing import Any, NamedTuple, Protocol

import numpy as np

from spacy_vecmap.inputs.space import Space
from spacy_vecmap.model.report import FitReport, PendingReport, warn_of_problems
from spacy_vecmap.model.translator import Translator

_finishing = Lock()  # or each thread that asks first would build an index of its own


class Unfinished(Protocol):
    """A fit that has its W, and nothing else yet."""

    @property
    def w(self) -> np.ndarray: ...
    def finish(self) -> Translator: ...


class Binding(NamedTuple):
    """A model, and the two spaces that it answers from."""

    translator: Translator
    source: Space
    target: Space | None


class LiveModel:
    def __init__(self, model: Translator | Unfinished, source: Space, target: Space | None) -> None:
        self._model, self.source, self.target = model, source, target
        self._latest: Binding | None = None

    @property
    def fitted(self) -> Translator:
        """Over the spaces that it was fitted on."""
        if isinstance(model := self._model, Translator):
            return model
        with _finishing:
            if not isinstance(model := self._model, Translator):
                self._model = model = model.finish()
                warn_of_problems(model.report)
        return model

    @property
    def report(self) -> FitReport:
        if isinstance(self._model, Translator):
            return self._model.report
        return PendingReport(lambda: self.fitted.report)

    @property
    def w(self) -> np.ndarray:
        model = self._model
        return model.translation_matrix if isinstance(model, Translator) else model.w

    def is_over(self, source: Space, target: Space | None) -> bool:
        return source is self.source and (target is None or target is self.target)

    def over(self, source: Space, target: Space | None) -> Translator:
        """Over these spaces instead. With no target, the candidates stay as they are."""
        translator, latest = self.fitted, self._latest
        if self.is_over(source, target):
            return translator
        if latest and source is latest.source and target is latest.target:
            return latest.translator

        from spacy_vecmap.model.rebinding import with_source, with_target

        if target is not None and target is not self.target:
            translator = with_target(translator, target)
        if source is not self.source:
            translator = with_source(translator, source)
        self._latest = Binding(translator, source, target)
        return translator

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_model": self.fitted}
