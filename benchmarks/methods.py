"""`auto` beside each named method, on every task."""

from pathlib import Path
from typing import Any, get_args

from benchmarks.measuring import percent, row, table
from benchmarks.tasks import space
from benchmarks.words import TASKS, task
from benchmarks.workflows import two_shops
from spacy_vecmap import TranslationMatrix
from spacy_vecmap.model.settings import Method

COMPARED = [
    method for method in get_args(Method) if method != "sgd"
]  # it ends where least squares does


def run(data: Path) -> None:
    table("P@1 by method, with default retrieval", "Task", *(f"`{m}`" for m in COMPARED))
    for languages, dictionary, _ in TASKS:
        sides = map(space, languages.split("-"))
        compare(f"{languages}, {dictionary}", *sides, *task(data, languages, dictionary))
    compare("Catalogues", *two_shops(data))


def compare(label: str, *given: Any) -> None:
    source, target, train, test = given
    scores = []
    for method in COMPARED:
        (matrix := TranslationMatrix(source, target, method=method)).train(train)
        scores.append(percent(matrix.evaluate(test).precision_at[1]))
    row(label, *scores)
