"""The scikit-learn estimator on top of `groups`."""

from typing import Any, Self

from numpy.typing import ArrayLike

from ._groups import groups
from ._nearest_exemplar import NearestExemplar
from ._types import Affinity, Indices, Seed


class ExemplarGroups(NearestExemplar):
    """Natural groups as a scikit-learn estimator, with the keywords of `affinityprop.groups`.

    Attributes
    ----------
    labels_, n_groups_
        As in `result_`.
    cluster_centers_indices_, cluster_centers_
        The indices of all the groups' exemplars, and their rows of the data unless that is
        precomputed.
    result_
        The whole `Grouping`.
    n_features_in_, feature_names_in_
        As in every scikit-learn estimator.
    """

    def __init__(
        self,
        *,
        n_groups: int | None = None,
        affinity: Affinity = "euclidean",
        power: float | None = None,
        max_memory: float | None = None,
        n_threads: int | None = None,
        client: Any = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.n_groups = n_groups
        self.affinity = affinity
        self.power = power
        self.max_memory = max_memory
        self.n_threads = n_threads
        self.client = client
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Groups `X`, and ignores `y`."""
        X = self._validated(X, reset=True)
        self.result_ = groups(X, sample_weight=sample_weight, **self.get_params(deep=False))
        self.labels_ = self.result_.labels
        self.n_groups_ = self.result_.n_groups
        self._keep(X, self.result_.clusters)
        return self

    def predict(self, X: Any) -> Indices:
        """The group of each new point's most similar exemplar.

        If precomputed, `X` relates the new points to the training points.
        """
        nearest = super().predict(X)
        return self.labels_[self.cluster_centers_indices_[nearest]]
