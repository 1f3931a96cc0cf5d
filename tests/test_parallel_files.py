"""Parallel text as people save it gives the same sentences."""

import gzip
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_vecmap.inputs.lexicon import Lexicon
from spacy_vecmap.inputs.parallel import read_parallel

PAIRS = [
    ("The dog sleeps, I think.", "Der Hund schläft, glaube ich."),
    ("Cats & dogs are here.", "Katzen & Hunde sind hier."),
    ('She said "no" twice.', 'Sie sagte zweimal "nein".'),
    ("It is old; it is red.", "Es ist alt; es ist rot."),
]


def read(parallel, languages=("en", "de"), **options):
    return read_parallel(parallel, languages, (Lexicon([]), Lexicon([])), **options)


def words(parallel, *languages, **options):
    text = read(parallel, *languages, **options)
    return text.sources, text.targets


def tmx(units, head=""):
    body = "".join(
        "<tu><note>a note</note>"
        + "".join(f'<tuv xml:lang="{tag}"><prop>x</prop><seg>{s}</seg></tuv>\n' for tag, s in unit)
        + "</tu>"
        for unit in units
    )
    return f'<?xml version="1.0"?>{head}<tmx><header srclang="en-US"/><body>{body}</body></tmx>'


def rows(mark, before=""):
    return "".join(f"{before.format(7 * i)}{a}{mark}{b}\n" for i, (a, b) in enumerate(PAIRS))


FRAME = pd.DataFrame(PAIRS, columns=["English", "German"])
UNITS = [[("de-DE", escape(b)), ("en-US", escape(a))] for a, b in PAIRS]
FILES = {
    "plain.tsv": rows("\t").encode(),
    "windows.txt": ("en\tde\n" + rows("\t") + "\n\n").replace("\n", "\r\n").encode("utf-16"),
    "titled.tsv": ("Our memory\nExported\t2026\n\nsource\ttarget\n" + rows("\t")).encode(),
    "ids.tsv": rows("\t", "SKU-{}\t").encode(),
    "repeated.tsv.gz": gzip.compress((rows("\t") * 3).encode()),
    "comma.csv": FRAME.to_csv().encode("utf-8-sig"),
    "semicolon.csv": FRAME.to_csv(sep=";", index=False).encode(),
    "named.csv": pd.DataFrame([p[::-1] for p in PAIRS], columns=["target", "source"])
    .to_csv()
    .encode(),
    "memory.tmx": tmx([[*unit, ("fr", "non")] for unit in UNITS] + [[("en", "alone")]]).encode(),
    "wide.TMX": tmx(UNITS, '<!DOCTYPE tmx SYSTEM "tmx14.dtd">').encode("utf-16"),
}


@pytest.mark.parametrize("name", FILES)
def test_one_file(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert words(tmp_path / name) == words(PAIRS)


def test_two_files_a_workbook_a_frame_docs_and_lists(tmp_path):
    paths, book = [tmp_path / "a.en", tmp_path / "a.de"], openpyxl.Workbook()
    for path, side, end in zip(paths, zip(*PAIRS, strict=True), ("", "\n\n\n"), strict=True):
        path.write_text("\n".join([side[0], "", *side[1:]]) + end, "utf-8")
    for pair in PAIRS:
        book.active.append(pair)
    book.save(tmp_path / "a.xlsx")
    for given_as in (paths, tuple(map(str, paths)), tmp_path / "a.xlsx", FRAME, iter(PAIRS)):
        assert words(given_as) == words(PAIRS)
    docs = [(spacy.blank("en")(a), spacy.blank("de")(b)[:]) for a, b in PAIRS]
    assert words(docs) == words([[[t.text for t in side] for side in pair] for pair in docs])
    assert sorted(words(docs)[1]) == sorted(words(PAIRS)[1])


def test_a_side_is_cut_as_its_table_is_keyed():
    assert words([("I can't.", "Ich kann nicht.")])[0] == [["I", "can", "not", "."]]


def test_inline_markup_is_left_out(tmp_path):
    marked = 'A <bpt i="1">&lt;a title="<sub>x</sub>"&gt;</bpt>b<ept i="1">'
    marked += "&lt;/a&gt;</ept>ig<ph>&lt;br/&gt;</ph><hi>dog</hi>"
    (path := tmp_path / "a.tmx").write_text(tmx([[("en", marked), ("de", "Hund")]]))
    assert words(path)[0] == [["A", "big", "dog"]]


def test_vectors_of_no_language_follow_the_memorys_header(tmp_path):
    (path := tmp_path / "a.tmx").write_text(tmx(UNITS), "utf-8")
    assert words(path, (None, None)) == words(PAIRS, (None, None))
    path.write_text(tmx([[*UNITS[0], ("fr", "non")]]), "utf-8")
    with pytest.raises(ValueError, match="de-de, en-us, fr.*which two"):
        read(path, (None, None))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.tmx",
            tmx([[("en", "a"), ("fr", "b")]]),
            "no unit with both en and de. It holds en, fr",
        ),
        ("a.tmx", tmx(UNITS)[:-30], "not well-formed TMX.*line"),
        ("a.tmx", tmx(UNITS, '<!DOCTYPE tmx [<!ENTITY a "aaaa">]>'), "never expanded"),
        ("a.tmx", tmx(UNITS, '<!DOCTYPE tmx [<!ENTITY a SYSTEM "other.txt">]>'), "never expanded"),
        ("a.txt", "One, and two.\nThree, and four.\n", "does not have two columns"),
        ("a.tsv", "", "empty"),
        ("a.tsv", "word " * 130 + "\tWort\n", "1 sentence pairs of over 120 words"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named(name, text, message, tmp_path):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


def test_files_of_unequal_length_and_items_that_are_no_pairs(tmp_path):
    (tmp_path / "a").write_text("one\ntwo\nthree\n")
    (tmp_path / "b").write_text("eins\ndrei\n")
    with pytest.raises(ValueError, match="a has 3 lines and .*b has 2"):
        read([tmp_path / "a", tmp_path / "b"])
    with pytest.raises(FileNotFoundError, match="missing"):
        read([tmp_path / "a", tmp_path / "missing"])
    with pytest.raises(ValueError, match="pairs of a sentence and its translation"):
        read(["A sentence.", "Ein Satz."])


@settings(max_examples=30)
@given(st.lists(st.integers(0, 40), min_size=1), st.integers(1, 20), st.randoms())
def test_the_sample_is_bounded_and_does_not_depend_on_the_order(numbers, limit, random):
    pairs = [([f"a{n}"], [f"b{n}"]) for n in numbers]
    text = read(pairs, limit=limit)
    assert (len(text), text.read) == (min(len(set(numbers)), limit), len(numbers))
    assert read(random.sample(pairs, len(pairs)), limit=limit).sources == text.sources


def test_short_sentences_are_no_header_and_ids_no_sentences(tmp_path):
    pairs = [
        ("Go.", "Geh."),
        ("It is late.", "Es ist spät."),
        ("Stop", "Halt"),
        ("No", "Nein"),
        ("Yes", "Doch"),
    ]
    (path := tmp_path / "a.tsv").write_text(
        "".join(f"{i}\t{a}\t{b}\n" for i, (a, b) in enumerate(pairs)), "utf-8"
    )
    assert words(path) == words(pairs) == words([{"en": a, "de": b} for a, b in pairs])


@pytest.mark.parametrize("header", ["English\tFrench\tGerman", "en-GB\tfr\tDeutsch"])
def test_a_third_language_is_passed_over(tmp_path, header):
    lines = [header, *(f"{a}\tLe chien dort ici.\t{b}" for a, b in PAIRS)]
    (tmp_path / "three.tsv").write_text("\n".join(lines), "utf-8")
    assert words(tmp_path / "three.tsv") == words(PAIRS)
    (tmp_path / "three.tsv").write_text("\n".join(lines).replace(" ", "\xa0"), "utf-8")
    assert words(tmp_path / "three.tsv") == words(PAIRS)
