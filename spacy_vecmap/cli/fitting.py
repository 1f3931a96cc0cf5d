"""`spacy-vecmap fit`: a pipeline from a spaCy source, and a plain map from a vector file."""

from pathlib import Path
from typing import Any

from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.text_files import read_texts
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.saving.container import check_writable
from spacy_vecmap.saving.pipelines import check_pipeline_output, save_pipeline


def fit_and_save(
    source: str,
    target: str,
    pairs: Path | None,
    output: Path,
    prefix: str,
    texts: Path | None,
    settings: dict[str, Any],
) -> FitReport:
    if pairs:
        read_pairs(pairs, settings["encoding"])  # a bad file should not wait for the vectors
    sentences = [text for text, _ in read_texts(texts, settings["encoding"])] if texts else []
    if Path(source).is_file():
        if texts or prefix:
            raise ValueError(
                f"--texts and --prefix need a spaCy pipeline as the source, not {source}."
            )
        check_writable(output)
        matrix = TranslationMatrix(source, target, **settings)
        report = matrix.train(pairs)
        matrix.save(output)
        return report

    import spacy

    from spacy_vecmap.inputs.spacy_tables import find_pipeline

    folder, name = find_pipeline(source), prefix + "vecmap"
    nlp = spacy.load(folder)
    check_pipeline_output(output, nlp, name)
    config = {"prefix": prefix, **({"context": "rnn"} if texts else {})}
    if name in nlp.component_names:
        nlp.remove_pipe(name)
    pipe: Any = nlp.add_pipe("vecmap", name, config=config)
    report = pipe.fit(target, pairs, **settings)
    if texts:
        pipe.fit_context(sentences)
    save_pipeline(nlp, output)
    return report
