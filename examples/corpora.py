"""From two corpora to a dictionary, with the command.

    python examples/corpora.py [SOURCE.txt LANG TARGET.txt LANG PAIRS]

With no files, gensim's small news corpus stands in for one language, and the same text spelt
backwards for the other.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from gensim.models import Word2Vec
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess


def spacy_vecmap(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "spacy_vecmap", *map(str, arguments)], check=True)


def made_up_inputs(folder: Path) -> list[object]:
    news = [
        simple_preprocess(line)
        for line in Path(datapath("lee_background.cor")).read_text("utf-8").splitlines()
    ]
    (folder / "a.txt").write_text("\n".join(" ".join(words) for words in news), "utf-8")
    (folder / "b.txt").write_text(
        "\n".join(" ".join(w[::-1] for w in words) for words in news), "utf-8"
    )
    frequent = Word2Vec(news, epochs=1).wv.index_to_key[:300]
    (folder / "pairs.tsv").write_text("".join(f"{w}\t{w[::-1]}\n" for w in frequent), "utf-8")
    return [folder / "a.txt", "en", folder / "b.txt", "xx", folder / "pairs.tsv"]


with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    source, source_language, target, target_language, pairs = sys.argv[1:] or made_up_inputs(work)
    spacy_vecmap("vectors", source, "--lang", source_language, "--output", work / "source.vec")
    spacy_vecmap("vectors", target, "--lang", target_language, "--output", work / "target.vec")
    spacy_vecmap(
        "fit", work / "source.vec", work / "target.vec", "--pairs", pairs, "--output", work / "map"
    )
    spacy_vecmap("export", work / "map", "--min-score", 0.5, "--output", "dictionary.tsv")
