"""`spacy-vecmap translate`: words out of context, from as little of a saved map as they need."""

from pathlib import Path

from spacy_vecmap.inputs.lexicon import Key, casefold, is_acronym
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.model.answers import Candidate
from spacy_vecmap.model.translator import STORED_DEPTH
from spacy_vecmap.saving import container, schema
from spacy_vecmap.saving.excerpt import load_excerpt


def look_up(
    path: Path, words: list[str], topn: int, min_score: float
) -> dict[Key, list[Candidate]]:
    state = container.read_folder(folder := container.find_map(path))
    excerpt = load_excerpt(state, folder, words) if topn <= STORED_DEPTH else None
    matrix = TranslationMatrix.from_translator(excerpt or schema.load_from(state, folder))
    found = matrix.candidates(words, topn, min_score)
    terms: dict[Key, list[Candidate]] = {}
    for term, target in state.get("terms", ()):
        terms.setdefault(term, []).append(Candidate(target, 1.0))
    any_case = {casefold(term): own for term, own in terms.items() if not is_acronym(str(term))}
    return {w: (terms.get(w) or any_case.get(casefold(w), own))[:topn] for w, own in found.items()}
