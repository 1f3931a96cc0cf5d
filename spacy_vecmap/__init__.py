"""Map one vector space onto another: word translation for gensim and spaCy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy_vecmap.display.gloss import gloss
    from spacy_vecmap.inputs.sample import load_sample
    from spacy_vecmap.matrix import TranslationMatrix
    from spacy_vecmap.model.answers import Candidate
    from spacy_vecmap.pipeline.component import VecMap
    from spacy_vecmap.training.audit import audit
    from spacy_vecmap.translation_matrix import BackMappingTranslationMatrix

__all__ = [
    "BackMappingTranslationMatrix",
    "Candidate",
    "TranslationMatrix",
    "VecMap",
    "audit",
    "gloss",
    "load_sample",
]

# spaCy imports this package whenever any pipeline is made, so nothing is loaded until it is used.
_MODULES = {
    "BackMappingTranslationMatrix": "translation_matrix",
    "Candidate": "model.answers",
    "TranslationMatrix": "matrix",
    "VecMap": "pipeline.component",
    "audit": "training.audit",
    "gloss": "display.gloss",
    "load_sample": "inputs.sample",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
