from spacy.tokens import Doc

from spacy_vecmap import Candidate, gloss
from spacy_vecmap.display.tables import aligned, candidate_table


def test_users_text_stays_text(nlp):
    doc = nlp(Doc(nlp.vocab, ["<script>", '"><img src=x>', "dog"]))
    for page in (str(gloss(doc)), gloss([doc, doc[:1]])._repr_html_()):
        assert "&lt;script&gt;alert(1)" in page and "Hund" in page
        assert "<script" not in page and "<img" not in page and "http" not in page


def test_alternatives_can_be_reached_by_keyboard(nlp):
    assert str(gloss(nlp("dog , cat"))).count('tabindex="0"') == 2


def test_direction_follows_the_text(nlp):
    assert 'dir="rtl"' in str(gloss(nlp("הכלב ישן dog")))
    assert 'dir="ltr"' in str(gloss(nlp("犬 dog")))


def test_the_terminal_table_aligns_wide_characters_and_disarms_escapes():
    assert aligned([["犬", "a"], ["dog", "b"]]) == "犬   a\ndog  b\n"
    assert "\x1b" not in candidate_table([("\x1b[2J", [Candidate("\x1b[31m", 1)])])
