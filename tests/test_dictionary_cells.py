"""Synonyms, notes and articles in a dictionary's cells, and the terms that only look like them."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import plant

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.lexicon import Lexicon
from spacy_vecmap.inputs.skipped import ARTICLES, NOTES, SYNONYMS


def lexicon(common, rare):
    return Lexicon([*common.split(), *range(100), "new", *range(100, 2000), *rare.split()])


LEXICONS = (
    lexicon(
        "the to of a I company",
        "car automobile horse run ice cream course Company Acme purchase order food die hard Hague "
        "Netherlands 1,000 yes,sir Inc. A1 B2",
    ),
    lexicon(
        "der die das l' sich",
        "Auto Wagen Pferd rennen laufen Eis Gesellschaft essen Essen eau 車 自動車 Ja,_Herr",
    ),
)


def read(tmp_path, rows, lexicons=LEXICONS):
    with (tmp_path / "pairs.tsv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(rows)
    return read_pairs(tmp_path / "pairs.tsv", lexicons=lexicons)


@pytest.mark.parametrize("mark", [", ", ",", "; ", ";", " / ", "、", "\n", ",\n"])
def test_synonyms_are_entries(tmp_path, mark):
    pairs, tally = read(tmp_path, [("car", f"Auto{mark}Wagen")])
    assert pairs == [("car", "Auto"), ("car", "Wagen")]
    assert tally["cells split into synonyms"].examples == [f"Auto{mark}Wagen"]


@pytest.mark.parametrize(
    ("left", "right", "sources", "targets"),
    [
        ("horse", "Pferd {n} [zool.]", "horse", "Pferd"),
        ("run (fast, far)", "rennen", "run", "rennen"),
        ("to run", "laufen", "run", "laufen"),
        ("(to) run", "laufen <lief; gelaufen>", "run", "laufen"),
        ("horse", "das Pferd", "horse", "Pferd"),
        ("a horse", "das Pferd, -e", "horse", "Pferd"),
        ("horse", "Pferd, das", "horse", "Pferd"),
        ("the food", "das Essen", "food", "Essen"),
        ("water", "l’eau (f)", "water", "eau"),
        ("the", "der, die, das", "the", "der|die|das"),
        ("car; automobile", "das Auto {n}, der Wagen (alt)", "car|automobile", "Auto|Wagen"),
        ("purchase order; PO", "Bestellung, Auftrag", "purchase order|PO", "Bestellung|Auftrag"),
        ("purchase\norder", "offene\nBestellung", "purchase order", "offene Bestellung"),
        ("kit", "A1, B2", "kit", "A1, B2"),
        ("A1, B2", "Satz", "A1|B2", "Satz"),
    ],
)
def test_a_cell_gives_its_words(tmp_path, left, right, sources, targets):
    expected = [(a, b) for a in sources.split("|") for b in targets.split("|")]
    assert read(tmp_path, [(left, right)])[0] == expected


TERMS = [
    ("ice cream", "Eis"),
    ("of course", "natürlich"),
    ("die hard", "zäh sein"),
    ("purchase order", "Bestellung"),
    ("Acme X-200 (EU)", "Acme X-200 (Europa)"),
    ("Acme (US)", "Acme (USA)"),
    ("Acme Widget (large)", "Acme Gerät (groß)"),
    ("Acme, Inc.", "Acme, Inc. (USA)"),
    ("Johnson, Smith", "Johnson, Smith"),
    ("Bolt M8, 20 mm", "Schraube M8, 20 mm"),
    ("the Company", "die Gesellschaft"),
    ("The Hague", "Den Haag"),
    ("research, development and testing", "Forschung, Entwicklung und Prüfung"),
    ("1,000", "2,5"),
    ("yes,sir", "Ja, Herr"),
    ("401(k)", "km/h"),
    ("(c)", "<script>"),
    (";", ","),
]


def test_terms_names_and_whole_keys_stay_as_typed(tmp_path):
    assert read(tmp_path, TERMS) == (TERMS, {})


def test_any_frequent_word_that_leads_many_cells_is_removed(tmp_path):
    verbs = [(f"verb{letter}", f"zeitwort{letter}") for letter in "abcdefghijkl"]
    rows = [(f"new {left}", f"sich {right}") for left, right in verbs]
    assert read(tmp_path, rows)[0] == [(f"new {left}", right) for left, right in verbs]
    assert read(tmp_path, rows[:3])[0] == rows[:3]


def test_cells_stay_whole_without_the_tables_and_from_python(tmp_path):
    rows = [("to run (fast)", "laufen, rennen")]
    assert read(tmp_path, rows, None)[0] == read_pairs(rows, lexicons=LEXICONS)[0] == rows


pieces = st.sampled_from(
    [*"()[]{}<>,;、\n", " ", " ", " / ", "the ", "das", "Auto", "run", "-", "7"]
)
cells = st.lists(pieces, min_size=1, max_size=6).map("".join).map(str.strip).filter(bool)


@given(cells, cells)
def test_no_row_is_lost_and_no_word_is_made_up(tmp_path, left, right):
    pairs = read(tmp_path, [("dog", "Hund"), (left, right)])[0][1:]
    assert pairs
    for pair in pairs:
        for entry, cell in zip(pair, (left, right), strict=True):
            assert entry == entry.strip() != ""
            assert all(word in cell for word in entry.split())


def test_a_fit_answers_with_each_synonym_and_reports_the_changes(tmp_path):
    named = [("car", "Auto"), ("wagon", "Wagen"), ("run", "laufen"), ("to", "das")]
    world = plant(named=named)
    read(tmp_path, [("car", "das Auto {n}; Wagen"), ("to run", "laufen"), *world.pairs[4:60]])
    matrix = TranslationMatrix(world.source, world.target, tmp_path / "pairs.tsv")
    assert set(matrix.translate("car", 2)["car"]) == {"Auto", "Wagen"}
    assert matrix.candidates("run", 1) == {"run": [("laufen", 1)]}
    assert matrix.report.skipped.keys() == {SYNONYMS, NOTES, ARTICLES}
