"""The README, the docs and the examples run as they stand."""

import doctest
import re
import runpy
import shlex
import shutil
import sys
from inspect import getmembers, isroutine, signature
from pathlib import Path

import numpy as np
import pytest

import spacy_vecmap
from spacy_vecmap import TranslationMatrix, VecMap, audit, gloss, load_sample, plots
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.sample import FOLDER

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"(<!-- needs pipelines -->\n)?```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.S
)


def blocks(page, real):
    found = BLOCK.findall(page.read_text("utf-8"))
    ours = [block for block in found if block[1] == "python" or block[2].startswith("spacy-vecmap")]
    return [block[1:] for block in ours if bool(block[0]) == real]


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FOLDER / "en-de.tsv", tmp_path)
    pairs, rng = read_pairs(FOLDER / "en-de.tsv")[0][100:220], np.random.default_rng(0)
    (tmp_path / "test.tsv").write_text("horse\tPferd\n")
    (tmp_path / "few.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs[:9]), "utf-8")
    for side, name in enumerate(("english.txt", "german.txt")):
        walks = np.cumsum(rng.integers(-9, 10, (600, 8)), axis=1) + rng.integers(0, 120, (600, 1))
        text = "".join(" ".join(pairs[i % 120][side] for i in walk) + "\n" for walk in walks)
        (tmp_path / name).write_text(text, "utf-8")
    sentences = (zip(*(pairs[i % 120] for i in walk), strict=True) for walk in walks[:200])
    unit = "<tu><tuv lang='en'><seg>{}</seg></tuv><tuv lang='de'><seg>{}</seg></tuv></tu>"
    units = "".join(unit.format(*map(" ".join, sides)) for sides in sentences)
    (tmp_path / "memory.tmx").write_text(f"<tmx><body>{units}</body></tmx>", "utf-8")


def words(text):
    return re.findall(r"[^\W\d]+", text)  # the digits of a score vary with the processor


@pytest.mark.parametrize(
    ("page", "real"),
    [
        pytest.param(page, real, id=page.name, marks=[pytest.mark.pipelines] * real)
        for page in PAGES
        for real in (False, True)
        if blocks(page, real)
    ],
)
def test_snippets(page, real, command, capfd):
    names = {}
    for language, code, shown in blocks(page, real):
        if language == "sh":
            for line in code.splitlines():
                command(*shlex.split(line)[1:])
        else:
            capfd.readouterr()
            exec(code, names)
            assert not shown or words(capfd.readouterr().out) == words(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


EXAMPLES = {
    "audit": r"(?s)horse → Steuern.*Drifted most: cloud",
    "catalogues": r"A001 +B7919 +0\.[5-9]",
    "classifier": r"food +She.*\npolitics +Voters.*\nsport +The coach",
    "corpora": r"Held out +P@1 [5-9]\d|P@1 100",
    "doc2vec": r"(?s)250 from shared keys.*most like it: \[\d+",
    "export": r"(?s)Pferd.*'Pferd': \['horse'\]",
    "search": r"(?s)taxes[^\n]*Steuern.*dog[^\n]*Hund.*doctors[^\n]*Ärzte.*train[^\n]*Zug",
    "transfer": r"politics The/DET president/NOUN wins/VERB.*\nfood We/PRON eat/VERB the/DET",
    "japanese": r"(?s)犬\tdog.*りんご\t[^\n]*apple.*食べ\t[^\n]*eat",
    "three_languages": r"Regierung gouvernement [Gg]obierno",
}
NEED_PIPELINES = {"japanese", "three_languages"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=[pytest.mark.pipelines] * (path.stem in NEED_PIPELINES))
        for path in sorted(ROOT.glob("examples/*.py"))
    ],
)
def test_examples(name, capfd, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert re.search(EXAMPLES[name], capfd.readouterr().out)


def test_the_demo(command):
    shown = command("demo")
    assert re.search(r"(?s)party +Partei.*party +Party.*Sweden +Schweden.*the same", shown)
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 6_000_000


def public_calls():
    for owner in (TranslationMatrix, VecMap):
        yield owner
        yield from (
            call
            for name, call in getmembers(owner, isroutine)
            if name[0] != "_" and name not in PLUMBING
        )
    yield from (audit, gloss, load_sample, plots.plot_spaces, plots.plot_precision)


PLUMBING = {
    "from_translator",
    "read_parallel",
    "check_host",
    "pipe",
    "set_error_handler",
    "get_error_handler",
    "to_disk",
    "from_disk",
    "to_bytes",
    "from_bytes",
    "initialize",
}
"""What spaCy or the component calls, and users do not."""


@pytest.fixture(scope="module")
def names(sample):
    matrix = TranslationMatrix.from_translator(
        sample.nlp.get_pipe("vecmap").matrix.translator, None, sample.german
    )
    (nlp := load_sample().nlp).add_pipe("vecmap").matrix = matrix
    exported = {
        name: getattr(module, name) for module in (spacy_vecmap, plots) for name in module.__all__
    }
    return exported | {"sample": sample, "matrix": matrix, "nlp": nlp}


@pytest.mark.parametrize("call", list(public_calls()), ids=lambda call: call.__qualname__)
def test_help_names_every_parameter_and_its_example_runs(call, names):
    parameters = set(signature(call).parameters) - {"self", "nlp", "name"}
    assert parameters <= set(re.findall(r"\w+", call.__doc__.partition("Parameters")[2]))
    test = doctest.DocTestParser().get_doctest(call.__doc__, dict(names), call.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
