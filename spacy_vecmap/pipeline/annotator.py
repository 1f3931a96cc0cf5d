"""Writing candidates onto Docs, for one map and one choice of settings."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc, Token

from spacy_vecmap.inputs.space import token_forms
from spacy_vecmap.model.translator import Translator
from spacy_vecmap.pipeline.context import Context, Passage
from spacy_vecmap.pipeline.reader import Reader
from spacy_vecmap.pipeline.record import Record, make_record
from spacy_vecmap.pipeline.tokens import Tokens


class Annotator:
    def __init__(
        self, translator: Translator, topn: int, min_score: float, context: Context | None
    ) -> None:
        self.translator, self.topn, self.context = translator, topn, context
        self.reader = Reader(translator, max(topn, context.depth if context else 0), min_score)
        # Build the tables of variants now, so that the first Doc does not wait for them.
        translator.source.lexicon.variants("")
        translator.vocab.lexicon.variants("")

    def records(self, docs: Sequence[Doc], component: str, in_context: bool = True) -> list[Record]:
        tokens = Tokens.of(docs, self.reader.capitals_mark_names)
        distinct: dict[tuple[int, ...], int] = {}
        slots = [distinct.setdefault(key, len(distinct)) for key in tokens.keys]
        firsts = np.unique(slots, return_index=True)[1]
        readings = self.reader.read(list(distinct), lambda i: tokens.at(firsts[i]))

        translator, orders, depth = self.translator, "", 0
        if self.context and in_context and slots:
            depth = self.context.depth
            passage = Passage.of(tokens, np.array(slots), readings, depth, translator)
            order = np.argsort(-self.context(passage), axis=1, kind="stable")
            orders = (order + ord("0")).astype(np.uint8).tobytes().decode()

        records, bounds = [], tokens.doc_starts.tolist()
        for start, end in zip(bounds, bounds[1:], strict=False):
            own: dict[int, int] = {}
            own_slots = [own.setdefault(slot, len(own)) for slot in slots[start:end]]
            entries = [readings[slot].entry for slot in own]
            record = make_record(
                tokens.offsets[start:end], own_slots, entries, orders[start * depth : end * depth]
            )
            records.append(
                record | {"map": translator.id, "component": component, "topn": self.topn}
            )
        return records

    def mapped_vector(self, tokens: Sequence[Token]) -> np.ndarray:
        """The mean of the tokens' mapped vectors, as spaCy pools its own."""
        source = self.translator.source
        total = np.zeros(source.width, np.float32)
        for token in tokens:
            if word := source.find(*token_forms(token)):
                total += word.vector
        return total / max(len(tokens), 1) @ self.translator.translation_matrix
