import pytest

from spacy_vecmap.inputs.frequency import common_words


@pytest.mark.parametrize(("language", "word"), [("hr", "je"), ("no", "og"), ("tl", "ang")])
def test_a_language_that_wordfreq_lists_under_another_code(language, word):
    assert word in common_words(language)[:10]


@pytest.mark.parametrize("language", ["eu", "lb", "xx", None])
def test_no_language_gets_a_neighbours_words(language):
    assert common_words(language) == []
