"""Trains word vectors on the language reference that ships with Python, and prints neighbours."""

import re
from pydoc_data.topics import topics

import shallownet as sn

paragraphs = {part for text in topics.values() for part in text.lower().split("\n\n")}
sentences = [re.findall(r"[a-z_]+", paragraph) for paragraph in sorted(paragraphs)]

# The text is short, so it takes many passes.
vectors = sn.Word2Vec(dim=50, epochs=40).fit(sentences).vectors_

for word in ("integer", "exception", "loop", "dictionary", "class"):
    print(f"{word:12}", ", ".join(str(other) for other, _ in vectors.most_similar(word, n=6)))
