"""A translation memory's pairs of segments. Nothing is fetched, and no entity is expanded."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from spacy_vecmap.inputs.local_files import open_local
from spacy_vecmap.inputs.text_files import MAX_LINE

CODES = {"bpt": "", "ept": "", "it": "", "ut": "", "ph": " "}
"""Elements that hold the original's markup, and what stands in their place."""
BLOCK = 1 << 16  # bytes parsed at a time

Languages = tuple[str | None, str | None]
Unit = dict[str, str]
"""Segments by their language's tag."""


def read_tmx(path: Path, languages: Languages) -> Iterator[tuple[str, str]]:
    """A unit that lacks one of the languages has an empty side."""
    languages = (
        None if languages[0] == "xx" else languages[0],
        None if languages[1] == "xx" else languages[1],
    )
    reader, seen, is_found = _Reader(path), set[str](), False
    for unit in reader.units():
        seen |= unit.keys()
        if _are_distinct(languages):
            source, target = (_segment(unit, language) for language in languages)
        elif len(seen) > 2:
            raise ValueError(
                f"{path} holds {', '.join(sorted(seen))}, and the vectors do not say which two "
                "to read: export a memory of two languages."
            )
        elif not set(languages) - {None} <= set(map(_language, unit)):
            source = target = ""
        else:
            tags = sorted(unit, key=lambda tag: _is_target(tag, languages, reader.source))
            source, target, *_ = *map(unit.__getitem__, tags), "", ""
        is_found |= bool(source and target)
        yield source, target
    if not is_found:
        wanted = " and ".join(language or "another language" for language in languages)
        raise ValueError(
            f"{path} has no unit with both {wanted}. It holds "
            f"{', '.join(sorted(seen)) or 'no segment'}: export it with both."
        )


def _are_distinct(languages: Languages) -> bool:
    return len(set(languages) - {None}) == 2


def _language(tag: str) -> str:
    """`en` for `en-US`, in spaCy's codes."""
    code = re.split("[-_]", tag)[0]
    return "nb" if code == "no" else code


def _segment(unit: Unit, language: str | None) -> str:
    return next((text for tag, text in unit.items() if _language(tag) == language), "")


def _is_target(tag: str, languages: Languages, header: str) -> tuple[bool, ...]:
    return _language(tag) != languages[0], _language(tag) == languages[1], tag != header


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.source = path, ""
        self._finished: list[Unit] = []
        self._unit: Unit = {}
        self._open: list[str] = []
        self._tag = ""

    def units(self) -> Iterator[Unit]:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._text, self._refuse_entity
        parser.buffer_text = True
        try:
            with open_local(self.path) as file:
                while block := file.read(BLOCK):
                    parser.Parse(block)
                    yield from self._finished
                    self._finished.clear()
            parser.Parse(b"", True)
            yield from self._finished
        except (expat.ExpatError, LookupError, ValueError) as error:
            if str(self.path) in str(error):
                raise
            raise ValueError(
                f"{self.path} is not well-formed TMX ({error}): export it again, as UTF-8."
            ) from error

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "header":
            self.source = attributes.get("srclang", "").lower()
        elif name == "tuv":
            self._tag = attributes.get("xml:lang", attributes.get("lang", "")).lower()
            self._unit[self._tag] = ""
        self._text(CODES.get(name, ""))
        self._open.append(name)

    def _end(self, name: str) -> None:
        self._open.pop()
        if name == "tu":
            self._finished.append(self._unit)
            self._unit = {}

    def _text(self, text: str) -> None:
        if text and "seg" in self._open and CODES.keys().isdisjoint(self._open):
            self._unit[self._tag] = (self._unit.get(self._tag, "") + text)[:MAX_LINE]

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise ValueError(
            f"{self.path} declares the entity {name!r}, and entities are never expanded: write its "
            "text out, and remove the declaration."
        )
