"""What the token ranker knows about each candidate of a pool. No feature belongs to a language."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from spacy_vecmap.inputs.lexicon import Key
from spacy_vecmap.model.links import UNKNOWN, Links
from spacy_vecmap.model.morphology import FEATURES, TAGS, columns_of, tag_array
from spacy_vecmap.model.vocabulary import ALPHABETIC, CAPITAL, NO_ROW
from spacy_vecmap.pipeline.offers import LINKS
from spacy_vecmap.pipeline.pool import GUESSES, Pool, Pooler, is_latin
from spacy_vecmap.pipeline.ranker import Columns
from spacy_vecmap.pipeline.tokens import ENTITIES, Position

FREQUENT = 5000  # words, from which a table's habits are read


class Description(NamedTuple):
    candidates: Columns
    types: Columns
    queries: np.ndarray  # each type's vector in the shared space, or zeros
    tags: np.ndarray  # (types, len(TAGS))


class Describer:
    def __init__(self, pooler: Pooler) -> None:
        self.pooler, self.translator = pooler, pooler.translator

    def describe(self, pool: Pool) -> Description:
        retriever, words = self.translator.retriever, [word or last for word, last, _ in pool.words]
        queries = np.zeros((len(words), retriever.linear.source.matrix.shape[1]), np.float32)
        if known := [i for i, word in enumerate(words) if word]:
            queries[known] = retriever.project(np.array([word.vector for word in words if word]))
        tags = tag_array((token.pos, token.morph) for token in pool.types)
        candidates = self._of_candidates(pool, queries, tags)
        return Description(candidates, self._of_types(pool, candidates, tags), queries, tags)

    def _of_candidates(self, pool: Pool, queries: np.ndarray, tags: np.ndarray) -> Columns:
        vocab, index = self.translator.vocab, self.translator.retriever.index
        evidence, has_row, owners = pool.evidence, pool.rows != NO_ROW, pool.owners
        rows = pool.rows * has_row
        indexed = vocab.aliases.vector_rows(rows)
        lists = pool.lists()
        cosine = index.products(queries, indexed[lists])[lists >= 0] * has_row
        rarity = np.log(np.where(has_row, rows, len(vocab.keys)) + np.float32(20), dtype="f")
        ranks = np.array([word.rank if word else 10**6 for word, _, _ in pool.words])
        gap = rarity - np.log(ranks + np.float32(20), dtype="f")[owners]
        latin = pool.spellings.latin[owners].tolist()
        scorer, flags = Levenshtein.normalized_similarity, vocab.spellings.flags[rows] * has_row
        edit = process.cpdist(latin, vocab.spellings.latin[rows].tolist(), scorer=scorer)
        own_tags = self.pooler.morphology.tags_of(pool.rows)
        shared = own_tags * tags[owners]
        is_entry = evidence["entry"] > 0
        return {
            **{name: values for name, values in evidence.items() if name not in LINKS},
            **(self._of_links(links, pool) if (links := self.translator.links) else {}),
            **{f"log_{name}": np.log(evidence[name] + 1e-4) for name in GUESSES},
            "is_entry": is_entry,
            "is_recased": evidence["entry_recased"] > 0,
            "is_entry_of_variant": evidence["entry_of_variant"] > 0,
            "is_lemma_entry": evidence["lemma_entry"] > 0,
            "behind_best_guess": evidence["guess"] - pool.each(np.maximum, evidence["guess"]),
            "has_row": has_row,
            "alias": indexed != rows,
            "cosine": cosine,
            "behind_best": (cosine - pool.each(np.maximum, cosine)) * has_row,
            "bias": index.head[index.places(indexed), 0] * has_row,
            "rarity": rarity,
            "rarity_gap": np.abs(gap),
            "much_rarer": np.maximum(gap - 2, 0),
            "edit": np.maximum(edit * has_row, evidence["copy"]),
            "capital": flags & CAPITAL > 0,
            "alphabetic": flags & ALPHABETIC > 0,
            **self._of_families(pool, rarity, is_entry),
            **_within_part_of_speech(pool, own_tags, tags[owners]),
            **{f"same_{name}": shared[:, columns_of(name)].sum(axis=1) for name in FEATURES},
            **{f"its_{tag}": own_tags[:, i] for i, tag in enumerate(TAGS)},
        }

    def _families(self, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's lemma, and a number that one type's forms of that lemma share."""
        families = np.where(pool.rows != NO_ROW, self.pooler.families[pool.rows], 0xFFFFFFFF)
        return families, np.unique(pool.owners << 32 | families, return_inverse=True)[1]

    def _of_links(self, links: Links, pool: Pool) -> Columns:
        counts, of_lemma = (pool.evidence[name] for name in LINKS)
        totals = links.totals(pool.linked)[pool.owners]
        targets = links.targets_of(pool.rows)
        uses = np.where(targets == UNKNOWN, counts, links.target_totals[targets.clip(0)])
        _, group = self._families(pool)
        of_family = np.bincount(group, counts + of_lemma)[group] * (pool.rows != NO_ROW)
        return {
            "links": np.log1p(counts),
            "link_share": counts / (totals + 1),
            "log_link_share": np.log((counts + 0.02) / (totals + 1)),
            "link_share_of_target": counts / (uses + 1),
            "lemma_link_share": of_lemma / (pool.each(np.add, of_lemma) + 1),
            "family_link_share": of_family / (pool.each(np.add, counts + of_lemma) + 1),
            "target_uses": np.log1p(uses),
            "source_uses": np.log1p(totals),
            "linked_share": pool.each(np.add, counts) / (totals + 1),
        }

    def _of_families(self, pool: Pool, rarity: np.ndarray, is_entry: np.ndarray) -> Columns:
        """A lemma's forms share their evidence."""
        has_row, evidence = pool.rows != NO_ROW, pool.evidence
        families, group = self._families(pool)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(group, values * has_row)[group]

        frequency = np.exp(-rarity)
        guessed = evidence["guess"] + evidence["lemma_guess"] + evidence["lower_guess"]
        return {
            "family_guess": np.log(total(guessed) + 1e-3),
            "family_entries": np.log1p(total(is_entry)),
            "family_lemma_entry": total(evidence["lemma_entry"]) > 0,
            "family_frequency": np.log(total(frequency) + 1e-6),
            "share_of_family": np.log(frequency / np.maximum(total(frequency), frequency)),
            "forms_of_stem": self._forms[pool.rows] * has_row,
            "family_relative_guess": np.log(total(evidence["relative_guess"]) + 1e-3),
            "is_base_form": families == pool.rows,
        }

    def _of_types(self, pool: Pool, candidates: Columns, tags: np.ndarray) -> Columns:
        """These are the same for all of a type's candidates."""
        source, types = self.translator.source, pool.types
        words, texts = [word for word, _, _ in pool.words], [token.text for token in types]
        place, last = source.lexicon.positions.get, len(source.keys)
        places = np.array([(place(t, last), place(t.lower(), last)) for t in texts]) + 20.0
        kinds = np.array([token.entity for token in types])

        def each(reduce: np.ufunc, name: str) -> np.ndarray:
            return reduce.reduceat(candidates[name].astype(np.float32), pool.starts)

        def of_texts(test: object) -> np.ndarray:
            return np.fromiter(map(test, texts), np.float32)  # type: ignore[call-overload]

        return {
            "best_guess": each(np.maximum, "guess"),
            "all_guesses": np.log(each(np.add, "guess") + 0.01),
            "best_cosine": each(np.maximum, "cosine"),
            "entries": np.log1p(each(np.add, "is_entry")),
            "has_lemma_entry": each(np.maximum, "is_lemma_entry"),
            "has_vector": np.array([word is not None for word in words]),
            "borrowed": np.array([bool(word and word.borrowed) for word in words]),
            "own_rarity": np.log([word.rank + 20 if word else 10**6 for word in words]),
            "commoner_in_lower_case": np.log(places[:, 0] / places[:, 1]).clip(-5, 5),
            "rarity_as_typed": np.log(places[:, 0]),
            "title": of_texts(str.istitle),
            "upper": of_texts(lambda text: text.isupper() and len(text) > 1),
            "lower": of_texts(str.islower),
            "letters_only": of_texts(str.isalpha),
            "length": np.log(of_texts(len)),
            "in_target_script": of_texts(is_latin) == self.pooler.target_is_latin,
            **dict(zip(Position._fields, np.array([t.position for t in types]).T, strict=True)),
            **{f"entity_{kind}": kinds == kind for kind in (*ENTITIES, "other")},
            "tagged": np.array([bool(token.pos) for token in types]),
            **dict(zip(TAGS, tags.T, strict=True)),
            **{name: np.full(len(types), value) for name, value in self._habits.items()},
        }

    @cached_property
    def _habits(self) -> dict[str, float]:
        source, target = self.translator.source.words(FREQUENT), self.translator.vocab.keys
        stems = self.translator.vocab.spellings.latin[:FREQUENT].astype("S5")
        return {
            "source_capitalises_nouns": _share(str.istitle, source) > 0.25,
            "target_capitalises_nouns": _share(str.istitle, target[:FREQUENT]) > 0.25,
            "target_stems": float(np.clip(len(np.unique(stems)) / len(stems), 0.4, 0.7)),
            "target_is_tagged": bool(self.pooler.morphology.tags.any()),
            "has_dictionary": len(self.translator.dictionary.sources) > 0,
        }

    @cached_property
    def _forms(self) -> np.ndarray:
        """For each row, the log of the number of its lemma's forms."""
        return np.log1p(np.bincount(self.pooler.families)[self.pooler.families]).astype(np.float32)

    @cached_property
    def has_codes(self) -> bool:
        return _share(str.isalpha, self.translator.source.words(FREQUENT)) < 0.5

    @cached_property
    def is_language(self) -> bool:
        """Two named languages are. So are words of which the commonest are the shortest (Zipf)."""
        source, vocab = self.translator.source, self.translator.vocab
        if len({source.origin.language, vocab.language} - {None}) == 2:
            return True
        words = vocab.keys[:FREQUENT]
        lengths = [len(str(word)) for word in words]
        is_zipfian = len(words) > 200 and np.mean(lengths[:100]) < 0.9 * np.mean(lengths[100:])
        return is_zipfian and _share(str.isalpha, words) > 0.5


def _within_part_of_speech(pool: Pool, own_tags: np.ndarray, tags: np.ndarray) -> Columns:
    """A word's vector is mostly that of its commonest use, which may not be this token's."""
    pos, evidence = columns_of("POS"), pool.evidence
    same = (own_tags[:, pos] * tags[:, pos]).sum(axis=1)
    other = (own_tags[:, pos].sum(axis=1) * tags[:, pos].any(axis=1) - same).clip(0, 1)
    own = evidence["guess"] + (evidence["entry"] > 0)
    borrowed = evidence["lemma_guess"] + evidence["relative_guess"] + (evidence["lemma_entry"] > 0)
    misled = pool.each(np.add, own * other) / (pool.each(np.add, own) + 0.01)
    fitting = (own + borrowed + 0.1 * evidence["inflection"]) * (1 - other)
    return {
        "other_POS": other,
        "misled": misled,
        "misled_to_it": misled * other,
        "misled_from_it": misled * misled * same,
        "share_in_POS": np.log(fitting / (pool.each(np.add, fitting) + 0.01) + 0.01),
    }


def _share(test: object, keys: list[Key]) -> float:
    return sum(map(test, map(str, keys))) / max(len(keys), 1)  # type: ignore[call-overload]
