"""Find the mistakes in a dictionary, and the words that drifted between two spaces."""

import copy

from spacy_vecmap import audit, load_sample

sample = load_sample()
mistakes = [("horse", "Steuern"), ("chocolate", "Brücke")]
print("Least likely pairs:")
for finding in audit(sample.english, sample.german, sample.pairs + mistakes)[:4]:
    print(f"  {finding.source} → {finding.target}: perhaps {finding.suggestions}")

later = copy.deepcopy(sample.english)
later["cloud"] = later["server"]  # suppose that one word has changed its meaning
print("Drifted most:", audit(sample.english, later)[0].source)
