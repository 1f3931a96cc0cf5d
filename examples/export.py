"""Take a dictionary, aligned vectors, the reverse direction and two pictures from one map."""

from spacy_vecmap import TranslationMatrix, load_sample
from spacy_vecmap.plots import plot_precision, plot_spaces

sample = load_sample()
matrix = TranslationMatrix(sample.english, sample.german, sample.pairs)

print("Confident pairs:", matrix.dictionary(min_score=0.9, words=2000)[-3:])
aligned = matrix.mapped_vectors()
print("Nearest to horse:", sample.german.similar_by_vector(aligned["horse"], topn=1))
print("Reversed:", dict(matrix.reverse().translate(["Pferd", "Schokolade"], topn=1)))

english = "two three four five dog horse cat cow red green blue bread cheese milk"
german = "zwei drei vier fünf Hund Pferd Katze Kuh rot grün blau Brot Käse Milch"
plot_spaces(matrix, zip(english.split(), german.split(), strict=True)).savefig("spaces.png")
plot_precision(matrix.report.held_out).savefig("precision.png")
