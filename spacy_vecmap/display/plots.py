"""Pictures of a map. They need the `plot` extra."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

try:
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("Plots need matplotlib: install the plot extra.") from error

from spacy_vecmap.inputs.dictionary import WordPairs, read_pairs
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.model.evaluation import Evaluation
from spacy_vecmap.numerics.linear import unit
from spacy_vecmap.numerics.solvers import rotation

SOURCE_COLOUR, TARGET_COLOUR = "#0b62a4", "#c2500a"
MAX_PAIRS = 40  # more labels cannot be read
LABEL_PLACES = [
    (x * r, y * r)
    for r in (1, 2.5, 4, 5.5, 7, 9, 11, 13)
    for x, y in ((4, 4), (4, -4), (-4, 4), (-4, -4), (5, 1), (-5, -1), (1, 5), (-1, -5))
]
CJK_FONTS = (
    "Noto Sans CJK",
    "Noto Sans JP",
    "Source Han Sans",
    "Hiragino Sans",
    "Yu Gothic",
    "Meiryo",
    "IPA",
)


def plot_spaces(matrix: TranslationMatrix, pairs: WordPairs) -> Figure:
    """The pairs in each space under PCA, and together after mapping.

    The target's picture is turned, without stretching, to face the same way as the source's.

    Parameters
    ----------
    matrix : TranslationMatrix
        A trained map.
    pairs : pairs, mapping or path
        The 3 to 40 pairs to draw.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_spaces(matrix, [("two", "zwei"), ("cat", "Katze"), ("red", "rot")])
    """
    translator, given = (
        matrix.translator,
        read_pairs(pairs, matrix.encoding, matrix.translator.lexicons)[0],
    )
    retriever, lexicon = translator.retriever, translator.vocab.lexicon
    found = [(a, b, translator.source.find(a), lexicon.find(b)) for a, b in given]
    known = [
        (str(a), str(b), word.vector, row) for a, b, word, row in found if word and row is not None
    ]
    if not 3 <= len(known) <= MAX_PAIRS:
        raise ValueError(
            f"A plot takes 3 to {MAX_PAIRS} pairs that the map knows, and {len(known):,} of "
            f"these {len(given):,} are known: choose other pairs."
        )
    sources, targets, vectors, rows = zip(*known, strict=True)
    raw, shared = (
        np.array(vectors),
        translator.vectors(np.array(rows)),
    )
    x, z = (
        _pca(unit(raw)),
        _pca(unit(shared @ np.linalg.pinv(retriever.linear.target.matrix, 1e-3))),
    )
    mapped = retriever.project(raw)
    both = np.split(
        _pca(np.vstack([mapped - mapped.mean(axis=0), shared - shared.mean(axis=0)])), 2
    )

    with rc_context(_style()):
        figure = Figure((15, 5.2), layout="constrained")
        left, middle, right = figure.subplots(1, 3)
        right.plot(*np.stack(both).transpose(2, 0, 1), color="0.75", linewidth=1, zorder=0)
        panels = [
            (left, "Source space", [(x, sources, SOURCE_COLOUR)]),
            (middle, "Target space", [(z @ rotation(z, x), targets, TARGET_COLOUR)]),
            (
                right,
                "After mapping",
                [(both[0], sources, SOURCE_COLOUR), (both[1], targets, TARGET_COLOUR)],
            ),
        ]
        for axes, title, groups in panels:
            axes.set(title=title, xticks=[], yticks=[])
            axes.margins(0.3, 0.18)
            for points, _, colour in groups:
                axes.scatter(*points.T, color=colour, s=22)
        figure.draw_without_rendering()
        for axes, _, groups in panels:
            _label(axes, groups)
    return figure


def plot_precision(evaluation: Evaluation) -> Figure:
    """Precision against coverage, with the `min_score` that gives each point.

    Parameters
    ----------
    evaluation : Evaluation
        From `matrix.evaluate(pairs)` or `matrix.report.held_out`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_precision(matrix.report.held_out)
    """
    points = [(100 * t.coverage, 100 * t.precision) for t in evaluation.thresholds]
    with rc_context(_style()):
        figure = Figure((6.5, 4.2), layout="constrained")
        axes = figure.subplots()
        axes.plot(*zip(*points, strict=True), "o-", color=SOURCE_COLOUR)
        for point, threshold in zip(points, evaluation.thresholds, strict=True):
            axes.annotate(
                f"{threshold.min_score:.2f}",
                point,
                (0, -16),
                textcoords="offset points",
                ha="center",
            )
        axes.set(
            xlim=(0, 105), ylim=(0, 105), xlabel="Words answered, %", ylabel="Answers right, %"
        )
        axes.set_title(f"Precision at each min_score ({evaluation.words:,} words)")
        axes.grid(alpha=0.3)
    return figure


def _pca(vectors: np.ndarray) -> np.ndarray:
    u, s, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return (u * s)[:, :2]


def _label(axes: Any, groups: list[tuple[np.ndarray, Sequence[str], str]]) -> None:
    """Put each label at the nearest place around its point where it covers the least."""
    from matplotlib.transforms import Bbox

    centres = axes.transData.transform(np.vstack([points for points, _, _ in groups]))
    taken = [Bbox([centre - 3, centre + 3]) for centre in centres]
    for points, words, colour in groups:
        for point, word in zip(points, words, strict=True):
            label = axes.annotate(
                word, point, (0, 0), textcoords="offset points", color=colour, in_layout=False
            )

            def box_at(place: tuple[float, float], label: Any = label) -> Any:
                label.set(
                    position=place,
                    ha="left" if place[0] > 0 else "right",
                    va="bottom" if place[1] > 0 else "top",
                )
                return label.get_window_extent()

            place = min(LABEL_PLACES, key=lambda place: box_at(place).count_overlaps(taken))
            taken.append(box_at(place).padded(1))
            if max(map(abs, place)) > 6:
                line = {"arrowstyle": "-", "color": colour, "alpha": 0.35, "shrinkA": 0}
                axes.annotate("", point, place, textcoords="offset points", arrowprops=line)


@cache
def _style() -> Any:
    """Japanese and Chinese fall back to any installed font that has them. A `$` is no formula."""
    names = sorted({font.name for font in font_manager.fontManager.ttflist})
    fallbacks = [name for prefix in CJK_FONTS for name in names if name.startswith(prefix)]
    return {
        "font.family": ["DejaVu Sans", *fallbacks[:2]],
        "font.size": 11,
        "text.parse_math": False,
    }
