"""Shows handwritten digits as their exemplars, each above some of its cluster, in digits.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import affinityprop as ap

digits = load_digits()
result = ap.cluster(digits.data, n_clusters=20)
print(result)

columns = []
for label in np.argsort(digits.target[result.exemplars], kind="stable"):
    members = result.members(label)
    typical_first = members[np.argsort(-result.similarity[members])]
    shown = typical_first[np.linspace(0, len(members) - 1, 8, dtype=int)]
    columns.append(np.vstack([np.pad(image, 1) for image in digits.images[shown]]))

figure, ax = plt.subplots(figsize=(10, 4.4), layout="constrained")
ax.imshow(np.hstack(columns), cmap="gray_r")
ax.axhline(9.5, color="crimson")
ax.set_title("Each exemplar, above its cluster from the most typical member to the least")
ax.axis("off")
figure.savefig("digits.png")
