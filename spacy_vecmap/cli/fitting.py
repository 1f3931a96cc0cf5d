"""`spacy-vecmap fit`: a pipeline from a spaCy source, and a plain map from a vector file."""

from pathlib import Path
from typing import Any, NamedTuple

from spacy_vecmap.cli.messages import note
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.parallel_files import check_files
from spacy_vecmap.inputs.text_files import read_texts
from spacy_vecmap.matrix import TranslationMatrix
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.saving.container import check_writable, is_saved_map, read_folder
from spacy_vecmap.saving.schema import changed_settings


class ComponentOptions(NamedTuple):
    prefix: str
    base_forms: bool
    terms: list[Path]
    texts: Path | None


def fit_and_save(
    source: str,
    target: str,
    pairs: Any,
    parallel: list[Path] | None,
    output: Path,
    options: ComponentOptions,
    settings: dict[str, Any],
) -> FitReport:
    prefix, base_forms, terms, texts = options
    for files in filter(None, (pairs, terms)):
        read_pairs(files, settings["encoding"])  # a bad file should not wait for the vectors
    check_files(parallel or [])
    sentences = [text for text, _ in read_texts(texts, settings["encoding"])] if texts else None
    if Path(source).is_file():
        if any(options):
            raise ValueError(
                "--terms, --texts, --base-forms and --prefix need a spaCy pipeline as the source, "
                f"not {source}."
            )
        check_writable(output)
        matrix = TranslationMatrix(source, target, **settings)
        report = matrix.train(pairs, parallel=parallel)
        matrix.save(output)
        return report

    from spacy_vecmap.cli.loading import Pipeline  # importing spaCy takes most of a second
    from spacy_vecmap.saving.pipelines import check_pipeline_output, save_pipeline, saved_settings

    nlp, name = Pipeline.find(source).load(), prefix + "vecmap"
    folders = (Path(folder, name) for folder in (output, nlp.path or output))
    kept = next(filter(is_saved_map, folders), None)
    earlier = read_folder(kept) if kept else {}
    config = saved_settings(kept.parent if kept else output, name) | {"prefix": prefix}
    config |= changed_settings(earlier, config)
    if base_forms:
        config["base_forms"] = True
    if texts:
        config["context"] = "rnn"
    elif config.get("context") == "rnn" and not parallel:  # it was trained for the earlier map
        del config["context"]
    if name in nlp.component_names:
        pipe: Any = nlp.replace_pipe(name, "vecmap", config=config)
    else:
        pipe = nlp.add_pipe("vecmap", name, config=config)
    check_pipeline_output(output, nlp, name)
    pipe.initialize(
        target=target, word_pairs=pairs, parallel=parallel, texts=sentences, settings=settings
    )
    for given in filter(None, (_kept_terms(earlier, pipe.matrix), terms)):
        pipe.add_terms(given, encoding=settings["encoding"])
    save_pipeline(nlp, output, name)
    return pipe.matrix.report


def _kept_terms(earlier: dict[str, Any], matrix: TranslationMatrix) -> list[Any]:
    """A refit keeps the earlier terms, so it must not change their language."""
    terms, language = earlier.get("terms", []), matrix.translator.vocab.language
    before = earlier.get("translator", {}).get("vocab", {}).get("language")
    if terms and before and language and before != language:
        raise ValueError(
            f"The earlier pipeline has terms in {before}, and this target is in {language}: choose "
            "another output, or add this target with --prefix."
        )
    if terms:
        note(f"Kept the earlier pipeline's {len(terms):,} terms.")
    return terms
