"""How wide a table of vectors may be."""

MAX_WIDTH = 3072
"""That of the widest common embeddings. A fit holds many width × width matrices."""


def check_width(width: int, name: str) -> None:
    if not 0 < width <= MAX_WIDTH:
        raise ValueError(
            f"The vectors of {name} have {width:,} dimensions, and the limit is {MAX_WIDTH:,}: "
            "reduce them first, for example with PCA."
        )
