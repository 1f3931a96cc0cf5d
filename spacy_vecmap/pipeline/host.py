"""The pipeline that the component is in, of which spaCy tells it little."""

import sys
import warnings
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_vecmap.inputs.parallel import Sentence


class checks_host:
    """A method whose lookup by a `Language` first calls the component's `check_host` on it.

    spaCy lets a component be sourced into a pipeline with other vectors, or none, which could never
    load its map. But `Language.to_disk` and `to_bytes` look up every component's method before they
    write anything, so that lookup is the one moment at which to refuse.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, component: Any, owner: type) -> Callable[..., Any]:
        caller = sys._getframe(1)
        if caller.f_code in (Language.to_disk.__code__, Language.to_bytes.__code__):
            component.check_host(caller.f_locals["self"].vocab)
        return self.method.__get__(component, owner)


def as_new_doc(sentence: Sentence, vocab: Vocab, tokenizer: Callable[[str], Doc]) -> Doc:
    if isinstance(sentence, str):
        return tokenizer(sentence)
    tokens = [token for token in sentence if str(token).strip()]
    if not hasattr(sentence, "vocab"):
        return Doc(vocab, tokens)
    doc = Doc(vocab, [t.text for t in tokens], [bool(t.whitespace_) for t in tokens])
    for new, old in zip(doc, tokens, strict=True):
        if old.norm != old.lex.norm:  # the tokenizer's own, as `not` for `n't`
            new.norm_ = old.norm_
    return doc


def through_earlier(docs: list[Doc], nlp: Language | None, component: object) -> list[Doc]:
    """The Docs as the components before this one leave them, other maps aside."""
    if nlp is None:
        warnings.warn(
            "The component was copied out of its pipeline, so the sentences get no tags: save the "
            "pipeline that it is in now, and load that.",
            stacklevel=1,
        )
        return docs
    before = takewhile(lambda named: named[1] is not component, nlp.pipeline)
    used = {name for name, pipe in before if type(pipe) is not type(component)}
    return list(nlp.pipe(docs, disable=set(nlp.pipe_names) - used))
