"""The phrases in `doc.spans`, kept in place when the Doc is retokenized.

spaCy holds a span by its tokens' numbers and never moves it. After a merge it would cover other
words, or lie past the end and make the Doc impossible to save.
"""

from collections.abc import Iterator
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup


class PhraseSpans(SpanGroup):
    def __init__(self, doc: Doc, name: str, spans: list[Span]) -> None:
        super().__init__(doc, name=name, spans=spans)
        self._characters = [(span.start_char, span.end_char) for span in spans]
        self._tokens = len(doc)

    def _current(self) -> Any:
        if self._tokens != len(self.doc):
            self._tokens = len(self.doc)
            moved = [
                self.doc.char_span(*pair, alignment_mode="expand") for pair in self._characters
            ]
            # Reading bytes is the one way to empty a group: `del` crashes on the first span.
            self.from_bytes(
                SpanGroup(self.doc, name=self.name, spans=[*filter(None, moved)]).to_bytes()
            )
        return super()

    def __getitem__(self, i: int) -> Span:
        return self._current().__getitem__(i)

    def __iter__(self) -> Iterator[Span]:
        return self._current().__iter__()

    def to_bytes(self) -> bytes:
        return self._current().to_bytes()

    def copy(self, doc: Doc | None = None) -> SpanGroup:
        return self._current().copy(doc)
