"""Cut the package's sample from en_core_web_lg and de_core_news_lg, which must be installed."""

import json

import numpy as np

from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.sample import FOLDER
from spacy_vecmap.inputs.sides import as_space

WORDS = {"en": 7500, "de": 10_000}  # German spreads a meaning over more forms
PIPELINES = {"en": "en_core_web_lg", "de": "de_core_news_lg"}
SHOWN = {"en": ["Munich", "musician", "childhood"], "de": ["Munich"]}  # for trying out


def main() -> None:
    listed = zip(*read_pairs(FOLDER / "en-de.tsv")[0], strict=True)
    for (language, name), wanted in zip(PIPELINES.items(), listed, strict=True):
        space = as_space(name)
        frequent = [key for key in space.words(30_000) if str(key).isalpha()][: WORDS[language]]
        found = [
            word for key in (*frequent, *wanted, *SHOWN[language]) if (word := space.find(key))
        ]
        words = sorted({word.key: word for word in found}.values(), key=lambda word: word.rank)
        table = np.array([word.vector for word in words])
        steps = np.abs(table).max(axis=1) / 127
        levels = np.rint(table / steps[:, None]).astype(np.int8)
        np.savez_compressed(FOLDER / f"{language}.npz", levels=levels, steps=steps)
        keys = json.dumps([word.key for word in words], ensure_ascii=False)
        (FOLDER / f"{language}.json").write_text(keys, "utf-8")


if __name__ == "__main__":
    main()
