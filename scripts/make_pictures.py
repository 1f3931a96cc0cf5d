"""Draw docs/gloss.png and docs/spaces.png. Needs the plot extra, Playwright and Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from spacy_vecmap import gloss, load_sample
from spacy_vecmap.plots import plot_spaces

DOCS = Path(__file__).parents[1] / "docs"
TEXT = "The political party lost the election. Her birthday party was fun."
ENGLISH = "two three four five dog horse cat cow red green blue bread cheese milk"
GERMAN = "zwei drei vier fünf Hund Pferd Katze Kuh rot grün blau Brot Käse Milch"

sample = load_sample()
pipe = sample.nlp.add_pipe("vecmap", config={"topn": 4})
pipe.fit(sample.german, sample.pairs)
pairs = zip(ENGLISH.split(), GERMAN.split(), strict=True)
plot_spaces(pipe.matrix, pairs).savefig(DOCS / "spaces.png", dpi=90)

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 960, "height": 185}, device_scale_factor=1.5)
    page.set_content(str(gloss(sample.nlp(TEXT))))
    page.hover("text=party")
    page.screenshot(path=DOCS / "gloss.png")
