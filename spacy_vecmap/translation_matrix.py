"""The names of `gensim.models.translation_matrix`, so that only the import has to change."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from gensim.models.translation_matrix import Space
from numpy.typing import ArrayLike

from spacy_vecmap.matrix import RandomState, TranslationMatrix

if TYPE_CHECKING:
    from gensim.models import Doc2Vec

__all__ = ["BackMappingTranslationMatrix", "Space", "TranslationMatrix"]


class BackMappingTranslationMatrix(TranslationMatrix):
    """Carries a newer Doc2Vec model's document vectors back into an older model's space.

    Parameters
    ----------
    source_lang_vec, target_lang_vec : Doc2Vec
        The older model and the newer one. As in gensim, the map runs from the target to the source.
    tagged_docs : iterable of TaggedDocument, optional
        Documents that both models have, to train on at once.
    random_state : int, RandomState or Generator, optional
        The same state gives the same map.

    Examples
    --------
    >>> matrix = BackMappingTranslationMatrix(old, new, documents)  # doctest: +SKIP
    >>> matrix.infer_vector(new.dv["a new tag"])  # doctest: +SKIP
    """

    source_lang_vec = TranslationMatrix.target_lang_vec
    target_lang_vec = TranslationMatrix.source_lang_vec

    def __init__(
        self,
        source_lang_vec: "Doc2Vec",
        target_lang_vec: "Doc2Vec",
        tagged_docs: Iterable[Any] | None = None,
        random_state: RandomState = None,
    ) -> None:
        super().__init__(target_lang_vec, source_lang_vec, tagged_docs, random_state)

    def train(self, tagged_docs: Iterable[Any]) -> np.ndarray:  # type: ignore[override]
        """Fit on the tags of these documents, and return W."""
        super().train((tag, tag) for doc in tagged_docs for tag in _tags(doc))
        return self.translator.translation_matrix

    def infer_vector(self, target_doc_vec: ArrayLike) -> np.ndarray:
        """A vector of the newer model, in the older one's space."""
        return self.transform(target_doc_vec)


def _tags(doc: Any) -> list[Any]:
    return [doc.tags] if isinstance(doc.tags, str) else doc.tags
