"""The whole fit: choose a map on held-out pairs, fit it on all, then learn to rank and score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spacy_vecmap.inputs.collector import collector_paused
from spacy_vecmap.inputs.fingerprint import Fingerprint
from spacy_vecmap.inputs.matching import Matches, shared_keys
from spacy_vecmap.inputs.progress import progress
from spacy_vecmap.inputs.skipped import Tally
from spacy_vecmap.inputs.space import Space, Word
from spacy_vecmap.inputs.width import check_width
from spacy_vecmap.model.evaluation import CUTOFFS, Evaluation
from spacy_vecmap.model.indexing import SHORTCUT_FROM
from spacy_vecmap.model.rebinding import identify
from spacy_vecmap.model.report import FitReport
from spacy_vecmap.model.reranker import Reranker
from spacy_vecmap.model.retrieval import REFERENCE
from spacy_vecmap.model.settings import Settings
from spacy_vecmap.model.translator import UNTRUSTED, Translator
from spacy_vecmap.model.variants import Variants
from spacy_vecmap.model.vocabulary import Dictionary, TargetVocab, select_candidates
from spacy_vecmap.training import report
from spacy_vecmap.training.choice import SELF_LEARNING_BELOW, from_dictionary, from_shared_keys
from spacy_vecmap.training.data import POOL, Fold, TrainingData
from spacy_vecmap.training.mapping import TRIAL_WORDS, looks_sound
from spacy_vecmap.training.reranker import fit_reranker
from spacy_vecmap.training.shortlists import Shortlister
from spacy_vecmap.training.transform import fit_transform

ENOUGH_LINKS = 300  # or a tenth of a small table, to stand in for a dictionary; fewer are seeds
ONE_SIDED = ("least_squares", "sgd", "procrustes")  # the methods whose map is W itself


class Fit:
    """The map is fitted at once, and `finish` builds all the rest on it.

    `linked` pairs come from parallel text. Beside a dictionary they teach only the map.
    """

    @collector_paused()
    def __init__(
        self,
        source: Space,
        target: Space,
        given: Matches | None,
        settings: Settings,
        linked: Sequence[tuple[Word, Word]] = (),
    ) -> None:
        _check_sides(source, target, bool(given or linked))
        self.source, self.target, self.settings = source, target, settings
        self.retrieval = "reranked" if settings.retrieval == "auto" else settings.retrieval
        self.variants, method, seed = Variants(source), settings.method, settings.seed
        self.is_plain = bool(given) and method in ONE_SIDED and self.retrieval != "reranked"

        are_enough = len(linked) >= min(ENOUGH_LINKS, len(source) // 10 + 1)
        is_linked, of_target = not given and are_enough, Variants(target)
        if given:
            is_gensims = (method, self.retrieval) == ("least_squares", "cosine")
            self.matches = given if is_gensims else _as_meant(given, self.variants, of_target)
        else:
            self.matches = Matches([], Tally()) if is_linked else shared_keys(source, target)
        known = self.matches.pairs
        self.pairs = list({(a.key, b.key): (a, b) for a, b in (*known, *linked)}.values())
        self.data = TrainingData(
            source, of_target, self.pairs, REFERENCE if self.is_plain else POOL
        )
        if given or is_linked:
            are_tested = are_enough and len(known) < min(ENOUGH_LINKS, len(linked))
            choice = from_dictionary(
                self.data, method, seed, len(self.pairs) - len(known), are_tested
            )
        else:
            choice = from_shared_keys(self.data, method, seed)
        self.choice = choice._replace(started_from="parallel text") if is_linked else choice

        wanted = [right for _, right in (self.pairs if given else linked)]
        self.selection = select_candidates(target, settings.max_candidates, wanted)
        has_shortcut = self.retrieval == "reranked" and len(self.selection) >= SHORTCUT_FROM
        is_steady = len(choice.config.pairs()) >= SELF_LEARNING_BELOW  # or weak axes matter more
        self.config = choice.config.sharpened() if has_shortcut and is_steady else choice.config
        if method == "contrastive":  # `auto` does without: it gains nothing beyond noise
            self.config = replace(self.config, method=method)
        self.linear = self.config.solve(self.data, seed)

    @property
    def w(self) -> np.ndarray:
        """The W of a one-sided method, which needs nothing but the map."""
        return self.linear.source.matrix

    @property
    def can_wait(self) -> bool:
        """Whether W is all that is needed for now: the rest would find nothing to warn of."""
        if not self.is_plain or self._problems(None):
            return False
        return looks_sound(self.data, self.config, self.choice.folds)

    @collector_paused()
    def finish(self) -> Translator:
        settings, folds, retrieval = self.settings, self.choice.folds, self.retrieval
        limit = settings.max_candidates if retrieval == "reranked" else 0  # of aliases too
        with progress(None, "Fitting", 3) as bar:
            shortlister = Shortlister.of(
                self.data, self.config, self.linear, self.selection, retrieval, limit
            )
            bar.update()
            if retrieval == "reranked":
                reranker, held_out = fit_reranker(shortlister, folds, settings.seed)
            else:
                reranker, held_out = None, _evaluate(shortlister, folds, retrieval, settings.seed)
            bar.update()
            w = self._transform(shortlister, reranker)
        if reranker and not self.choice.is_believable:
            calibration = replace(reranker.calibration, ceiling=UNTRUSTED)
            reranker = replace(reranker, calibration=calibration)
        dictionary = _dictionary(self.matches, self.variants, self.target, shortlister.vocab)
        if report.is_at_chance(held_out, len(self.selection)):  # its lines are likely out of step
            dictionary = replace(dictionary, score=UNTRUSTED)
        return Translator(
            id=identify(w, shortlister.retriever, retrieval),
            source=self.source,
            fingerprint=Fingerprint.of(self.source),
            translation_matrix=w,
            retriever=shortlister.retriever,
            vocab=shortlister.vocab,
            reranker=reranker,
            dictionary=dictionary,
            settings=settings,
            report=self._report(held_out, len(shortlister.vocab.keys)),
        )

    def _transform(self, shortlister: Shortlister, reranker: Reranker | None) -> np.ndarray:
        if self.settings.method in ONE_SIDED:
            return self.w
        ranker = reranker.ranker if reranker else self.config.prior
        teacher = None if self.settings.method == "whitened" else ranker
        return fit_transform(shortlister, self.choice.folds, teacher, self.settings.seed)

    def _problems(self, held_out: Evaluation | None) -> list[str]:
        found = report.problems(
            self.source, self.target, self.matches, held_out, len(self.selection)
        )
        return found if self.choice.is_believable else [*found, report.NOTHING_FOUND]

    def _report(self, held_out: Evaluation | None, candidates: int) -> FitReport:
        choice, config, skipped = self.choice, self.config, dict(self.matches.skipped)
        for side, space in (("source", self.source), ("target", self.target)):
            skipped |= {f"{side} {reason}": entry for reason, entry in space.skipped.items()}
        return FitReport(
            source=self.source.origin.name,
            target=self.target.origin.name,
            candidates=candidates,
            started_from=choice.started_from,
            pairs_read=self.matches.read,
            pairs_used=0 if choice.started_from == "structure" else len(self.data.pairs),
            pairs_linked=len(self.pairs) - len(self.matches.pairs),
            pairs_induced=len(config.pairs()) - len(config.known) if choice.is_believable else 0,
            skipped=skipped,
            method=config.method,
            retrieval=self.retrieval,
            held_out=held_out,
            problems=self._problems(held_out),
            notes=report.notes(self.source, self.target, self.matches, len(self.pairs), held_out),
        )


def _check_sides(source: Space, target: Space, has_pairs: bool) -> None:
    """A floret source can do without a list of words if there are pairs. A target cannot."""
    for side, space, needs_words in (("source", source, not has_pairs), ("target", target, True)):
        check_width(space.width, space.origin.name)
        if needs_words and not len(space):
            raise ValueError(
                f"{space.origin.name} has floret vectors, which list no words: install wordfreq "
                f"(the wordfreq extra), or give a word list as {side}_words."
            )


def _evaluate(
    shortlister: Shortlister, folds: list[Fold], retrieval: str, seed: int
) -> Evaluation | None:
    """A geometric retrieval has nothing to learn from the folds, so one serves for its estimate."""
    if not folds or not (fold := folds[0].sample(TRIAL_WORDS)).fair.any():
        return None
    retriever, queries = shortlister.as_under(
        shortlister.config.solve(shortlister.data, seed, fold), fold
    )
    found = retriever.search(retrieval, queries, max(CUTOFFS))
    right = fold.label(found.rows, shortlister.vocab.keys)[fold.fair]
    return Evaluation.of(right, found.scores[fold.fair, 0], len(right), calibrated=False)


def _as_meant(given: Matches, left: Variants, right: Variants) -> Matches:
    """With each slip of case, such as tisch, taken for the word that it stands for."""
    entries = [(p, a and left.meant(a), b and right.meant(b)) for p, a, b in given.entries]
    pairs = {(a.key, b.key): (a, b) for _, a, b in entries if a and b}
    return Matches(list(pairs.values()), given.skipped, entries)


def _dictionary(
    given: Matches, variants: Variants, target: Space, vocab: TargetVocab
) -> Dictionary:
    """Pairs that could not train the map, for want of a vector, are entries all the same."""
    entries = given.entries
    return Dictionary(
        sources=[pair[0] if not a or isinstance(a.key, str) else a.key for pair, a, _ in entries],
        headwords=[variants.usual(a).key if a else pair[0] for pair, a, _ in entries],
        targets=[b.typed if b else pair[1] for pair, _, b in entries],
        rows=vocab.rows_of([b for _, _, b in entries], target),
        score=1.0,
    )
