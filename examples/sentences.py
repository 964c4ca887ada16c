"""Groups support requests by topic, with no count given, and prints each group's exemplars."""

from itertools import product

from sklearn.feature_extraction.text import TfidfVectorizer

import affinityprop as ap

openings = ["Help,", "Hello,", "Since Monday", "Once again", "Sadly,"]
topics = [
    (
        ["my card payment", "the card transfer", "a payment by card"],
        ["was declined by the bank", "was charged twice by the bank", "is pending at the bank"],
    ),
    (
        ["my parcel delivery", "the parcel shipment", "a delivery of a parcel"],
        ["was lost by the courier", "was damaged by the courier", "is stuck with the courier"],
    ),
    (
        ["my login password", "the password reset", "a login with a password"],
        ["fails in the app", "is rejected by the app", "has expired in the app"],
    ),
]
sentences = [" ".join(words) for topic in topics for words in product(openings, *topic)]

# A sentence model's embeddings go in just the same way.
vectors = TfidfVectorizer().fit_transform(sentences)
groups = ap.groups(vectors, affinity="cosine")

for g in range(groups.n_groups):
    print(f"Group {g}: {len(groups.members(g))} sentences")
    for exemplar in groups.exemplars(g)[:3]:
        print("   ", sentences[exemplar])
