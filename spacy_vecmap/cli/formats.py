"""Annotated Docs as bytes, a shard at a time, and shards joined into one stream."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.tokens import Doc, DocBin

from spacy_vecmap.cli.outputs import Output
from spacy_vecmap.display.gloss import CLOSING, gloss, template
from spacy_vecmap.display.tables import candidate_table
from spacy_vecmap.pipeline.extensions import text_of, units

Annotated = Iterable[tuple[Doc, dict[str, Any]]]
SUFFIXES = {"table": ".txt", "jsonl": ".jsonl", "docbin": ".spacy", "html": ".html"}
DOCBIN_INTEGERS = range(-(2**63), 2**64)


def choose(kind: str | None, file: Output | None, default: str) -> str:
    """The format that was asked for, or else that of the file's suffix."""
    if kind is None and file:
        by_suffix = {suffix: kind for kind, suffix in SUFFIXES.items()} | {".json": "jsonl"}
        if not (suffix := file.suffix(by_suffix)):
            raise ValueError(
                f"Cannot tell what {file.path} should hold: end it in {', '.join(by_suffix)} or, "
                "for a folder, a slash; or give --format."
            )
        return by_suffix[suffix]
    if kind and kind not in SUFFIXES:
        raise ValueError(f"Unknown format {kind!r}: give --format as one of {', '.join(SUFFIXES)}.")
    return kind or default


def render(docs: Annotated, prefixes: list[str], kind: str) -> bytes:
    """Each Doc comes with the other fields of its JSONL line, which are passed on."""
    if kind == "docbin":
        docbin = DocBin(store_user_data=True)
        for doc, fields in docs:
            doc.user_data.update(json.loads(json.dumps(fields), parse_int=_storable))
            docbin.add(doc)
        return docbin.to_bytes()
    write = {"table": _table, "jsonl": _json_line, "html": _html}[kind]
    return "".join(write(doc, fields, prefixes) for doc, fields in docs).encode()


def joined(shards: Iterable[bytes], kind: str) -> Iterator[bytes]:
    if kind == "docbin":
        docbin = DocBin(store_user_data=True)
        for shard in shards:
            docbin.merge(DocBin(store_user_data=True).from_bytes(shard))
        yield docbin.to_bytes()
    elif kind == "html":
        yield template().opening().encode()
        yield from shards
        yield CLOSING.encode()
    else:
        yield from shards


def _storable(digits: str) -> int | str:
    return int(digits) if int(digits) in DOCBIN_INTEGERS else digits


def _table(doc: Doc, fields: dict[str, Any], prefixes: list[str]) -> str:
    rows = ([(text_of(tokens), found) for tokens, found in units(doc, p)] for p in prefixes)
    return "".join(candidate_table(u for u in row if u[0].strip()) + "\n" for row in rows)


def _html(doc: Doc, fields: dict[str, Any], prefixes: list[str]) -> str:
    return "".join(gloss(doc, prefix).body for prefix in prefixes)


def _json_line(doc: Doc, fields: dict[str, Any], prefixes: list[str]) -> str:
    tokens: list[dict[str, Any]] = [{"text": token.text, "start": token.idx} for token in doc]
    for prefix in prefixes:
        for (first, *others), candidates in units(doc, prefix):
            tokens[first.i][prefix + "translations"] = [c._asdict() for c in candidates]
            if others:
                tokens[first.i][prefix + "phrase"] = text_of([first, *others])
            for other in others:
                tokens[other.i] |= {prefix + "translations": [], prefix + "part_of": first.idx}
    # A line's own "tokens", as annotation tools write, are not ours to replace.
    ours = "vecmap_tokens" if "tokens" in fields else "tokens"
    return json.dumps({"text": doc.text, **fields, ours: tokens}, ensure_ascii=False) + "\n"
