"""Writes VERSION.pickle here: fitted objects of the installed version, with their answers."""

import pickle
import sys
from pathlib import Path

import numpy as np

import affinityprop as ap

POINTS = np.array([[0.0, 1], [1, 0], [3, 1], [20, 5], [21, 6], [24, 4], [50, 9], [52, 7], [53, 9]])
NEW = POINTS[::-2] + 0.25
NAMES = ["anna", "anne", "annie", "bob", "bobby", "rob", "bobb"]


def main() -> None:
    matrix = ap.similarity.negative_distance(POINTS)
    fits = [
        ("euclidean", POINTS, NEW),
        ("haversine", POINTS, NEW),
        ("levenshtein", NAMES, ["robby", "hannah"]),
        ("precomputed", matrix, ap.similarity.negative_distance(NEW, POINTS)),
    ]
    models = [(ap.AffinityPropagation(affinity=name).fit(X), new) for name, X, new in fits]
    result = ap.cluster(POINTS, certify=True)
    tree = ap.hierarchy(POINTS, result)
    saved = {
        "models": [(model, new, model.predict(new)) for model, new in models],
        "matrix": matrix,
        "result": (result, result.gap, result.to_frame().to_dict("list")),
        "tree": (tree, vars(tree.cut(2))),
    }
    Path(__file__).with_name(f"{sys.argv[1]}.pickle").write_bytes(pickle.dumps(saved, 4))


if __name__ == "__main__":
    main()
