"""How wide a table of vectors may be."""

MAX_WIDTH = 1536
"""A fit holds width × width matrices and several copies of its 30,000 frequent words. At this
width that takes 3.3 GB, and at 2,048 more than 4 GB."""


def check_width(width: int, name: str) -> None:
    if not 0 < width <= MAX_WIDTH:
        raise ValueError(
            f"The vectors of {name} have {width:,} dimensions, and the limit is {MAX_WIDTH:,}: "
            "reduce them first, for example with PCA."
        )
