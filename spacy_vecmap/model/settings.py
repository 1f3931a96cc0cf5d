"""The choices that shape a fit."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

Method = Literal["auto", "least_squares", "sgd", "procrustes", "whitened", "contrastive"]
Retrieval = Literal["auto", "cosine", "csls", "inverted_rank", "reranked"]


@dataclass(frozen=True)
class Settings:
    method: Method = "auto"
    retrieval: Retrieval = "auto"
    max_candidates: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, Method)
        check_choice("retrieval", self.retrieval, Retrieval)
        if self.max_candidates is not None:
            check_positive("max_candidates", self.max_candidates)


def check_choice(name: str, value: object, choices: Any) -> None:
    if value not in get_args(choices):
        raise ValueError(f"Unknown {name} {value!r}: choose one of {', '.join(get_args(choices))}.")


def check_positive(name: str, value: int) -> None:
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
