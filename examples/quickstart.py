"""Clusters points in the plane and handwritten digits, and saves quickstart.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits, make_blobs

import affinityprop as ap

points, _ = make_blobs(1500, centers=25, cluster_std=0.8, random_state=3)
plane = ap.cluster(points)
print("plane: ", plane)

digits = load_digits()
result = ap.cluster(digits.data)
print("digits:", result)
agreement = np.mean(digits.target[result.exemplars[result.labels]] == digits.target)
print(f"{agreement:.1%} of the images show the same digit as their exemplar")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
ap.plot.clusters(points, plane, ax=left)

columns = 11
mosaic = np.zeros((9 * -(-result.n_clusters // columns), 9 * columns))
for place, exemplar in enumerate(sorted(result.exemplars, key=digits.target.item)):
    top, side = 9 * np.array(divmod(place, columns))
    mosaic[top : top + 8, side : side + 8] = digits.images[exemplar]
right.imshow(mosaic, cmap="gray_r")
right.set_title(f"The {result.n_clusters} exemplars of {len(digits.data):,} handwritten digits")
right.axis("off")

figure.savefig("quickstart.png")
print("saved quickstart.png")
