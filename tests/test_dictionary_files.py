"""Which rows and columns of a file are its pairs, in each format that people publish."""

import gzip
import json
import tracemalloc

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.lexicon import Lexicon

PAIRS = [("dog", "Hund"), ("door", "Tür"), ("007", "7"), ("NA", "null"), ("door", "Tor")]
CLEAN = "".join(f"{a}\t{b}\n" for a, b in PAIRS)
CODES = [("1000", "B0"), ("1001", "B7"), ("1002", "B3")]
PRODUCTS = "1000,B0,mug\n1001,B7,cup\n1002,B3,jug\n"


@pytest.fixture
def read(tmp_path):
    def read(content, source=None, target=None, name="pairs.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        lexicons = source and (Lexicon(source), Lexicon(target))
        return read_pairs(tmp_path / name, lexicons=lexicons)

    return read


@pytest.mark.parametrize("header", ["source,target,name", "source_id,Target ID,name", "old,new,x"])
def test_a_header_wins_over_what_looks_like_row_numbers(read, header):
    assert read(f"{header}\n{PRODUCTS}")[0] == CODES


def test_a_header_wins_over_the_tables(read):
    pairs = read("name,source,target\n" + PRODUCTS, [1000, 1001, 1002], ["B0", "B7", "B3"])[0]
    assert pairs == [("B0", "mug"), ("B7", "cup"), ("B3", "jug")]


def test_without_a_header_the_columns_that_are_in_the_tables_win(read):
    codes, names = ["B0", "B7", "B3"], ["mug", "cup", "jug"]
    assert read(PRODUCTS, [1000, 1001, 1002], codes)[0] == CODES
    assert read(PRODUCTS, codes, names)[0] == list(zip(codes, names, strict=True))
    assert read("dog,n,Hund\nsee,v,sehen\n", ["dog", "see"], ["Hund", "sehen"])[0] == [
        ("dog", "Hund"),
        ("see", "sehen"),
    ]


def test_words_win_over_ids_that_are_keys_too(read):
    pairs, tally = read("17,dog,Hund\n5,see,sehen\n", ["5", "17", "dog", "see"], ["Hund", "sehen"])
    assert pairs == [("dog", "Hund"), ("see", "sehen")]
    assert tally["columns chosen for being in the tables"].examples == ["2 and 3"]


def test_one_comma_does_not_make_a_short_file_comma_separated(read):
    assert read("dog Hund\ncar Auto, Wagen\ncat Katze\n")[0] == [("dog", "Hund"), ("cat", "Katze")]


def test_swapped_columns_are_refused_beside_others_too(tmp_path, world):
    (tmp_path / "a.csv").write_text("".join(f"0.5,{b},{a}\n" for a, b in world.pairs[20:80]))
    with pytest.raises(ValueError, match="look swapped"):
        TranslationMatrix(world.source, world.target, tmp_path / "a.csv")


def test_terms_with_no_vector_keep_their_columns(read):
    glossary = "".join(f"Acme {i},Akme {i},noun,noun\n" for i in "ABCDEF")
    assert read(glossary, ["noun"], ["noun"])[0] == [(f"Acme {i}", f"Akme {i}") for i in "ABCDEF"]


@pytest.mark.parametrize("first", [("it", "es"), ("German", "Deutsch"), ("source", "Quelle")])
def test_a_first_pair_that_looks_like_a_header(read, first):
    content = "\t".join(first) + "\n" + CLEAN
    assert read(content)[0] == read(content, [first[0]], [first[1]])[0] == [first, *PAIRS]


def test_the_tables_tell_language_codes_from_words(read):
    assert read("it\tes\ncane\tperro\n", ["cane"], ["es", "perro"])[0] == [("cane", "perro")]
    assert read("de\tfrom\n", ["de"], ["from"])[0] == [("de", "from")]


SAME = {
    "colons": CLEAN.replace("\t", " :: "),
    "colons among tabs": CLEAN.replace("\t", " :: ", 1),
    "colons among commas": CLEAN.replace("\t", " :: ", 1).replace("\t", ","),
    "tight colons": CLEAN.replace("\t", "::"),
    "related entries": "dog | door :: Hund | Tür\n007 :: 7\nNA :: null\ndoor :: Tor\n",
    "dashes": CLEAN.replace("\t", " - "),
    "comments": '# made in 2026, "by me\n' * 600 + CLEAN + "## the end\n",
    "comments over commas": "# made in 2026, by me\n" + CLEAN.replace("\t", ","),
    "comments among spaces": "# animals\n" + CLEAN.replace("\t", " "),
    "anki": "#separator:tab\n#html:false\n" + CLEAN,
    "some spaces": CLEAN.replace("\t", " ", 2),
    "a title of two words": "Word list\n" + CLEAN,
}


@pytest.mark.parametrize("form", SAME)
def test_a_published_list_gives_the_same_pairs(read, form):
    assert read(SAME[form])[0] == PAIRS


def test_comments_are_reported_and_keys_may_start_with_a_hash(read):
    pairs, tally = read("# made in 2026\n#tag\tx\n#\tRaute\n# of items\tAnzahl\n")
    assert pairs == [("#tag", "x"), ("#", "Raute"), ("# of items", "Anzahl")]
    assert tally["comments"].examples == ["line 1: # made in 2026"]


def test_a_tab_parts_a_phrase_among_lines_with_spaces(read):
    assert read(CLEAN.replace("\t", " ") + "ice cream\tEis\n")[0] == [*PAIRS, ("ice cream", "Eis")]


def test_a_phrase_that_lacks_its_translation_is_no_pair(read):
    pairs, tally = read(CLEAN + "purchase order\nice cream\t\n", ["order"], ["Hund"])
    assert pairs == PAIRS
    assert {reason: entry.examples for reason, entry in tally.items()} == {
        "lines that are not one clear pair": ["line 6: purchase order"],
        "lines with an empty source or target": ["line 7: ice cream"],
    }


def test_a_stray_quote_in_a_note_swallows_no_row(read):
    assert read(CLEAN.replace("Hund", 'Hund\t"a pet'))[0] == PAIRS


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook(tmp_path):
    rows = [(None, a, int(b) if b.isdigit() else b) for a, b in PAIRS]
    terms = [["Our terms"], [], [None, "English", "German"], *rows]
    pairs, tally = read_pairs(workbook(tmp_path / "a.xlsx", cover=[["By", "me"]], terms=terms))
    assert pairs == PAIRS
    assert tally["other sheets of the workbook"].examples == ["cover"]


RECORDS = [{"note": None, "target": b, "source": a} for a, b in PAIRS]
JSON = {
    "mapping.json": '{"dog": "Hund", "door": ["Tür", "Tor"], "007": 7, "NA": "null"}',
    "repeats.json": "{" + ",".join(f'"{a}": "{b}"' for a, b in PAIRS) + "}",
    "pairs.json": json.dumps(PAIRS),
    "records.json": json.dumps(RECORDS, indent=2),
    "languages.json": json.dumps([{"en": a, "de": b} for a, b in PAIRS]),
    "records.jsonl": "\r\n".join(map(json.dumps, RECORDS)) + "\n\n",
}


@pytest.mark.parametrize("name", JSON)
def test_json(read, name):
    assert sorted(read(JSON[name], name=name)[0]) == sorted(PAIRS)
    assert sorted(read(gzip.compress(JSON[name].encode()), name=name + ".gz")[0]) == sorted(PAIRS)


def test_a_dataframe():
    assert read_pairs(pd.DataFrame(PAIRS))[0] == PAIRS
    assert read_pairs(pd.DataFrame([*RECORDS, {"source": "cat"}]))[0] == PAIRS
    gaps = pd.DataFrame({"a": [1000, None, 1001], "b": pd.array(["B0", None, "B7"], "string")})
    assert read_pairs(gaps)[0] == CODES[:2]


words = st.text('abßé犬07,;|"-#.()', min_size=1, max_size=5).filter(lambda w: w[0] != "#")


@given(st.lists(st.tuples(words, words), max_size=6))
def test_every_container_gives_the_pairs_that_were_put_in(tmp_path, more):
    pairs = list(dict.fromkeys(PAIRS + more))
    (tmp_path / "a.json").write_text(json.dumps(pairs))
    for given_as in (
        tmp_path / "a.json",
        workbook(tmp_path / "a.xlsx", terms=pairs),
        pd.DataFrame(pairs),
    ):
        assert read_pairs(given_as)[0] == pairs


def test_several_files(tmp_path):
    first, second = tmp_path / "a.csv", workbook(tmp_path / "b.xlsx", terms=PAIRS[1:])
    first.write_text("en,de\ndog,Hund\ndoor,Tür\n", "utf-8")
    for files in ([first, second], (str(first), str(second))):
        pairs, tally = read_pairs(files)
        assert pairs == PAIRS
        assert tally["repeated pairs"].count == 1
    with pytest.raises(FileNotFoundError, match="absent.tsv"):
        read_pairs([str(first), "absent.tsv"])
    with pytest.raises(ValueError, match="Expected a .* pair"):
        read_pairs(["dog", "Hund"])
    assert read_pairs([(str(first), str(second))])[0] == [(str(first), str(second))]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tei", '<?xml version="1.0"?>\n<TEI xmlns="x">\n\t<text/>\n</TEI>', "TEI.*two columns"),
        ("a.xml", '<?xml version="1.0"?>\n<martif type="TBX">', "TBX.*two columns"),
        ("a.tbx", '<tbx style="dca">', "TBX"),
        ("a.tmx", '<tmx version="1.4">', "TMX.*sentence pairs"),
        ("a.csv", "<!DOCTYPE html>\n<p>a, b</p>", "web page"),
        ("a.u8", "# A list\n馬 马 [ma3] /horse/steed/\n", "CC-CEDICT.*two columns"),
        ("a.tsv", "The dog sleeps.\tDer Hund schläft.\nI see it!\t見える！\n", "sentence pairs"),
        ("a.txt", "ice cream Eis\n" * 30 + "dog Hund\n", "30 lines that are not one.*put a tab"),
        ("a.csv", "dog,\ncat,\n", "no pair"),
        ("a.json", '{"dog": "Hund",\n"cat"}', "not valid JSON.*line 2"),
        ("a.json", '["dog", "Hund"]', "another shape"),
        ("a.json", r'[["dog", "\ud83d"]]', "lone surrogate"),
        ("a.xlsx", CLEAN, "not a workbook"),
        ("a.xls", CLEAN, r"save it as \.xlsx"),
    ],
    ids=range(14),
)
def test_what_is_no_dictionary_is_named(read, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read(content, name=name)


@pytest.mark.parametrize(("name", "cell"), [("a.gz", "ab,"), ("a.gz", "a "), ("a.json.gz", "[],")])
def test_a_small_archive_of_very_wide_rows_is_refused_before_it_is_split(read, name, cell):
    packed = gzip.compress((cell * 300_000 + "\n").encode() * 40, 1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="10,000,000 cells"):
            read(packed, name=name)
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()


def test_a_fit_lets_its_tables_choose_the_columns(tmp_path, world):
    (tmp_path / "a.csv").write_text("".join(f"{a},noun,{b}\n" for a, b in world.pairs[20:80]))
    matrix = TranslationMatrix(world.source, world.target, tmp_path / "a.csv", method="procrustes")
    assert matrix.report.pairs_used == 60
