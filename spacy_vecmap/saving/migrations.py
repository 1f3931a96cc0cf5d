"""From what earlier releases saved to today's schema, on plain data."""

from typing import Any

FEATURES_1 = """
    cosine hubness behind_best place margin lead typical like_rival rival_like_source rarity
    source_rarity rarity_gap much_rarer much_commoner edit close_edit jaro_winkler identical
    length_gap length stem capital alphabetic ascii borrowed
"""
SIGNALS_1 = "constant log_odds cosine margin edit borrowed"


def _from_1(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 matched weights to features by position, in the orders above."""

    def named(names: str, array: Any) -> dict[str, Any]:
        return dict(zip(names.split(), array.tolist(), strict=True))

    model = state.pop("model")
    vocab = model.pop("candidates")
    model["vocab"] = vocab | {"canonical": vocab["meanings"], "language": model["target_language"]}
    model["vocab"]["aliases"] = {"start": len(vocab["keys"]), "owners": vocab["meanings"][:0]}
    if model["reranker"]:
        ranker, calibration = model["reranker"]["ranker"], model["reranker"]["calibration"]
        ranker["network"] = {
            "linear": named(FEATURES_1, ranker["linear"]),
            "hidden": named(FEATURES_1, ranker["hidden"]),
            "bias": ranker["hidden_bias"],
            "output": ranker["output"],
        }
        calibration["weights"] = named(SIGNALS_1, calibration["weights"].T)
        calibration["borrowed_ceiling"] = calibration["ceiling"]
    model["fingerprint"]["checksums"] = [model["fingerprint"]["checksum"]]
    model["dictionary"]["headwords"] = model["dictionary"]["sources"]
    model["retriever"]["prior"] = 0.0
    if state["stored"]:
        state["stored"]["checksums"] = None
    if state["source"]:
        state["source"]["ranks"], state["source"]["origin"]["ignores_case"] = None, False
    state["report"] |= dict.fromkeys(("pairs_linked", "sentences_read", "sentences_used"), 0)
    state["report"]["held_out_tokens"] = None
    if state["report"]["held_out"]:
        state["report"]["held_out"]["unit"] = "words"
    moved = {name: state.pop(name) for name in ("settings", "report", "stored")}
    return state | {
        "translator": model | moved | dict.fromkeys(("morphology", "links", "token_ranker"))
    }


def _from_2(state: dict[str, Any]) -> dict[str, Any]:
    """An index had no lists. A component may have been saved with no map."""
    for name in ("index", "reference") if "translator" in state else ():
        state["translator"]["retriever"][name]["lists"] = None
    return state


MIGRATIONS = [_from_1, _from_2]
VERSION = len(MIGRATIONS) + 1


def migrate(state: dict[str, Any], version: int) -> dict[str, Any]:
    for step in MIGRATIONS[version - 1 :]:
        state = step(state)
    return state
