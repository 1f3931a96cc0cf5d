"""`translations` and `mapped_vector` on Token, Span and Doc.

Extensions are global to the process, so the getters hold only a prefix. They find the map through
the Doc's vocab, or else by its id among the maps that are alive.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from spacy_vecmap.model.translator import Candidate
from spacy_vecmap.pipeline.annotator import Annotator
from spacy_vecmap.pipeline.record import (
    Record,
    covers,
    key_of,
    make_record,
    records_of,
    stored_candidates,
)

_alive: WeakSet[Annotator] = WeakSet()


def register(prefix: str) -> None:
    accessors: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "translations": (translations, _set_translations),
        "mapped_vector": (mapped_vector, _refuse),
    }
    for owner in (Token, Span, Doc):
        for name, (getter, setter) in accessors.items():
            existing: Any = owner.get_extension(prefix + name)
            if existing is None:
                bound: dict[str, Any] = {
                    "getter": partial(getter, prefix=prefix),
                    "setter": partial(setter, prefix=prefix),
                }
                owner.set_extension(prefix + name, **bound)
            elif getattr(existing[2], "func", None) is not getter:
                raise ValueError(
                    f"Other code has already registered {owner.__name__}._.{prefix}{name}: give "
                    'the vecmap component other names, with config={"prefix": "vecmap_"}.'
                )


def attach(vocab: Vocab, prefix: str, annotator: Annotator) -> None:
    _alive.add(annotator)
    attached(vocab)[prefix] = annotator


def attached(vocab: Any) -> dict[str, Annotator]:
    return vocab.cfg.setdefault("vecmap", {})


def translations(target: Token | Span | Doc, prefix: str = "") -> Any:
    records = records_of(target.doc, prefix + "translations")
    if isinstance(target, Token):
        return _candidates(target, records, prefix)
    return [_candidates(token, records, prefix) for token in target]


def mapped_vector(target: Token | Span | Doc, prefix: str = "") -> np.ndarray:
    records, tokens = (
        records_of(target.doc, prefix + "translations"),
        [target] if isinstance(target, Token) else target,
    )
    if len(records) > 1 and len(tokens):
        ends = {tokens[0].idx, tokens[-1].idx}
        records = [
            (at, r)
            for at, r in records
            if any(covers(r, i - at) for i in ends) or min(ends) <= at <= max(ends)
        ]
    return _annotator(target.doc, records, prefix, "mapped_vector").mapped_vector(tokens)  # type: ignore[arg-type]


def _candidates(token: Token, records: list[tuple[int, Record]], prefix: str) -> list[Candidate]:
    around = [(at, record) for at, record in records if covers(record, token.idx - at)]
    found = [
        (record.get("map"), candidates)
        for at, record in around
        if (candidates := stored_candidates(record, token.idx - at, token)) is not None
    ]
    if len({map_id for map_id, _ in found} - {None}) <= 1 and found:
        return found[0][1]
    if not around:
        raise ValueError(
            f"{token.text!r} has no {prefix}translations, as its text has not been through the "
            "vecmap component: run the pipeline, and keep user data when you copy or store a Doc."
        )
    # The token was merged or split since: read it anew, by itself.
    annotator = _annotator(
        token.doc, around, prefix, f"translations for the new token {token.text!r}"
    )
    window = token.doc[max(token.i - 1, 0) : token.i + 2]
    (record,) = annotator.records([window.as_doc()], "", in_context=False)
    return stored_candidates(record, token.idx - window.start_char, token) or []


def _annotator(doc: Doc, records: list[tuple[int, Record]], prefix: str, what: str) -> Annotator:
    ids = {record.get("map") for _, record in records} - {None}
    if len(ids) > 1:
        raise ValueError(
            f"Cannot compute {what}: this text was joined from Docs of different maps."
        )
    own = attached(doc.vocab).get(prefix)
    if own and ids <= {own.translator.id}:
        return own
    for annotator in list(_alive):
        if annotator.translator.id in ids:
            return annotator
    raise ValueError(
        f"Computing {what} needs the map that annotated this Doc, and it is not loaded: load that "
        "pipeline with spacy.load, and read the Doc with its vocab."
    )


def _set_translations(target: Token | Span | Doc, value: Any, prefix: str) -> None:
    """Take back what `Doc.to_json` gave: a list for each token, and the record itself."""
    name, doc = prefix + "translations", target.doc
    if isinstance(target, Doc) and len(value) == len(doc):
        entries = [
            [t.text, [w for w, _ in found], [s for _, s in found]]
            for t, found in zip(doc, value, strict=True)
        ]
        doc.user_data[key_of(name)] = make_record(
            [t.idx for t in doc], list(range(len(doc))), entries
        )
    elif isinstance(target, Token) and isinstance(value, dict) and "entries" in value:
        current = doc.user_data.setdefault(key_of(name), value)
        if current.setdefault("map", value.get("map")) != value.get("map"):
            current["map"] = "several"
    else:
        _refuse(target, value, prefix)


def _refuse(target: Token | Span | Doc, value: Any, prefix: str) -> None:
    raise AttributeError(
        f"The component computes this attribute. Only doc._.{prefix}translations can be set, "
        "to one list of (word, score) pairs for each token."
    )
