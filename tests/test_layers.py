import ast
import subprocess
import sys
from pathlib import Path

import spacy_vecmap

LAYERS = [
    "inputs",
    "numerics",
    "model",
    "training",
    "saving",
    "matrix",
    "pipeline",
    "display",
    "cli",
]


def test_a_layer_imports_only_from_those_before_it():
    root, edges = Path(spacy_vecmap.__file__).parent, set()
    for file in root.rglob("*.py"):
        layer = file.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if (
                layer in LAYERS
                and isinstance(node, ast.ImportFrom)
                and node.module.startswith("spacy_vecmap.")
            ):
                edges.add((layer, node.module.split(".")[1]))
    assert ("cli", "matrix") in edges
    assert [(a, b) for a, b in edges if LAYERS.index(b) > LAYERS.index(a)] == []
    assert {b for a, b in edges if a == "numerics"} == {"numerics"}


def test_loading_and_answering_import_nothing_from_training(saved_nlp):
    script = """
import sys, spacy
nlp = spacy.load(sys.argv[1])
nlp("the dog")._.translations, nlp.to_bytes()
matrix = nlp.get_pipe("vecmap").matrix
matrix.translate("dog", target_lang_vec=nlp.vocab), matrix.evaluate([("dog", "Hund")])
print([name for name in sys.modules if name.startswith("spacy_vecmap") and "training" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", script, saved_nlp], text=True) == "[]\n"
