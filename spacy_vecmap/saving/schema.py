"""What a saved map holds, under which names. docs/format.md says how to change it.

The names here are the format. The classes in memory are free to change, so long as each `Part`
can still read its fields from one and build one from them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spacy_vecmap.inputs.fingerprint import Fingerprint
from spacy_vecmap.inputs.sides import as_space
from spacy_vecmap.inputs.skipped import Skipped
from spacy_vecmap.inputs.space import Origin, Space
from spacy_vecmap.inputs.subwords import Subwords
from spacy_vecmap.model.aliases import Aliases
from spacy_vecmap.model.evaluation import Evaluation, Threshold
from spacy_vecmap.model.features import NAMES
from spacy_vecmap.model.links import Links
from spacy_vecmap.model.morphology import Morphology
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.reranker import SIGNALS, Calibration, Ranker, Reranker
from spacy_vecmap.model.retrieval import Retriever
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import StoredAnswers, Translator
from spacy_vecmap.model.vocabulary import Dictionary, Spellings, TargetVocab
from spacy_vecmap.numerics.index import Index, Lists
from spacy_vecmap.numerics.linear import LinearMap, Projection
from spacy_vecmap.numerics.network import Network
from spacy_vecmap.numerics.search import Neighbours

State = dict[str, Any]
"""Plain data: JSON's types and arrays."""


@dataclass(frozen=True)
class Part:
    """The way from one kind of object to plain data, and back."""

    dump: Callable[[Any], Any]
    load: Callable[..., Any]


def record(build: Callable[..., Any], plain: str, **nested: Part) -> Part:
    """An object of these plain fields and these nested ones, which may be None."""

    def dump(value: Any) -> State:
        state = {name: getattr(value, name) for name in (*plain.split(), *nested)}
        return state | {n: p.dump(state[n]) for n, p in nested.items() if state[n] is not None}

    def load(state: State, **others: Any) -> Any:
        fields = {name: state[name] for name in (*plain.split(), *nested)}
        parts = {n: p.load(state[n]) for n, p in nested.items() if state[n] is not None}
        return build(**fields | parts | others)

    return Part(dump, load)


def each(part: Part) -> Part:
    return Part(lambda items: list(map(part.dump, items)), lambda s: list(map(part.load, s)))


def by_key(part: Part) -> Part:
    return Part(*(lambda d, f=f: {k: f(v) for k, v in d.items()} for f in (part.dump, part.load)))


def by_name(names: Sequence[str], axis: int = 0) -> Part:
    """An array with a name for each index of one axis. A name that the file lacks gets zeros."""

    def load(state: State) -> np.ndarray:
        zeros = np.zeros_like(next(iter(state.values())))
        return np.stack([state.get(name, zeros) for name in names], axis).astype(np.float32)

    return Part(lambda a: dict(zip(names, np.moveaxis(a, axis, 0).tolist(), strict=True)), load)


def network(features: Sequence[str]) -> Part:
    return record(Network, "bias output", linear=by_name(features), hidden=by_name(features))


NEIGHBOURS = record(Neighbours, "rows scores")
PROJECTION = record(Projection, "offset mean matrix")
INDEX = record(
    Index, "head tail tail_step", lists=record(Lists, "order starts centres slack rough_slack")
)
EVALUATION = record(
    Evaluation,
    "words coverage mrr calibration_error seen_in_training unit",
    precision_at=Part(dict, lambda state: {int(k): share for k, share in state.items()}),
    thresholds=each(record(Threshold, "min_score coverage precision")),
)
REPORT = record(
    FitReport,
    "source target candidates started_from pairs_read pairs_used pairs_linked pairs_induced "
    "sentences_read sentences_used method retrieval problems notes",
    skipped=by_key(record(Skipped, "count examples")),
    held_out=EVALUATION,
    held_out_tokens=EVALUATION,
)
TRANSLATOR = record(
    Translator,
    "id translation_matrix token_ranker",
    fingerprint=record(Fingerprint, "name keys checksums"),
    retriever=record(
        Retriever,
        "approximate prior",
        linear=record(LinearMap, "", source=PROJECTION, target=PROJECTION),
        index=INDEX,
        reference=INDEX,
        rivals=NEIGHBOURS,
    ),
    vocab=record(
        TargetVocab,
        "keys canonical language",
        spellings=record(Spellings, "latin endings flags"),
        aliases=record(Aliases, "start owners"),
    ),
    reranker=record(
        Reranker,
        "reference",
        ranker=record(Ranker, "endings", network=network(NAMES)),
        calibration=record(
            Calibration, "ceiling borrowed_ceiling", weights=by_name(SIGNALS, axis=1)
        ),
    ),
    dictionary=record(Dictionary, "sources headwords targets rows score"),
    settings=record(Settings, "method retrieval max_candidates seed"),
    report=REPORT,
    morphology=record(Morphology, "tags lemmas"),
    links=record(
        Links,
        "sources targets rows source_totals target_totals "
        "starts partners counts classes hashes tallies",
    ),
    stored=record(StoredAnswers, "keys checksums", ranked=NEIGHBOURS),
)
TOKEN_NETWORK = "names metric linear hidden bias output"
"""Of each network in `token_ranker`."""
RNN_ARRAYS = "mean whitening log_frequency input recurrent bias output"
RNN = Part(*[lambda arrays: {name: arrays[name] for name in RNN_ARRAYS.split()}] * 2)
SPACE = record(
    Space,
    "keys table rows ranks",
    origin=record(Origin, "name language is_pipeline by_frequency word_list ignores_case"),
    subwords=record(Subwords, "kind buckets settings"),
)


def dump(translator: Translator, with_source: bool) -> State:
    """Inside a pipeline the vocab has the source's vectors, and only their order is saved."""
    # The table is the user's own. Changed since the fit, it would make a map that never loads.
    translator = translator.bound_to(source := translator.source)
    if with_source:
        return {"translator": TRANSLATOR.dump(translator), "source": SPACE.dump(source)}
    rows = None  # of the stored answers' words, in the vocab's table
    if translator.stored and not source.subwords:
        rows = np.array([source.row_of(source.find(k)) for k in translator.stored.keys], np.int32)
    order = source.origin.word_list
    return {"translator": TRANSLATOR.dump(translator), "source_words": order, "stored_rows": rows}


def load(state: State, read_source: Callable[[list[str] | None], Space]) -> Translator:
    """`read_source` gives the pipeline's vectors, in the order of a word list if they need one."""
    if "translator" not in state:
        raise ValueError("This vecmap component was saved with no map: fit it first.")
    saved = state.get("source")
    source = SPACE.load(saved) if saved else read_source(state.get("source_words"))
    translator: Translator = TRANSLATOR.load(state["translator"], source=source)
    return translator.bound_to(source)


def load_from(state: State, folder: Path) -> Translator:
    """A map that was read from this folder. A component's has its source in the pipeline above."""
    return load(state, lambda order: as_space(folder.parent, order))


def changed_settings(state: State, config: dict[str, Any]) -> dict[str, Any]:
    """Those of a component that were set as attributes, unless its config has changed since."""
    changes = state.get("changed", {}).items()
    return {name: value for name, (configured, value) in changes if config.get(name) == configured}
