"""Search German sentences with English queries."""

from spacy_vecmap import TranslationMatrix, load_sample

sample = load_sample()
matrix = TranslationMatrix(sample.english, sample.german, sample.pairs)

german = [
    "Die Regierung hat die Steuern gesenkt",
    "Unser Hund schläft im Garten",
    "Der Zug nach Berlin ist heute voll",
    "Ärzte warnen vor einer neuen Krankheit",
]
queries = ["lower taxes", "a sleeping dog", "doctors and viruses", "a crowded train"]

similarities = matrix.similarity(
    [sample.nlp(query) for query in queries], [text.split() for text in german]
)
for query, row in zip(queries, similarities, strict=True):
    print(f"{query:22}{row.max():.2f}  {german[row.argmax()]}")
