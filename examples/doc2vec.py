"""Carry a new Doc2Vec model's documents into an old model's space."""

from gensim.models.doc2vec import Doc2Vec, TaggedLineDocument
from gensim.test.utils import datapath

from spacy_vecmap import TranslationMatrix

documents = list(TaggedLineDocument(datapath("lee_background.cor")))
old = Doc2Vec(documents[:250], dm=0, vector_size=32, epochs=30, seed=1, workers=1)
new = Doc2Vec(documents, dm=0, vector_size=48, epochs=30, seed=2, workers=1)

matrix = TranslationMatrix(new, old)  # from the new model to the old
print(matrix.train())  # the tags that both models have are the pairs

carried = matrix.transform(new.dv[299])  # a document that the old model never saw
print("Old documents most like it:", [tag for tag, _ in old.dv.most_similar([carried], topn=3)])
