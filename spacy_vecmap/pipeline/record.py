"""How a Doc stores its candidates: one record of plain data, which every serialiser can carry.

The record stands under a token-style key at offset 0, so `Span.as_doc` and `Doc.from_docs` keep it
and move its offset. A token is matched by position and text together, so retokenizing cannot give
it another token's candidates.

    offsets  where each token starts          entries  [text, words, scores], once each
    slots    each token's entry               orders   for each token, a digit for each candidate
"""

from bisect import bisect_left
from functools import lru_cache
from typing import Any

from spacy.tokens import Doc, Token

from spacy_vecmap.model.translator import Candidate

Record = dict[str, Any]
_candidate = lru_cache(maxsize=1 << 16, typed=True)(Candidate)
"""Texts repeat their words, and new tuples by the million keep the garbage collector busy."""


def make_record(
    offsets: list[int], slots: list[int], entries: list[Any], orders: str = ""
) -> Record:
    return {"offsets": offsets, "slots": slots, "entries": entries, "orders": orders}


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
    if doc.user_data:
        for key in [
            key for key in doc.user_data if isinstance(key, tuple) and key[:2] == ("._.", name)
        ]:
            del doc.user_data[key]
    doc.user_data[key_of(name)] = record


def covers(record: Record, offset: int) -> bool:
    """Whether this character offset lies in the text that the record was made for."""
    if not record["slots"]:
        return False
    return 0 <= offset < record["offsets"][-1] + len(record["entries"][record["slots"][-1]][0])


def stored_candidates(record: Record, offset: int, token: Token) -> list[Candidate] | None:
    """The candidates of the token that started at this offset, if it had this token's text."""
    offsets = record["offsets"]
    i = bisect_left(offsets, offset)
    if i == len(offsets) or offsets[i] != offset:
        return None
    text, words, scores = record["entries"][record["slots"][i]]
    if text != token.text:
        return None
    depth = len(record["orders"]) // len(offsets)
    order = [*map(int, record["orders"][i * depth : (i + 1) * depth]), *range(depth, len(words))]
    return [_candidate(words[j], scores[j]) for j in order if j < len(words)][: record.get("topn")]
