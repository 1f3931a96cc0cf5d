import csv
import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import plant

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.cli.outputs import Output
from spacy_vecmap.inputs import dictionary
from spacy_vecmap.inputs.dictionary import read_pairs

PAIRS = [
    ("dog", "Hund"),
    ("door", "Tür"),
    ("007", "7"),
    ("NA", "null"),
    ("#tag", "größer"),
    ("cat", "Katze"),
]


def lines(pattern):
    return "".join(pattern.format(a, b, i) for i, (a, b) in enumerate(PAIRS))


CLEAN = lines("{0}\t{1}\n")
SAME = {
    **{
        name: lines("{0}" + mark + "{1}\n")
        for name, mark in {
            "space": " ",
            "spaces": "   ",
            "comma": ",",
            "comma space": ", ",
            "semicolon": ";",
            "tabs": "\t\t",
        }.items()
    },
    "quoted": lines('"{0}","{1}"\r\n'),
    "old mac": lines("{0}\t{1}\r"),
    "padded": lines(" {0} \t {1}\xa0\n\n"),
    "empty rows": lines("{0};{1};;\n;;;\n"),
    "empty first column": lines(",{0},{1}\n"),
    "scores": lines("{0} {1} 0.{2}\n"),
    "decimal commas": lines("{0};{1};0,{2}\n"),
    "notes": lines('{0},{1},"a note,\nover two lines"\n'),
    "header": "source\ttarget\n" + CLEAN,
    "language header": "English\tGerman\n" + CLEAN,
    "title and header": "My word list\n\nen,de\n" + lines("{0},{1}\n"),
    "title with a comma": "Words, second draft\nEnglish,German\n" + lines("{0},{1}\n"),
    "unknown header over scores": "anglų\tvokiečių\tsvoris\n" + lines("{0}\t{1}\t{2}\n"),
    "named columns": "score,target,source\n" + lines("0.5,{1},{0}\n"),
    "pandas": ",en,de\n" + lines("{2},{0},{1}\n"),
    "excel hint": "sep=;\n" + lines("{0};{1}\n"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
}


def read(tmp_path, content, encoding=None, name="pairs.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_pairs(tmp_path / name, encoding)


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_gives_the_same_pairs(tmp_path, form):
    assert read(tmp_path, SAME[form])[0] == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_encodings(tmp_path, encoding):
    assert read(tmp_path, gzip.compress(CLEAN.encode(encoding)), name="pairs.gz")[0] == PAIRS


@pytest.mark.parametrize(
    ("pair", "encoding"), [(("door", "Tür"), "cp1252"), (("犬", "dog"), "shift_jis")]
)
def test_legacy_encodings_are_named_and_never_garbled(tmp_path, pair, encoding):
    content = "\t".join(pair).encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding)[0] == [pair]


@pytest.mark.parametrize("mark", ["\t", " "])
def test_punctuation_as_keys(tmp_path, mark):
    pairs = [(",", ","), ('"', '"'), (";", ";"), *PAIRS, ("'", '"'), ('"a', 'b"')]
    assert read(tmp_path, "".join(f"{a}{mark}{b}\n" for a, b in pairs))[0] == pairs


def test_three_words_on_a_line_are_reported_and_never_guessed(tmp_path):
    pairs, skipped = read(tmp_path, lines("{0} {1}\n") + "ice cream Eis\n")
    assert pairs == PAIRS
    assert skipped["lines that are not one clear pair"].examples == ["line 7: ice cream Eis"]


def test_codes_that_look_like_headings_are_pairs(tmp_path):
    assert len(read(tmp_path, "sku1,id9\nsku2,id8\n")[0]) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "empty"), ("\n \n", "empty"), ("dog\ncat\n", "no pair"), (b"PK\3\4\0\0\0", "text")],
)
def test_files_without_pairs(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_PAIRS", 3)
    with pytest.raises(ValueError, match="limit"):
        read(tmp_path, CLEAN)
    with pytest.raises(ValueError, match="limit"):
        read_pairs(iter(lambda: ("endless", "endlos"), None))


keys = st.text("abßé犬07,;|\"'=-#. ", min_size=1, max_size=6).map(str.strip).filter(bool)
dictionaries = st.lists(st.tuples(keys, keys), min_size=1, max_size=12, unique=True)


@given(dictionaries, st.sampled_from("\t,;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_the_reader_returns_the_pairs_that_were_written(tmp_path, pairs, separator, quoting):
    pairs = [*PAIRS, *(pair for pair in pairs if not any(key[0] == "'" for key in pair))]
    with (tmp_path / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(pairs)
    assert read_pairs(tmp_path / "pairs.csv")[0] == list(dict.fromkeys(pairs))


@given(dictionaries, st.sampled_from(["out.tsv", "out.csv"]))
def test_an_exported_dictionary_holds_no_formula_and_reads_back(tmp_path, pairs, name):
    Output(tmp_path / name).write_table(
        [("source", "target", "score"), *((a, b, 0.5) for a, b in pairs)]
    )
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        cells = [
            cell
            for row in csv.reader(file, delimiter="," if "csv" in name else "\t")
            for cell in row
        ]
    assert not any(cell[0] in "=+-@" for cell in cells)
    assert read_pairs(tmp_path / name)[0] == pairs


def test_case_and_phrases():
    named = [
        ("food", "Essen"),
        ("eat", "essen"),
        ("Dog", "Hund"),
        ("DOG", "HUND"),
        ("ice_cream", "Eis"),
        ("iPhone", "Handy"),
    ]
    world = plant(named=named)
    given = [
        ("food", "Essen"),
        ("eat", "essen"),
        ("dog", "hund"),
        ("ice cream", "eis"),
        ("iphone", "handy"),
        ("eat food", "Essen"),
    ]
    matrix = TranslationMatrix(world.source, world.target, given + world.pairs[6:])
    assert not matrix.report.skipped
    found = matrix.candidates([word for word, _ in given], topn=1)
    assert [best for (best,) in found.values()] == [
        (w, 1) for w in ("Essen", "essen", "Hund", "Eis", "Handy", "Essen")
    ]
