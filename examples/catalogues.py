"""From two shops' order files to a table of matched products.

    python examples/catalogues.py [A.csv B.csv KNOWN.csv]

An order file has a header, then an order number and a product code on each line. KNOWN.csv pairs
some of A's codes with B's. With no files, two small shops are made up.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from spacy_vecmap import TranslationMatrix


def read_orders(path: str) -> list[list[str]]:
    orders: dict[str, list[str]] = {}
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        for order, product, *_ in list(filter(None, csv.reader(file)))[1:]:
            orders.setdefault(order, []).append(product)
    return list(orders.values())


def made_up_orders(shop: str, seed: int) -> list[list[str]]:
    """Both shops sell the same 300 products under their own codes, to customers of like tastes."""
    traits, rng = np.random.default_rng(0).normal(size=(300, 12)), np.random.default_rng(seed)
    appeal = rng.normal(size=(6000, 12)) @ traits.T + rng.gumbel(size=(6000, 300))
    return [[made_up_code(shop, product) for product in np.argsort(-row)[:10]] for row in appeal]


def made_up_code(shop: str, product: int) -> str:
    return f"A{product:03}" if shop == "A" else f"B{product * 7919 % 10007}"


def product_vectors(orders: list[list[str]]) -> KeyedVectors:
    """Products that are bought with the same things get like vectors."""
    return Word2Vec(orders, sg=1, vector_size=64, window=20, min_count=10, epochs=10).wv


def main() -> None:
    if len(sys.argv) == 4:
        a, b, known = read_orders(sys.argv[1]), read_orders(sys.argv[2]), sys.argv[3]
    elif len(sys.argv) == 1:
        a, b = made_up_orders("A", 1), made_up_orders("B", 2)
        known = [(made_up_code("A", i), made_up_code("B", i)) for i in range(0, 300, 3)]
    else:
        sys.exit(__doc__)
    matrix = TranslationMatrix(product_vectors(a), product_vectors(b), known)
    print(matrix.report, file=sys.stderr)
    print(f"{'Shop A':14}{'Shop B':14}Confidence")
    for product, (best,) in matrix.candidates(matrix.source_lang_vec.index_to_key, topn=1).items():
        print(f"{product:14}{best.word:14}{best.score:.2f}")


if __name__ == "__main__":
    main()
