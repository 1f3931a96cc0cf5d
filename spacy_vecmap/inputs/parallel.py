"""Translated sentences from anywhere, as a bounded sample that is cut into words."""

import heapq
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from hashlib import blake2b
from os import PathLike
from typing import Any

from spacy_vecmap.inputs.data_sheets import is_frame, read_frame
from spacy_vecmap.inputs.dictionary import Pair, files_of
from spacy_vecmap.inputs.lexicon import Lexicon
from spacy_vecmap.inputs.matching import look_swapped
from spacy_vecmap.inputs.parallel_files import read_files, two_columns
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import token_forms
from spacy_vecmap.inputs.tmx import Languages

MAX_SENTENCES, MAX_CELLS = 100_000, 25_000_000
"""The sample's bounds. A pair of sentences has a cell for each pair of their words."""
TESTED_SENTENCES = 5000  # in an evaluation; more would move no figure
MAX_WORDS, MAX_CHARACTERS = 120, 1500  # a longer segment is a paragraph, and aligns badly
TOO_LONG = f"sentence pairs of over {MAX_WORDS} words"
NOT_LETTERS = re.compile(r"[\W\d]+")

Parallel = Iterable[Any] | str | PathLike[str]
Sentence = Any
"""A string, a Doc, a Span or a list of words."""


@dataclass(frozen=True)
class ParallelText:
    """Distinct sentence pairs in a shuffled order that depends only on their text."""

    originals: list[Sentence]
    """The source sentences as they were given."""
    sources: list[list[str]]
    targets: list[list[str]]
    read: int
    skipped: Tally

    def __len__(self) -> int:
        return len(self.sources)


def read_parallel(
    parallel: Parallel,
    languages: Languages,
    lexicons: tuple[Lexicon, Lexicon],
    encoding: str | None = None,
    tokenizer: Callable[[str], Any] | None = None,
    limit: int = MAX_SENTENCES,
) -> ParallelText:
    """Strings are cut by each language's tokenizer, unless the source's own is given."""
    tally, originals, cells = Tally(), [], 0
    sample, read = _sample(_pairs(parallel, languages, encoding, tally), limit, tally)
    cutters = _Cutter(languages[0], tokenizer), _Cutter(languages[1])
    sources, targets = [], []
    for pair in progress(sample, "Tokenizing"):
        source, target = (cut(side) for cut, side in zip(cutters, pair, strict=True))
        if max(len(source), len(target)) > MAX_WORDS:
            tally.add(TOO_LONG, " ".join(source))
        elif (cells := cells + len(source) * len(target)) > MAX_CELLS:
            break
        else:
            originals.append(pair[0])
            sources.append(source)
            targets.append(target)
    if not sources:
        found = "; ".join(f"{entry.count:,} {reason}" for reason, entry in tally.items())
        raise ValueError(
            f"The parallel text has no usable pair of sentences ({found or 'it is empty'})."
        )
    _refuse_swapped(sources, targets, lexicons)
    return ParallelText(originals, sources, targets, read, tally)


def _pairs(
    parallel: Any, languages: Languages, encoding: str | None, tally: Tally
) -> Iterator[tuple[Sentence, Sentence]]:
    if is_frame(parallel):
        yield from two_columns((cells for _, cells in read_frame(parallel).rows), languages, tally)
    elif paths := files_of(parallel):
        yield from read_files(paths, languages, encoding, tally)
    else:
        for item in parallel.items() if isinstance(parallel, Mapping) else parallel:
            item = item.values() if isinstance(item, Mapping) else item
            pair = list(item) if isinstance(item, Iterable) and not isinstance(item, str) else []
            if len(pair) != 2 or not all(isinstance(side, Iterable) for side in pair):
                raise ValueError(
                    "Expected parallel text as a file, two files, or pairs of a sentence and its "
                    f"translation, found {str(item)[:60]!r}."
                )
            yield _tidied(pair[0]), _tidied(pair[1])


def _tidied(sentence: Sentence) -> Sentence:
    is_kept = isinstance(sentence, str) or hasattr(sentence, "vocab")
    return sentence if is_kept else list(map(str, sentence))


def _sample(
    pairs: Iterable[tuple[Sentence, Sentence]], limit: int, tally: Tally
) -> tuple[list[tuple[Sentence, Sentence]], int]:
    """The pairs with the highest hashes, which leaves out repeats, and the number read."""
    kept: dict[bytes, tuple[Sentence, Sentence]] = {}
    lowest: list[bytes] = []
    read = 0
    for pair in progress(pairs, "Reading sentences"):
        texts = [_plain(side) for side in pair]
        read += any(texts)
        if not all(texts):
            if any(texts):
                tally.add("sentence pairs with an empty side", max(texts))
        elif max(map(len, texts)) > MAX_CHARACTERS:
            tally.add(TOO_LONG, texts[0])
        elif (key := _hash(texts)) not in kept and (len(kept) < limit or key > lowest[0]):
            left, right = (t if isinstance(s, str) else s for s, t in zip(pair, texts, strict=True))
            kept[key] = left, right
            heapq.heappush(lowest, key)
            if len(kept) > limit:
                del kept[heapq.heappop(lowest)]
    return [kept[key] for key in sorted(kept)], read


def _plain(sentence: Sentence) -> str:
    text = sentence if isinstance(sentence, str) else " ".join(map(str, sentence))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _hash(texts: list[str]) -> bytes:
    """Sentences that differ only in numbers sort together, so none is held out from its twins."""
    parts = NOT_LETTERS.sub("", texts[0]).lower() or texts[0], "\t".join(texts)
    return b"".join(blake2b(p.encode(errors="replace"), digest_size=6).digest() for p in parts)


class _Cutter:
    """A sentence's words, each in the form by which its table is keyed."""

    def __init__(self, language: str | None, tokenizer: Callable[[str], Any] | None = None) -> None:
        self._tokenizer = cache(partial(_tokenizer, language, tokenizer))
        self._forms: dict[tuple[int, int], str] = {}

    def __call__(self, sentence: Sentence) -> list[str]:
        if isinstance(sentence, str):
            sentence = self._tokenizer()(sentence)
        if hasattr(sentence, "vocab"):
            doc = sentence if sentence.doc is sentence else sentence.as_doc()
            kinds = list(map(tuple, doc.to_array(["ORTH", "NORM"]).tolist()))
            for i, kind in enumerate(kinds):
                if kind not in self._forms:
                    self._forms[kind] = str(token_forms(sentence[i])[0])
            sentence = map(self._forms.__getitem__, kinds)
        return [word for word in sentence if word.strip()]


def _tokenizer(language: str | None, own: Callable[[str], Any] | None) -> Callable[[str], Any]:
    from spacy_vecmap.inputs.tokenizing import tokenizing_pipeline

    return own or tokenizing_pipeline(language or "xx").tokenizer


def _refuse_swapped(
    sources: list[list[str]], targets: list[list[str]], lexicons: tuple[Lexicon, Lexicon]
) -> None:
    """Each side's commonest words should be common in its own table."""
    left, right = (
        [w for w, _ in Counter(w for s in side[:2000] for w in s if w.isalpha()).most_common(200)]
        for side in (sources, targets)
    )
    pairs: list[Pair] = list(zip(left, right, strict=False))
    if look_swapped(pairs, *lexicons):
        raise ValueError(
            f"The parallel text's sides look swapped: the first has {', '.join(left[:3])}, which "
            "are words of the target. Put the source language first, or swap the two sides."
        )
