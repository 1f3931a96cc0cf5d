"""Pictures of a map, as matplotlib figures."""

from spacy_vecmap.display.plots import plot_precision, plot_spaces

__all__ = ["plot_precision", "plot_spaces"]
