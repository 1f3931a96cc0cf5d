import ast
from pathlib import Path

import spacy_vecmap

LAYERS = ["inputs", "numerics", "ranking", "saving", "matrix", "pipeline", "faces"]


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
    assert ("faces", "matrix") in edges
    assert [(a, b) for a, b in edges if LAYERS.index(b) > LAYERS.index(a)] == []
    assert {b for a, b in edges if a == "numerics"} == {"numerics"}
