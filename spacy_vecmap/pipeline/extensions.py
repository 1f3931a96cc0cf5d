"""`translations`, `translation` and `mapped_vector` on Token, Span and Doc.

Extensions are global to the process, so the getters hold only a prefix. They find the map through
the Doc's vocab, or else by its id among the maps that are alive.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from spacy_vecmap.model.answers import Candidate
from spacy_vecmap.pipeline.annotator import Annotator
from spacy_vecmap.pipeline.record import (
    Record,
    Stored,
    covers,
    key_of,
    make_record,
    records_of,
    stored,
)

_alive: WeakSet[Annotator] = WeakSet()


def register(prefix: str) -> None:
    accessors: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "translations": (translations, _set_translations),
        "translation": (translation, _set_translation),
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
            # `translation` is a name that other code often has, and the component can do without.
            elif getattr(existing[2], "func", None) is not getter and getter is not translation:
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
        return _read(target, records, prefix).candidates
    return [_read(token, records, prefix).candidates for token in target]


def translation(target: Token | Span | Doc, prefix: str = "") -> str:
    passage = target.doc[target.i : target.i + 1] if isinstance(target, Token) else target
    return " ".join(str(found[0].word) for _, found in units(passage, prefix) if found)


def units(passage: Span | Doc, prefix: str) -> list[tuple[list[Token], list[Candidate]]]:
    """The tokens with their candidates. Those that were translated as one come together, once."""
    records = records_of(passage.doc, prefix + "translations")
    found: dict[int, tuple[list[Token], list[Candidate]]] = {}
    for token in passage:
        candidates, leader = _read(token, records, prefix)
        tokens, shown = found.setdefault(leader, ([], candidates))
        if shown != candidates:  # its leader has been merged or split since
            tokens = found.setdefault(token.idx, ([], candidates))[0]
        tokens.append(token)
    return list(found.values())


def text_of(tokens: list[Token]) -> str:
    """As `purchase order`, or `gave … up`."""
    doc, pieces = tokens[0].doc, [tokens[0].text]
    for before, token in pairwise(tokens):
        is_gap = not all(other.is_space for other in doc[before.i + 1 : token.i])
        pieces.append(
            (" … " if is_gap else " " * (before.idx + len(before) < token.idx)) + token.text
        )
    return "".join(pieces)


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


def _read(token: Token, records: list[tuple[int, Record]], prefix: str) -> Stored:
    if len(records) == 1 and (own := stored(records[0][1], token.idx - records[0][0], token)):
        return own
    around = [(at, record) for at, record in records if covers(record, token.idx - at)]
    found = [(r.get("map"), own) for at, r in around if (own := stored(r, token.idx - at, token))]
    if len({map_id for map_id, _ in found} - {None}) <= 1 and found:
        return found[0][1]
    if not around:
        raise ValueError(
            f"{token.text!r} has no {prefix}translations, as its text has not been through the "
            "vecmap component: run the pipeline, and keep user data when you copy or store a Doc."
        )
    # The token was merged or split since: read it anew, with only its neighbours around it.
    what = f"translations for the new token {token.text!r}"
    window = token.doc[max(token.i - 1, 0) : token.i + 2]
    (record,) = _annotator(token.doc, around, prefix, what).records([window.as_doc()], "")
    return stored(record, token.idx - window.start_char, token) or Stored([], token.idx)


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
    """Take back what `Doc.to_json` gave: a list for each token, and then the records themselves."""
    name, doc = prefix + "translations", target.doc
    if isinstance(target, Doc) and len(value) == len(doc):
        leaders = {t.i: span.start_char for span in doc.spans.get(name, ()) for t in span}
        entries = [
            [t.text, [w for w, _ in found], [s for _, s in found], t.idx - leaders.get(t.i, t.idx)]
            for t, found in zip(doc, value, strict=True)
        ]
        offsets = [token.idx for token in doc]
        doc.user_data[key_of(name)] = make_record(offsets, list(range(len(doc))), entries)
    elif isinstance(target, Token) and isinstance(value, dict) and "entries" in value:
        current = doc.user_data.setdefault(key_of(name), value)
        if value["offsets"] == current["offsets"] and "map" not in current:
            doc.user_data[key_of(name)] = value  # it is the whole Doc's, and knows more
        elif current.setdefault("map", value.get("map")) != value.get("map"):
            current["map"] = "several"
    else:
        _refuse(target, value, prefix)


def _set_translation(target: Token | Span | Doc, value: Any, prefix: str) -> None:
    """`Doc.from_json` sets it too, before the records from which it follows."""
    records = records_of(target.doc, prefix + "translations")
    if not isinstance(target, Doc) or any("map" in record for _, record in records):
        _refuse(target, value, prefix)


def _refuse(target: Token | Span | Doc, value: Any, prefix: str) -> None:
    raise AttributeError(
        f"The component computes this attribute. Only doc._.{prefix}translations can be set, "
        "to one list of (word, score) pairs for each token."
    )
