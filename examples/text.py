"""Finds the topics of SciPy's one-line function summaries, from sparse TF-IDF vectors.

Embeddings from a sentence model go through the same call.
"""

import numpy as np
from scipy import linalg, ndimage, signal, special, stats
from sklearn.feature_extraction.text import TfidfVectorizer

import affinityprop as ap

modules = (linalg, ndimage, signal, special, stats)
docstrings = [getattr(module, name).__doc__ or "" for module in modules for name in module.__all__]
lines = (docstring.strip().partition("\n")[0] for docstring in docstrings)
sentences = sorted({line for line in lines if line.endswith(".")})

vectors = TfidfVectorizer(stop_words="english").fit_transform(sentences)
result = ap.cluster(vectors, affinity="cosine")
print(result)

for label in np.argsort(-np.bincount(result.labels))[:5]:
    members, exemplar = result.members(label), result.exemplars[label]
    print(f"\n{sentences[exemplar]} ({len(members)} sentences)")
    for member in members[members != exemplar][:3]:
        print("   ", sentences[member])
