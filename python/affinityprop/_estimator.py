"""The estimator and the function of scikit-learn, on top of `cluster`."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _affinities, _checks, _core, _mistakes
from ._cluster import cluster
from ._pairs import Pairs
from ._types import Affinity, Floats, Indices, Seed

_PER_POINT = ("sample_weight", "preference")


class AffinityPropagation(ClusterMixin, BaseEstimator):
    """Affinity Propagation as a scikit-learn estimator.

    The parameters are the keywords of `affinityprop.cluster`. `copy` is accepted and has no effect,
    as the data is never changed.

    Attributes
    ----------
    cluster_centers_indices_, cluster_centers_
        The exemplars' indices, and their rows of the data unless that is precomputed.
    labels_, n_iter_, converged_, net_similarity_
        As in `result_`.
    result_
        The whole `Clustering`.
    affinity_matrix_
        The n x n similarities, computed from the training data at each access.
    n_features_in_, feature_names_in_
        As in every scikit-learn estimator.
    """

    def __init__(
        self,
        *,
        affinity: Affinity = "euclidean",
        power: float | None = None,
        preference: ArrayLike | None = None,
        preference_quantile: float | None = None,
        n_clusters: int | None = None,
        sample_weight: ArrayLike | None = None,
        damping: float | Literal["auto"] = "auto",
        convergence: Literal["auto", "exemplars", "criterion"] = "auto",
        convergence_iter: int | None = None,
        max_iter: int | None = None,
        tol: float = 1e-6,
        refine: Literal["medoid", "swap"] | None = "medoid",
        assign: Literal["nearest", "criterion"] = "nearest",
        certify: bool = False,
        candidates: float | ArrayLike | None = None,
        sweeps: int = 1,
        engine: Literal["auto", "dense", "pruned"] = "auto",
        keep_messages: bool = False,
        max_memory: float | None = None,
        n_threads: int | None = None,
        client: Any = None,
        random_state: Seed = 0,
        verbose: bool = False,
        callback: Callable[[_core.Progress], object] | None = None,
        copy: bool = True,
    ) -> None:
        self.affinity = affinity
        self.power = power
        self.preference = preference
        self.preference_quantile = preference_quantile
        self.n_clusters = n_clusters
        self.sample_weight = sample_weight
        self.damping = damping
        self.convergence = convergence
        self.convergence_iter = convergence_iter
        self.max_iter = max_iter
        self.tol = tol
        self.refine = refine
        self.assign = assign
        self.certify = certify
        self.candidates = candidates
        self.sweeps = sweeps
        self.engine = engine
        self.keep_messages = keep_messages
        self.max_memory = max_memory
        self.n_threads = n_threads
        self.client = client
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback
        self.copy = copy

    def fit(self, X: Any, y: object = None, **per_point: ArrayLike | None) -> "AffinityPropagation":
        """Clusters `X`, and ignores `y`.

        `sample_weight` and `preference` may also be given here, in place of the constructor's, so
        that cross-validation splits them along with `X`.
        """
        if unknown := per_point.keys() - _PER_POINT:
            raise TypeError(f"fit() got an unexpected keyword argument {unknown.pop()!r}")
        options = {name: getattr(self, name) for name in _KEYWORDS}
        options.update((name, given) for name, given in per_point.items() if given is not None)
        if self.n_clusters is not None and options.pop("preference") is not None:
            # scikit-learn's estimator checks set both.
            _mistakes.warn("n_clusters decides the preference, so the one given is ignored")
        X = self._validated(X, reset=True)
        self.result_ = result = cluster(X, **options)
        self.cluster_centers_indices_ = result.exemplars
        self.labels_ = result.labels
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.net_similarity_ = result.net_similarity
        self._training = X
        if self.affinity == "precomputed":
            self.__dict__.pop("cluster_centers_", None)
        elif _is_lazy(X):
            self.cluster_centers_ = np.asarray(X[result.exemplars])
        else:
            self.cluster_centers_ = _affinities.checked(X, self.affinity)[result.exemplars]
            if sparse.isspmatrix(X):
                self.cluster_centers_ = sparse.csr_matrix(self.cluster_centers_)
        return self

    def predict(self, X: Any) -> Indices:
        """Each new point's most similar exemplar, as a label.

        If precomputed, `X` has the new points' similarities to the training points.
        """
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        if self.affinity == "precomputed":
            labels = _best_columns(X, self.cluster_centers_indices_)
        else:
            labels = self._pairs(X, self.cluster_centers_).nearest(1)[0][:, 0]
        if labels.min() < 0:
            raise ValueError(
                f"point {labels.argmin()} has no link to any exemplar: its similarities to them "
                "are -inf, or absent from a sparse matrix"
            )
        return labels.astype(np.intp)

    @property
    def affinity_matrix_(self) -> Any:
        if not hasattr(self, "_training"):
            raise AttributeError(
                "affinity_matrix_ needs the training data, which exists after fit, and which a "
                "pickle leaves out if it is a dense precomputed matrix or a Dask array"
            )
        if self.affinity == "precomputed":
            return self._training
        return self._pairs(self._training).matrix()

    def _pairs(self, X: Any, Y: Any = None) -> Pairs:
        return Pairs(X, Y, self.affinity, self.power, self.n_threads)

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Leaves to `cluster` what it checks better, and what scikit-learn would convert."""
        if _affinities.takes_objects(self.affinity) and not hasattr(X, "shape"):
            X = _checks.items(X)
        is_clean = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0
        keeps_form = _checks.is_pandas(X) or _is_lazy(X) or np.ma.is_masked(X)
        skip = is_clean or keeps_form or _affinities.takes_objects(self.affinity)
        if skip and len(X.shape) == 1:
            for name in ("n_features_in_", "feature_names_in_") if reset else ():
                self.__dict__.pop(name, None)
            return X
        return validate_data(
            self, X, reset=reset, skip_check_array=skip, accept_sparse=True, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        tags.input_tags.sparse = self.affinity not in ("haversine", "levenshtein")
        tags.input_tags.string = self.affinity == "levenshtein"
        return tags

    def __sklearn_clone__(self) -> "AffinityPropagation":
        """Clones share the client, which cannot be copied."""
        twin: AffinityPropagation = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Without the client, and linear in the number of points."""
        state = {**super().__getstate__(), "client": None}
        training = state.get("_training")
        if _is_lazy(training) or (self.affinity == "precomputed" and not sparse.issparse(training)):
            state.pop("_training", None)
        return state


_KEYWORDS = tuple(name for name in AffinityPropagation().get_params() if name != "copy")


def _is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def _best_columns(block: Any, columns: Indices) -> Indices:
    """For each row, the position of its best link among `columns`, or -1."""
    if sparse.issparse(block):
        links = _checks.sparse_rows(block)[:, columns].tocoo()
        _require_below_infinity(links.data)
        order = np.lexsort((links.col, -links.data, links.row))
        order = order[links.data[order] > -np.inf]
        rows, first = np.unique(links.row[order], return_index=True)
        labels = np.full(block.shape[0], -1)
        labels[rows] = links.col[order[first]]
        return labels
    values = _checks.table(block)
    _require_below_infinity(values)
    values = values[:, columns]
    return np.where(values.max(axis=1) > -np.inf, values.argmax(axis=1), -1)


def _require_below_infinity(values: Floats) -> None:
    if not values.max(initial=0) < np.inf:
        raise ValueError("X has a similarity of NaN or +inf; use -inf to forbid a link")


def affinity_propagation(
    S: Any,
    *,
    preference: ArrayLike | None = None,
    convergence_iter: int | None = None,
    max_iter: int | None = None,
    damping: float | Literal["auto"] = "auto",
    copy: bool = True,
    verbose: bool = False,
    return_n_iter: bool = False,
    random_state: Seed = 0,
) -> tuple[Indices, Indices] | tuple[Indices, Indices, int]:
    """The exemplars and labels of the similarities `S`, and with `return_n_iter` the iterations.

    This is scikit-learn's function with the defaults of `affinityprop.cluster`. `S` is never
    changed, whatever `copy` is.
    """
    result = cluster(
        S,
        affinity="precomputed",
        preference=preference,
        convergence_iter=convergence_iter,
        max_iter=max_iter,
        damping=damping,
        verbose=verbose,
        random_state=random_state,
    )
    if return_n_iter:
        return result.exemplars, result.labels, result.n_iter
    return result.exemplars, result.labels
