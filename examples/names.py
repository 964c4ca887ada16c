"""Groups messy names by edit distance. Each group's exemplar is its most central spelling."""

import affinityprop as ap

names = [
    *["Copenhagen", "Kopenhagen", "Copenhagn", "Copenhague", "copenhagen", "Copenhagen"],
    *["Philadelphia", "Philadelfia", "Filadelphia", "Philidelphia", "Philadelphia "],
    *["São Paulo", "Sao Paulo", "São Paolo", "SãoPaulo", "S. Paulo"],
    *["Johannesburg", "Johanesburg", "Johannesberg", "Johannisburg"],
    *["Владивосток", "Владивасток", "Владиосток", "владивосток"],
]

result = ap.cluster(names, affinity="levenshtein")
for label, exemplar in enumerate(result.exemplars):
    spellings = {names[member] for member in result.members(label)} - {names[exemplar]}
    print(f"{names[exemplar]}: {sorted(spellings)}")
