"""The choices that shape a fit."""

from dataclasses import dataclass

METHODS = ("auto", "least_squares", "sgd", "procrustes", "whitened", "contrastive")
RETRIEVALS = ("auto", "cosine", "csls", "inverted_rank", "reranked")


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    retrieval: str = "auto"
    max_candidates: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, allowed in (
            ("method", self.method, METHODS),
            ("retrieval", self.retrieval, RETRIEVALS),
        ):
            if value not in allowed:
                raise ValueError(f"Unknown {name} {value!r}: choose one of {', '.join(allowed)}.")
        if self.max_candidates is not None and self.max_candidates < 1:
            raise ValueError(f"max_candidates must be at least 1, not {self.max_candidates}.")
