"""The `spacy-vecmap` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import json
import sys
import warnings
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from spacy_vecmap.cli.messages import Commands, describe, note, show
from spacy_vecmap.cli.paths import local_path, names_folder, output_file, output_path

app = typer.Typer(
    cls=Commands,
    help="Map one vector space onto another, and translate words and texts with it.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _file(help: str) -> Any:
    return Option(help=help, parser=local_path, metavar="FILE")


Side = Annotated[str, Argument(help="A spaCy pipeline's name or folder, or a vector file.")]
Map = Annotated[str, Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Pairs = Annotated[
    list[Path] | None, _file("A dictionary: one source and target word a line. May be repeated.")
]
Parallel = Annotated[
    list[Path] | None,
    _file(
        "Translated sentences: TMX or two columns. For two files aligned by line, give it twice."
    ),
]
Terms = Annotated[list[Path] | None, _file("A glossary, whose terms always win. May be repeated.")]
Force = Annotated[bool, Option("--force", help="Replace the output file, whatever it holds.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Encoding = Annotated[str | None, Option(help="Of text files that are not UTF-8 or UTF-16.")]
Words = Annotated[Path | None, _file("Words by frequency, for a table with no such order.")]


@app.command()
def demo() -> None:
    """Fit, annotate, save and reload a small sample. Needs no download."""
    from spacy_vecmap.cli.demo import demo

    for paragraph in demo():
        print(paragraph, flush=True)


@app.command()
def fit(
    source: Side,
    target: Side,
    output: Annotated[str, Option(help="The folder to write.")],
    pairs: Pairs = None,
    parallel: Parallel = None,
    terms: Terms = None,
    method: Annotated[
        str, Option(help="Or least_squares, sgd, procrustes, whitened, contrastive.")
    ] = "auto",
    retrieval: Annotated[str, Option(help="Or cosine, csls, inverted_rank, reranked.")] = "auto",
    max_candidates: Annotated[int | None, Option(help="Offer only this many target words.")] = None,
    max_rows: Annotated[
        int | None, Option(min=1, help="Read only this much of a vector file.")
    ] = None,
    source_words: Words = None,
    target_words: Words = None,
    texts: Annotated[
        Path | None, _file("Target-language sentences, to train the rnn context.")
    ] = None,
    base_forms: Annotated[bool, Option("--base-forms", help="Give dictionary forms.")] = False,
    prefix: Annotated[str, Option(help="Goes before the attribute names, as in de_.")] = "",
    encoding: Encoding = None,
    random_state: Annotated[int, Option(min=0)] = 0,
    as_json: Json = False,
) -> None:
    """Fit a map. A spaCy source gives a folder that spacy.load opens."""
    from spacy_vecmap.cli.fitting import ComponentOptions, fit_and_save

    settings = {
        "method": method,
        "retrieval": retrieval,
        "max_candidates": max_candidates,
        "max_rows": max_rows,
        "source_words": source_words,
        "target_words": target_words,
        "encoding": encoding,
        "random_state": random_state,
    }
    options = ComponentOptions(prefix, base_forms, terms or [], texts)
    report = fit_and_save(
        source, target, _dictionary(pairs), parallel or None, output_path(output), options, settings
    )
    print(report.to_json()) if as_json else show(report)


@app.command()
def translate(
    folder: Map,
    words: list[str],
    topn: Annotated[int, Option(help="Candidates for each word.")] = 5,
    min_score: Annotated[float, Option(help="Leave out less likely candidates.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Print each word's candidates, out of context. A pipeline's terms come first."""
    from spacy_vecmap.cli.lookup import look_up
    from spacy_vecmap.display.tables import candidate_table

    found = look_up(Path(folder), words, topn, min_score)
    if as_json:
        _print_json({word: [c._asdict() for c in candidates] for word, candidates in found.items()})
    else:
        print(candidate_table(found.items()), end="")


@app.command()
def evaluate(
    folder: Map,
    pairs: Annotated[Path | None, Argument(help="Known word pairs.")] = None,
    parallel: Parallel = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Measure precision on known pairs, or that of the annotations on translated sentences."""
    from spacy_vecmap.saving.container import find_map

    own = find_map(Path(folder))
    if parallel and not pairs and (own.parent / "vocab").is_dir() and own.is_dir():
        from spacy_vecmap.cli.loading import Pipeline

        nlp: Any = Pipeline.find(str(own.parent)).load()
        evaluation = nlp.get_pipe(own.name).evaluate(parallel, encoding=encoding)
    else:
        evaluation = _load(folder, encoding).evaluate(pairs, parallel=parallel or None)
    _print_json(asdict(evaluation)) if as_json else show(evaluation)


@app.command()
def annotate(
    folder: Map,
    files: Annotated[
        list[Path], Argument(help='A text on each line, or JSONL with "text"; - is stdin.')
    ],
    output: Annotated[
        str | None, Option(help="A .jsonl, .spacy, .html or .txt file, or a folder for shards.")
    ] = None,
    terms: Terms = None,
    kind: Annotated[str | None, Option("--format", help="table, jsonl, docbin or html.")] = None,
    processes: Annotated[int, Option(min=1, help="Worker processes on this machine.")] = 1,
    scheduler: Annotated[
        str | None, Option(help="The address of a Dask cluster to work on.")
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Add candidates to every token of some texts."""
    from spacy_vecmap.cli import formats, shards
    from spacy_vecmap.cli.jobs import Job
    from spacy_vecmap.cli.workers import workers

    file = output_file(output) if output and not names_folder(output) else None
    kind = formats.choose("jsonl" if as_json else kind, file, "jsonl" if output else "table")
    if file:
        file.check(kind, [*files, *(terms or [])], force)
    job = Job.of(folder, kind, terms or [], encoding)
    with workers(processes, scheduler) as pool:
        if output and not file:
            path = output_path(output)
            written, total = shards.annotate_to_folder(job, files, encoding, pool, path)
            note(f"Shards in {path}: {written} written, {total - written} already done.")
        else:
            with file.open() if file else nullcontext(sys.stdout.buffer) as stream:
                for chunk in shards.annotate_to_stream(job, files, encoding, pool):
                    stream.write(chunk)


@app.command()
def vectors(
    corpus: Annotated[Path, Argument(help="A sentence or a basket on each line.")],
    output: Annotated[str, Option(help="The word2vec file to write: binary if it ends in .bin.")],
    lang: Annotated[str, Option(help="A language, or a pipeline, for its tokenizer.")] = "xx",
    baskets: Annotated[
        bool, Option("--baskets", help="Lines are lists of items, not text.")
    ] = False,
    skipgram: Annotated[bool, Option("--skipgram/--cbow")] = True,
    phrases: Annotated[bool, Option("--phrases", help="Join phrases, as in ice_cream.")] = False,
    width: Annotated[int, Option(min=1)] = 100,
    window: Annotated[int | None, Option(min=1, help="By default 5, or 20 for baskets.")] = None,
    min_count: Annotated[int, Option(min=1)] = 5,
    epochs: Annotated[
        int | None, Option(min=1, help="By default 5 to 40, by the corpus's size.")
    ] = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Train word2vec on a corpus, as a side for `fit`."""
    from spacy_vecmap.cli import corpora

    file = output_file(output)
    file.check("vectors", [corpus], force)
    lines = (
        corpora.baskets(corpus, encoding) if baskets else corpora.sentences(corpus, lang, encoding)
    )
    window = window or (20 if baskets else 5)
    trained = corpora.train_vectors(
        lines,
        skipgram=skipgram,
        width=width,
        window=window,
        min_count=min_count,
        epochs=epochs,
        phrases=phrases,
    )
    file.write_vectors(trained)
    note(f"Wrote {len(trained):,} vectors to {file.path}.")


@app.command()
def export(
    folder: Map,
    output: Annotated[
        str, Option(help="A dictionary (.tsv, .csv) or mapped vectors (.vec, .txt, .bin).")
    ],
    min_score: Annotated[float, Option(help="For a dictionary.")] = 0.5,
    words: Annotated[
        int | None,
        Option(
            min=1,
            help="Source words: by default 20,000 for a dictionary, all for vectors.",
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Write an induced dictionary, or the source vectors in the target's space."""
    from spacy_vecmap.cli.outputs import TABLES, VECTORS

    file = output_file(output)
    if not (suffix := file.suffix(TABLES + VECTORS)):
        raise ValueError(
            f"Cannot tell what {output} should hold: end it in .tsv, .csv, .vec, .txt or .bin."
        )
    file.check("export", [folder], force)
    if suffix in TABLES:
        rows = _load(folder).dictionary(min_score, words or 20_000)
        file.write_table([("source", "target", "score"), *rows])
    else:
        file.write_vectors(rows := _load(folder).mapped_vectors(words))
    note(f"Wrote {len(rows):,} rows to {file.path}.")


@app.command()
def audit(
    source: Side,
    target: Side,
    pairs: Pairs = None,
    top: Annotated[
        int, Option(min=1, help="Rows of the table; --json and --output give all.")
    ] = 30,
    output: Annotated[str | None, Option(help="A .tsv or .csv file to write.")] = None,
    encoding: Encoding = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """List a dictionary's least likely pairs or, with none, the shared keys that drifted most."""
    from spacy_vecmap.display.tables import aligned
    from spacy_vecmap.training.audit import Finding, audit

    if file := output_file(output) if output else None:
        if file.suffix([".xlsx", ".xls", ".ods"]):
            raise ValueError(f"Cannot write a workbook to {output}: end it in .tsv or .csv.")
        file.check("audit", [source, target, *(pairs or [])], force)
    findings = audit(source, target, _dictionary(pairs), encoding=encoding)
    rows = [Finding._fields, *((*f[:3], ", ".join(map(str, f.suggestions))) for f in findings)]
    if file:
        file.write_table(rows)
    if as_json:
        _print_json([finding._asdict() for finding in findings])
    else:
        print(aligned(rows[: top + 1]), end="")


@app.command()
def plot(
    folder: Map,
    output: Annotated[str, Option(help="A .png, .svg or .pdf file.")],
    pairs: Pairs = None,
    precision: Annotated[
        bool, Option("--precision", help="On --pairs, or on the fit's held-out pairs.")
    ] = False,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Draw chosen pairs in both spaces and after mapping, or precision against coverage."""
    from spacy_vecmap.display import plots

    file = output_file(output)
    file.check("plot", [folder, *(pairs or [])], force)
    matrix = _load(folder, encoding)
    if pairs and not precision:
        figure = plots.plot_spaces(matrix, _dictionary(pairs))
    elif evaluation := matrix.evaluate(_dictionary(pairs)) if pairs else matrix.report.held_out:
        figure = plots.plot_precision(evaluation)
    else:
        raise ValueError("This map was fitted with no held-out pairs to plot: give --pairs.")
    suffix = file.suffix([f".{kind}" for kind in figure.canvas.get_supported_filetypes()])
    figure.savefig(image := io.BytesIO(), dpi=110, format=(suffix or file.path.suffix)[1:] or "png")
    with file.open() as stream:
        stream.write(image.getvalue())


def _dictionary(pairs: list[Path] | None) -> Any:
    return pairs[0] if pairs and len(pairs) == 1 else pairs or None


def _load(folder: str, encoding: str | None = None) -> Any:
    from spacy_vecmap.matrix import TranslationMatrix

    matrix = TranslationMatrix.load(folder)
    matrix.encoding = encoding
    return matrix


def _print_json(data: object) -> None:
    print(json.dumps(data, ensure_ascii=False))


def main() -> None:
    """A user's mistake ends in one message and no traceback."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {describe(message)}\n"
    atexit.register(gc.freeze)  # a last collection, over a whole pipeline, only delays the exit
    try:
        app(prog_name="spacy-vecmap")
    except (ValueError, OSError, ImportError, BrokenExecutor) as error:
        sys.exit(f"Error: {describe(error)}")
