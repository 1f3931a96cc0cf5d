"""The entry point. Every `Language()` imports this file, so it imports nothing more until used."""

from typing import Any

from spacy.language import Language


@Language.factory(
    "vecmap",
    default_config={
        "topn": 5,
        "min_score": 0.0,
        "context": "cbow",
        "base_forms": False,
        "prefix": "",
    },
    assigns=[
        f"{owner}._.{attribute}"
        for owner in ("token", "span", "doc")
        for attribute in ("translations", "translation", "mapped_vector")
    ]
    + ["doc.spans"],
)
def make_vecmap(
    nlp: Language,
    name: str,
    topn: int,
    min_score: float,
    context: Any,
    base_forms: bool,
    prefix: str,
) -> Any:
    from spacy_vecmap.pipeline.component import VecMap, name_clash

    for other_name, other in nlp.components:
        if isinstance(other, VecMap) and other.prefix == prefix and other_name != name:
            raise name_clash(other_name, name, prefix)
    return VecMap(
        nlp,
        name,
        topn=topn,
        min_score=min_score,
        context=context or "none",
        base_forms=base_forms,
        prefix=prefix,
    )
