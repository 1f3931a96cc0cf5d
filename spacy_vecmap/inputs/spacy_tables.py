"""spaCy's vector tables as spaces."""

import json
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import LOWER, NORM
from spacy.language import Language
from spacy.util import load_config, load_model_from_config
from spacy.vocab import Vocab
from thinc.api import use_ops

from spacy_vecmap.inputs.frequency import common_words, in_frequency_order
from spacy_vecmap.inputs.space import Origin, Space, on_cpu
from spacy_vecmap.inputs.subwords import Subwords

TAGGING = {
    "tok2vec",
    "tagger",
    "morphologizer",
    "attribute_ruler",
    "lemmatizer",
    "trainable_lemmatizer",
}
"""The factories of the components that give tags and lemmas."""
FLORET_SETTINGS = ("minn", "maxn", "hash_count", "hash_seed", "bow", "eow")


def find_pipeline(name: str | Path) -> Path:
    """The folder of a pipeline that is installed under this name or saved at this path."""
    path = Path(name)
    if not path.exists() and str(name).isidentifier() and (spec := find_spec(str(name))):
        path = Path(spec.origin or "").parent
    # A packaged pipeline keeps its data one level down, in a folder named for its version.
    for folder in (path, *sorted(path.glob(f"{path.name}-*"))):
        if (folder / "vocab").is_dir():
            return folder
    raise FileNotFoundError(
        f"'{name}' is not a vector file, a pipeline's folder or an installed pipeline: check the "
        "path, or install the pipeline with `python -m spacy download`."
    )


def from_folder(folder: Path, word_list: list[str] | None) -> Space:
    """Read only the vectors, so that the tokenizer's packages are not needed."""
    vocab = Vocab().from_disk(folder / "vocab", exclude=["lookups"])
    return from_vocab(vocab, word_list, json.loads((folder / "meta.json").read_bytes()))


def from_spacy(side: Language | Vocab, word_list: list[str] | None) -> Space:
    if isinstance(side, Vocab):
        return from_vocab(side, word_list)
    return from_vocab(side.vocab, word_list, side.meta)


def from_vocab(
    vocab: Vocab, word_list: list[str] | None = None, meta: dict[str, Any] | None = None
) -> Space:
    vectors: Any = vocab.vectors
    language = meta["lang"] if meta else vocab.lang or None
    name = f"{language}_{meta['name']}" if meta else str(vectors.name or "the pipeline")
    origin = Origin(name.removesuffix(".vectors"), language, is_pipeline=True)
    if not vectors.size or not (vectors.key2row or vectors.mode == "floret"):
        genre = "web" if language in ("en", "zh", None) else "news"
        raise ValueError(
            f"There are no word vectors in {origin.name}, as in any blank, sm or trf pipeline: use "
            f"one that has them, such as {language or 'en'}_core_{genre}_lg."
        )
    table = on_cpu(vectors.data)

    if vectors.mode == "floret":
        settings = {setting: getattr(vectors, setting) for setting in FLORET_SETTINGS}
        subwords = Subwords("floret", table, settings)
        words = common_words(language) if word_list is None else list(dict.fromkeys(word_list))
        origin = replace(origin, word_list=words)
        return Space(words, subwords(words), origin=origin, subwords=subwords)

    # Rows are in no useful order; the keys, as a rule, are by frequency.
    strings, key2row = vocab.strings, vectors.key2row
    try:
        named = list(map(strings.__getitem__, key2row))
    except KeyError as error:
        raise ValueError(
            f"The vectors of {origin.name} have keys that its vocab has no string for: "
            "add each word to `vocab.strings`, or set vectors with `vocab.set_vector`."
        ) from error
    rows = np.fromiter(key2row.values(), int, len(key2row))
    origin = replace(origin, ignores_case=vectors.attr in (LOWER, NORM))
    keys, rows, origin = in_frequency_order(named, rows, origin, word_list)
    return Space(keys, table, rows, origin=origin)


def load_tagger(side: object) -> Language | None:
    """The side's pipeline, for tagging single words, or None if the side is no pipeline.

    That takes no tokenizer, so its packages are not needed, and a lemmatizer's may be missing.
    """
    if not isinstance(side, str | PathLike) or Path(side).is_file():
        return side if isinstance(side, Language) else None
    folder = find_pipeline(Path(side))
    for factories in (TAGGING, TAGGING - {"lemmatizer"}):
        with suppress(ImportError, KeyError, ValueError):  # as for an architecture of its own
            config = load_config(folder / "config.cfg")
            config["nlp"]["tokenizer"] = {"@tokenizers": "spacy.Tokenizer.v1"}
            parts = config["components"].items()
            unused = ["tokenizer", *(n for n, part in parts if part["factory"] not in factories)]
            with use_ops("numpy", use_blis=False):  # NumPy's BLAS is the faster
                nlp = load_model_from_config(config, exclude=unused, auto_fill=True)
                is_mapped = _map_vectors(nlp.vocab, folder / "vocab")
                return nlp.from_disk(folder, exclude=unused + ["vectors"] * is_mapped)
    return None


def _map_vectors(vocab: Vocab, folder: Path) -> bool:
    """Read a table's keys and leave its rows on disk, as a copy takes as much memory as the fit.

    Not floret's: spaCy reads those settings only together with the rows.
    """
    settings = folder / "vectors.cfg"
    if not settings.is_file() or json.loads(settings.read_bytes())["mode"] != "default":
        return False
    vectors: Any = vocab.vectors
    vectors.data = np.asarray(np.load(folder / "vectors", mmap_mode="c"))
    vectors.from_disk(folder, exclude=["strings", "vectors"])
    return True
