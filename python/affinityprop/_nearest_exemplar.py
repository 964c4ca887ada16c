"""What the estimators share: they check data as scikit-learn does, and label new points."""

import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _affinities, _checks, _discrete, _graphs, _matrices, _tables
from ._affinities import is_precomputed
from ._batches import Batches, Links
from ._result import Clustering
from ._types import Affinity, Floats, Indices


class NearestExemplar(ClusterMixin, BaseEstimator):
    """A subclass's `fit` passes its data through `_validated`, and its clusters to `_keep`."""

    affinity: Affinity
    power: float | None
    n_threads: int | None
    max_memory: float | None
    client: Any
    labels_: Indices
    result_: Any

    # What new points are compared by. Older pickles fall back on these defaults.
    _scale: _affinities.Scale | None = None
    _column_labels: Any = None
    _is_longitude_first = False

    def predict(self, X: Any) -> Indices:
        """Each new point's most similar exemplar, as a label.

        If precomputed, `X` relates the new points to the training points: by label where both
        have labels, and otherwise by position.
        """
        labels = self._nearest(X)[0]
        if labels.min() < 0:
            raise ValueError(
                f"point {labels.argmin()} has no link to any exemplar: its similarities to them "
                "are -inf, or absent from a sparse matrix"
            )
        return labels.astype(np.intp)

    def _nearest(self, X: Any) -> tuple[Indices, Floats]:
        """Each point's label and its similarity to that exemplar; -1 and -inf without a link."""
        pairs = self._to_exemplars(X)
        labels, best = pairs.nearest(1)
        labels, best = labels[:, 0], best[:, 0]
        if isinstance(pairs, Links) and (
            pairs.has_same_points or (pairs.has_empty_diagonal() and self._are_fitted(labels, best))
        ):
            # An exemplar is its own, whatever the diagonal holds.
            labels[pairs.columns], best[pairs.columns] = np.arange(len(pairs.columns)), np.inf
        return labels, best

    def _are_fitted(self, labels: Indices, best: Floats) -> bool:
        """Whether these are the training points: all but the exemplars have their old links."""
        result: Clustering = getattr(self.result_, "clusters", self.result_)
        others = np.setdiff1d(np.flatnonzero(result.labels >= 0), result.exemplars)
        return (
            len(labels) == len(result.labels)
            and others.size > 0
            and np.array_equal(labels[others], result.labels[others])
            and np.allclose(best[others], result.similarity[others], 1e-6, 0)
        )

    def _keep(self, X: Any, result: Clustering) -> None:
        self.cluster_centers_indices_ = result.exemplars
        self._training = X
        if is_precomputed(self.affinity):
            self.__dict__.pop("cluster_centers_", None)
            is_frame = _tables.is_table(X) and not _tables.is_flat(X)
            self._column_labels = _tables.column_names(X) if is_frame else result.index
        else:
            self._keep_centers(X, result.exemplars)

    def _keep_centers(self, X: Any, exemplars: Indices) -> None:
        if self.affinity == "haversine":
            north, east = _tables.coordinate_columns(_tables.column_names(X)) or (0, 1)
            self._is_longitude_first = east < north
        self._scale = None
        if _affinities.has_scale(self.affinity):
            self._scale = _affinities.scale_of(_affinities.checked(X, self.affinity), self.affinity)
        # Where rows can be picked first, only those are converted.
        if _affinities.are_plain_points(X, self.affinity):
            centers = X[exemplars]
        elif exemplars.size and (isinstance(X, np.ndarray) or _is_lazy(X)) and X.dtype != object:
            centers = _affinities.checked(np.asarray(X[exemplars]), self.affinity)
        else:
            centers = _affinities.checked(X, self.affinity)[exemplars]
        if sparse.isspmatrix(X):
            centers = sparse.csr_matrix(centers)
        self.cluster_centers_ = self._swapped(centers)

    def _to_exemplars(self, X: Any) -> Batches | Links:
        check_is_fitted(self)
        X = _tables.gathered(X, self.client)
        if is_precomputed(self.affinity):
            return self._links(X)
        X, centers = self._beside_centers(X)
        return Batches(
            X, centers, self.affinity, self.power, self.n_threads, self._scale, self.max_memory
        )

    def _beside_centers(self, X: Any) -> tuple[Any, Any]:
        """New points and the exemplars, in one form."""
        if self.affinity == "jaccard" and self.cluster_centers_.ndim == 1:
            # Lists that happen to have one length would be read as rows.
            X = _discrete.sets(X)
        X = self._validated(X, reset=False)
        if self._is_longitude_first and not _tables.is_table(X):
            X = self._swapped(_checks.points(X))
        return X, self._swapped(self.cluster_centers_)

    def _links(self, X: Any) -> Links:
        nodes, n = _graphs.node_names(X), len(self.labels_)
        labels: Any = _tables.column_names(X) if nodes is None else nodes
        is_by_label = labels is not None and self._column_labels is not None
        if has_same_points := nodes is not None or _matrices.is_half(X, n):
            X = _affinities.checked(X, self.affinity)
        elif not is_by_label:
            X = self._validated(X, reset=False)
        columns = self.cluster_centers_indices_
        if is_by_label:
            order = _tables.positions(self._column_labels, labels, "each column of X")
            columns = columns if order is None else np.array(order)[columns]
        elif np.shape(X)[1:] != (n,):
            raise ValueError(
                f"X must have a column for each of the {n} training points, not shape {np.shape(X)}"
            )
        power = _affinities.exponent(self.affinity, self.power)
        return Links(X, columns, power, has_same_points, self.max_memory)

    def _swapped(self, places: Any) -> Any:
        """Between the training data's order of coordinates and ours."""
        return places[:, ::-1] if self._is_longitude_first else places

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Leaves to `cluster` what it checks better, and what scikit-learn would convert."""
        X = _tables.gathered(X, self.client)
        if reset:
            self._is_longitude_first = False
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.pop("n_features_in_", None)
        if is_clean := type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0:
            if reset:
                self.n_features_in_ = X.shape[1]
                return X
        elif _graphs.is_networkx(X):
            return X
        elif _affinities.takes_objects(self.affinity) and not hasattr(X, "shape"):
            X = _affinities.checked(X, self.affinity)
        if _is_flat(X) and (reset or not is_precomputed(self.affinity)):
            return X
        keeps_form = _tables.is_table(X) or _is_lazy(X) or np.ma.is_masked(X)
        keeps_form = keeps_form or isinstance(X, list | tuple | _graphs.NamedGraph)
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biufc"
        has_objects = _affinities.takes_objects(self.affinity) and not is_numeric
        skip = is_clean or keeps_form or has_objects or callable(self.affinity)
        return validate_data(
            self, X, reset=reset, skip_check_array=skip, accept_sparse=True, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(self.affinity)
        tags.input_tags.sparse = _affinities.takes_sparse(self.affinity)
        tags.input_tags.string = self.affinity in ("levenshtein", "gower", "hamming")
        tags.input_tags.positive_only = self.affinity == "distances"
        tags.input_tags.allow_nan = self.affinity == "gower"
        return tags

    def __sklearn_clone__(self) -> NearestExemplar:
        """Clones share the client, which cannot be copied."""
        twin: NearestExemplar = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Without the client, and linear in the number of points."""
        state = {**super().__getstate__(), "client": None}
        training = state.get("_training")
        if _is_lazy(training) or (is_precomputed(self.affinity) and not sparse.issparse(training)):
            state.pop("_training", None)
        return state


def _is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def _is_flat(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and not isinstance(data[0], list | tuple | np.ndarray)
    return _tables.is_flat(data)
