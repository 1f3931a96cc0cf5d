"""How a Doc stores its candidates: one record of plain data, which every serialiser can carry.

The record stands under a token-style key at offset 0, so `Span.as_doc` and `Doc.from_docs` keep it
and move its offset. A token is matched by position and text together, so retokenizing cannot give
it another token's candidates. Stored Docs must stay readable: add fields, and change none.

    offsets  where each token starts
    slots    each token's entry
    entries  [text, words, scores], once each. In a phrase a fourth item is the distance, in
             characters, from the token that leads it.
    orders   for each token, a character for the place among the words of each candidate
    scores   likewise their scores in ten-thousandths, for entries that have none of their own
    topn     if there is one, the most candidates to show
"""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Token

from spacy_vecmap.model.answers import Candidate
from spacy_vecmap.pipeline.spans import PhraseSpans

Record = dict[str, Any]
ZERO = ord("0")


class Stored(NamedTuple):
    candidates: list[Candidate]
    leader: int
    """Where the token starts that leads this one's phrase: as a rule, this token itself."""


def make_record(offsets: list[int], slots: list[int], entries: list[Any]) -> Record:
    return {"offsets": offsets, "slots": slots, "entries": entries, "orders": ""}


def as_characters(numbers: np.ndarray) -> str:
    return (numbers + ZERO).astype("<u4").tobytes().decode("utf-32-le")


def key_of(name: str, offset: int = 0) -> Any:
    return ("._.", name, offset, None)


def records_of(doc: Doc, name: str) -> list[tuple[int, Record]]:
    """The Doc's records with their offsets: several, if it was joined from several Docs."""
    whole = doc.user_data.get(key_of(name))
    if (
        whole
        and len(whole["slots"]) == len(doc)
        and (not doc or whole["offsets"][-1] == doc[-1].idx)
    ):
        return [(0, whole)]
    data: dict[Any, Any] = doc.user_data
    return [
        (key[2], record)
        for key, record in data.items()
        if isinstance(key, tuple)
        and len(key) == 4
        and key == key_of(name, key[2])
        and key[2] is not None
    ]


def store(doc: Doc, name: str, record: Record) -> None:
    """Replace any earlier records, and list the phrases under the same name in `doc.spans`."""
    if doc.user_data:
        for key in [
            key for key in doc.user_data if isinstance(key, tuple) and key[:2] == ("._.", name)
        ]:
            del doc.user_data[key]
    doc.user_data[key_of(name)] = record
    spans = [doc[start:end] for start, end in _phrases(record)]
    doc.spans[name] = PhraseSpans(doc, name, spans) if spans else []


def _phrases(record: Record) -> list[tuple[int, int]]:
    """The runs of tokens that were translated as one. A verb's distant particle makes no run."""
    offsets, entries = record["offsets"], record["entries"]
    ends: dict[int, int] = {}
    if max(map(len, entries), default=0) > 3:
        for i, slot in enumerate(record["slots"]):
            if len(entries[slot]) > 3 and entries[slot][3] > 0:
                first = bisect_left(offsets, offsets[i] - entries[slot][3])
                between = record["slots"][ends.get(first, first + 1) : i]
                if all(entries[other][0].isspace() for other in between):
                    ends[first] = i + 1
    return list(ends.items())


def covers(record: Record, offset: int) -> bool:
    """Whether this character offset lies in the text that the record was made for."""
    if not record["slots"]:
        return False
    return 0 <= offset < record["offsets"][-1] + len(record["entries"][record["slots"][-1]][0])


def stored(record: Record, offset: int, token: Token) -> Stored | None:
    """What the token that started at this offset got, if it had this token's text."""
    offsets = record["offsets"]
    i = bisect_left(offsets, offset)
    if i == len(offsets) or offsets[i] != offset:
        return None
    text, words, scores, *distance = record["entries"][record["slots"][i]]
    if text != token.text:
        return None
    depth = len(record["orders"]) // len(offsets)
    own = slice(i * depth, (i + 1) * depth)
    order = [ord(place) - ZERO for place in record["orders"][own]]
    if scores or not words:
        found = [(j, scores[j]) for j in (*order, *range(depth, len(words))) if j < len(words)]
    else:
        chances = zip(order, record["scores"][own], strict=True)
        found = [(j, (ord(score) - ZERO) / 10_000) for j, score in chances if j < len(words)]
    candidates = [Candidate(words[j], score) for j, score in found[: record.get("topn")]]
    return Stored(candidates, token.idx - sum(distance))
