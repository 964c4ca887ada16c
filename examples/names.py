"""Merges records whose names are a few edits apart, and files later ones without redoing the rest.

Each group's exemplar is its most central spelling. A name that matches no other stays out.
"""

import affinityprop as ap

names = [
    *["Copenhagen", "Kopenhagen", "Copenhagn", "Copenhague", "copenhagen", "Copenhagen"],
    *["Philadelphia", "Philadelfia", "Filadelphia", "Philidelphia", "Philadelphia "],
    *["São Paulo", "Sao Paulo", "São Paolo", "SãoPaulo", "S. Paulo"],
    *["Johannesburg", "Johanesburg", "Johannesberg", "Johannisburg", "Ulaanbaatar"],
]
later = ["Copenhaven", "Владивосток", "Владивасток", "Владиосток", "владивосток"]

rules = ap.Constraints(max_distance=2, outliers=True)
model = ap.AffinityPropagation(affinity="levenshtein", constraints=rules).fit(names)
model.partial_fit(later)

names += later
for label, exemplar in enumerate(model.cluster_centers_):
    spellings = {names[member] for member in model.result_.members(label)} - {exemplar}
    print(f"{exemplar}: {sorted(spellings)}")
print("unmatched", [names[outlier] for outlier in model.result_.members(-1)])
print("labels of two queries", model.predict(["Sao Paolo", "Reykjavík"]))
