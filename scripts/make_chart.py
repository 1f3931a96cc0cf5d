"""Draw the README's chart from the tables in docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
TABLES = (DOCS / "benchmarks.md").read_text("utf-8")


def numbers(pattern: str) -> list[float]:
    return [float(number) for number in re.search(pattern, TABLES).groups()]


theirs, ours = numbers(r"\| en-de \| xling 5k \| (\S+) \| (\S+) \|")
gensim, time = numbers(r"top 10 \| gensim (\S+) s \| (\S+) s")
(faiss,) = numbers(r"faiss (\S+) s")

figure = Figure((6.4, 3.3), layout="constrained")
axes = figure.subplots()
for name, seconds, accuracy, colour in (
    ("spacy-vecmap", time, ours, "#0b7a5c"),
    ("gensim's map, faiss search", faiss, theirs, "0.4"),
    ("gensim", gensim, theirs, "0.4"),
):
    axes.scatter(seconds, accuracy, s=70, color=colour)
    label = f"{name}\n{accuracy:.1f}% in {seconds:.2g} s"
    axes.annotate(label, (seconds, accuracy), (0, -32), textcoords="offset points", ha="center")
axes.set(xscale="log", xlim=(0.15, 50), ylim=(0, 72), ylabel="First candidate right, %")
axes.set_xticks([0.3, 1, 3, 10, 30], ["0.3", "1", "3", "10", "30"])
axes.set_xlabel("Seconds to translate 2,000 words, English to German")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "accuracy-time.png", dpi=110)
