"""German, French and Spanish, each fitted to English, share one space.

Needs en_core_web_lg, de_core_news_md, fr_core_news_md and es_core_news_md, and no dictionary.
"""

from spacy_vecmap import TranslationMatrix

shared = {}
for name in ("de_core_news_md", "fr_core_news_md", "es_core_news_md"):
    matrix = TranslationMatrix(name, "en_core_web_lg", max_candidates=30_000)
    matrix.train()
    shared[name[:2]] = matrix.mapped_vectors(words=20_000)

for word in ("Hund", "Regierung", "schreiben"):
    nearest = [
        shared[language].similar_by_vector(shared["de"][word], 1)[0][0] for language in ("fr", "es")
    ]
    print(word, *nearest)
