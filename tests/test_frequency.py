import numpy as np
import pytest

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.frequency import common_words
from spacy_vecmap.inputs.sides import as_space


@pytest.mark.parametrize(("language", "word"), [("hr", "je"), ("no", "og"), ("tl", "ang")])
def test_a_language_that_wordfreq_lists_under_another_code(language, word):
    assert word in common_words(language)[:10]


@pytest.mark.parametrize("language", ["eu", "lb", "xx", None])
def test_no_language_gets_a_neighbours_words(language):
    assert common_words(language) == []


def test_a_word_list_that_matches_nothing_is_refused(world):
    with pytest.raises(ValueError, match="No word of the list, such as 'der,1234'"):
        TranslationMatrix(
            world.source, world.target, world.train, target_words=["der,1234", "Hund,56"]
        )


def test_a_word_in_capitals_follows_its_usual_form():
    space = as_space((["THE", "dog", "the"], np.eye(3)), ["the", "dog"])
    assert space.keys == ["the", "THE", "dog"]
