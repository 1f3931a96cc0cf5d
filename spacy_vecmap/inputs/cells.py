"""The entries in a dictionary's cells, which also hold synonyms, notes and articles.

The same cells may be a glossary's terms, so whatever looks like a name stays as it was typed.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from spacy_vecmap.inputs import skipped
from spacy_vecmap.inputs.lexicon import Lexicon
from spacy_vecmap.inputs.ranks import FUNCTION_WORDS, Lexicons, rank
from spacy_vecmap.inputs.skipped import Tally

MAX_CELL = 500  # characters: anything longer is an explanation
SHORT = 2  # words in a usual entry; a run of longer parts is one phrase with commas in it
OUTSIDE_BRACKETS = r"(?![^(\[{<（]*[)\]}>）])"
SEPARATOR = re.compile(rf"(?:[;；、，]|,? *\n| / ){OUTSIDE_BRACKETS}")
COMMA = re.compile(rf",{OUTSIDE_BRACKETS}")
NOTE = re.compile(r"\{[^{}]*\}|（[^（）]*）|(?<!\S)(\[[^][]*\]|\([^()]*\)|<[^<>]*>)(?!\w)")
QUALIFIER = re.compile(r"\(([^a-z]*[A-Z][^a-z]*|.*\d.*)\)")
"""Brackets that tell one term from another: `(EU)`, `(2 kg)`."""
COMPANY = re.compile(r"\b(Inc|Ltd|LLC|LLP|PLC|Co|Corp|GmbH|AG|Jr|Sr|S\.A)\.?$")
LEAD = re.compile(r"([^\W\d]+(?= )|l['’]) ?(\w.*)")
ARTICLES_AND_TO = """
    a an the to der die das ein eine le la les l' l’ un une el los las una il lo gli o os um uma
    het een ett att å
"""
ARTICLES = frozenset(ARTICLES_AND_TO.split())
"""Known from a single cell. Other frequent words, like the `of` of `of course`, need a habit."""
HABIT_CELLS, HABIT_SHARE = 10, 0.05  # no preposition leads so many of a word list's cells
HABIT_RANK = 60  # a glossary's own favourites, such as `new` or `data`, are rarer


def entries(
    cells: list[tuple[str, str]], lexicons: Lexicons | None, tally: Tally, are_terms: bool
) -> Iterator[tuple[str, str]]:
    """Each source synonym with each target synonym."""
    if not lexicons:
        yield from ((_one_line(left), _one_line(right)) for left, right in cells)
        return
    source, target = (
        _Column([pair[side] for pair in cells], lexicons[side], tally) for side in (0, 1)
    )
    for left, right in cells:
        left = _one_line(left)
        if "\n" in right and source.is_phrase(left):
            right = _one_line(right)  # a phrase's translation is more likely wrapped than a list
        if _is_copied_name(left, right) or source.is_defined_term(left):
            yield left, _one_line(right)
        else:
            is_idiom = are_terms and source.leads_unusually(left)
            yield from product(source.words(left, is_idiom), target.words(right, is_idiom))


def _is_copied_name(left: str, right: str) -> bool:
    """`Johnson, Smith` on both sides is a name to keep, while `Hotel {n}` is still a word."""
    return left == right and not left.islower() and "{" not in left


def _one_line(cell: str) -> str:
    return " ".join(cell.split()) if "\n" in cell else cell


class _Column:
    def __init__(self, cells: list[str], lexicon: Lexicon, tally: Tally) -> None:
        self.lexicon, self.tally = lexicon, tally
        leads = Counter(found[1] for found in map(LEAD.match, set(cells)) if found)
        enough = max(HABIT_CELLS, HABIT_SHARE * len(cells))
        self.habits = {
            lead
            for lead, count in leads.items()
            if count >= enough and (lead in ARTICLES or rank(lexicon, lead) < HABIT_RANK)
        }

    def words(self, cell: str, with_article: bool) -> list[str]:
        if cell.isalnum() or not cell.strip() or len(cell) > MAX_CELL or self._is_key(cell):
            return [_one_line(cell)]
        parts = self._synonyms(cell)
        if len(parts) > 1:
            self.tally.add(skipped.SYNONYMS, cell)
        words = list(map(self._without_notes, parts))
        return words if with_article else list(map(self._without_article, words))

    def leads_unusually(self, cell: str) -> bool:
        """`to go`, `a little`: an article or `to`, in a column that has no habit of them."""
        found = LEAD.match(cell)
        return bool(found and found[1] in ARTICLES and found[1] not in self.habits)

    def is_phrase(self, cell: str) -> bool:
        return " " in self._after_article(NOTE.sub("", cell[:MAX_CELL]).strip())

    def is_defined_term(self, cell: str) -> bool:
        """`the Company`, as in a contract: a capital on a word that is mostly written without."""
        found = LEAD.match(cell)
        if not found or found[1] not in ARTICLES or not (word := found[2].split()[0]).istitle():
            return False
        capital, plain = (self.lexicon.positions.get(w, math.inf) for w in (word, word.lower()))
        return self._is_cased and 2 * plain < capital

    @cached_property
    def _is_cased(self) -> bool:
        return any(str(key).istitle() for key in self.lexicon.keys[: 10 * FUNCTION_WORDS])

    def _is_key(self, text: str) -> bool:
        return rank(self.lexicon, text) < math.inf

    def _synonyms(self, cell: str) -> list[str]:
        parts = [word for part in self._cut(cell, SEPARATOR) for word in self._cut(part, COMMA)]
        # A learner's list gives a noun's article or its plural ending after it: `Pferd, das, -e`.
        is_noun = parts[0].split()[-1].istitle()
        grammar = {part for part in parts[1:] if is_noun and (part in ARTICLES or part[0] in "-¨")}
        if grammar:
            self.tally.add(skipped.NOTES, cell)
        return parts[:1] + [part for part in parts[1:] if part not in grammar]

    def _cut(self, text: str, mark: re.Pattern[str]) -> list[str]:
        """The items of a list of words, or else the whole: `Acme, Inc.`, `Bolt M8, 20 mm`."""
        parts = [part.strip() for part in mark.split(text) if part.strip()]
        bare = [NOTE.sub("", part).strip() for part in parts]
        are_words = all(re.search(r"[^\W\d]", part) for part in bare)
        are_short = 2 * sum(len(self._after_article(b).split()) <= SHORT for b in bare) > len(bare)
        is_name = mark is COMMA and any(
            COMPANY.search(part) or (re.search(r"[\d&]", part) and not self._is_key(part))
            for part in bare
        )
        is_list = len(parts) > 1 and are_words and not is_name and (are_short or mark is SEPARATOR)
        return parts if is_list and not self._is_key(text) else [_one_line(text)]

    def _without_notes(self, text: str) -> str:
        bare = NOTE.sub(lambda note: note[0] if QUALIFIER.fullmatch(note[0]) else " ", text)
        if bare == text or not (words := bare.split()) or self._is_key(text):
            return text
        is_name = re.search(r"\d", bare) or len(words) > 1 and all(w[0].isupper() for w in words)
        if is_name and "{" not in text:
            return text
        self.tally.add(skipped.NOTES, text)
        return " ".join(words)

    def _without_article(self, text: str) -> str:
        if (word := self._after_article(text)) != text:
            self.tally.add(skipped.ARTICLES, text)
        return word

    def _after_article(self, text: str) -> str:
        found = LEAD.fullmatch(text)
        if not found or self._is_key(text):
            return text
        lead, rest = found.groups()
        if not lead.islower() or rank(self.lexicon, lead.replace("’", "'")) >= FUNCTION_WORDS:
            return text
        if lead in self.habits and len(rest.split()) <= SHORT:
            return rest
        return rest if lead in ARTICLES and self._is_key(rest) else text
