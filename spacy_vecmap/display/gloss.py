"""An interlinear gloss: each token above its best candidate, the others a hover or Tab away."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment
from spacy.tokens import Doc, Span

from spacy_vecmap.pipeline.extensions import text_of, units

CLOSING = "</body>\n</html>\n"


@dataclass(frozen=True, repr=False)
class Gloss:
    """Shows itself in a notebook. `str()` gives a page that needs no other file and no script."""

    body: str

    def _repr_html_(self) -> str:
        return str(template().style()) + self.body

    def __str__(self) -> str:
        return str(template().opening()) + self.body + CLOSING


def gloss(docs: Doc | Span | Iterable[Doc | Span], prefix: str = "") -> Gloss:
    """Show each token above its best candidate, with the others a hover or Tab away.

    Parameters
    ----------
    docs : Doc, Span, or an iterable of them
        Text that has been through the `vecmap` component.
    prefix : str, default ""
        The component's `prefix` setting.

    Returns
    -------
    Gloss
        It shows itself in a notebook, and `str()` gives a whole HTML page.

    Examples
    --------
    >>> page = str(gloss(nlp("The horse sleeps.")))
    """
    passages = [docs] if isinstance(docs, Doc | Span) else docs
    return Gloss("".join(_passage(passage, prefix) for passage in passages))


def _passage(passage: Doc | Span, prefix: str) -> str:
    tokens = ((text_of(tokens), candidates) for tokens, candidates in units(passage, prefix))
    classes = list(map(unicodedata.bidirectional, passage.text[:1000]))
    is_right_to_left = classes.count("R") + classes.count("AL") > classes.count("L")
    return str(template().passage(tokens, passage.doc.lang_, "rtl" if is_right_to_left else "ltr"))


@cache
def template() -> Any:
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    return Environment(autoescape=True).from_string(source).module
