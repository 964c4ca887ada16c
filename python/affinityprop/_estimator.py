"""The estimator and the function of scikit-learn, on top of `cluster`."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _affinities, _checks, _core, _graphs, _input, _mistakes, _tables
from ._affinities import is_precomputed
from ._cluster import cluster
from ._pairs import Links, Pairs
from ._result import Clustering
from ._types import Affinity, Floats, Indices, Seed


class AffinityPropagation(
    ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator
):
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

    # What new points are compared by. Older pickles fall back on these defaults.
    _scale: _affinities.Scale | None = None
    _column_labels: Any = None
    _is_longitude_first = False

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

    def fit(
        self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        preference: ArrayLike | None = None,
    ) -> "AffinityPropagation":
        """Clusters `X`, and ignores `y`.

        `sample_weight` and `preference` may be given here, in place of the constructor's, so that
        cross-validation splits them along with `X`.
        """
        options = {name: getattr(self, name) for name in _KEYWORDS}
        if sample_weight is not None:
            options["sample_weight"] = sample_weight
        if preference is not None:
            options["preference"] = preference
        if self.n_clusters is not None and np.isscalar(options["preference"]):
            # scikit-learn's estimator checks set both.
            _mistakes.warn("n_clusters decides the preference, so the one given is ignored")
            options["preference"] = None
        X = self._validated(X, reset=True)
        self.result_ = result = cluster(X, **options)
        self.cluster_centers_indices_ = result.exemplars
        self.labels_ = result.labels
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.net_similarity_ = result.net_similarity
        self._training = X
        if is_precomputed(self.affinity):
            self.__dict__.pop("cluster_centers_", None)
            is_frame = _tables.is_table(X) and len(X.shape) == 2
            self._column_labels = _tables.column_names(X) if is_frame else result.index
        else:
            self._keep_centers(X, result.exemplars)
        return self

    def _keep_centers(self, X: Any, exemplars: Indices) -> None:
        if self.affinity == "haversine":
            north, east = _tables.coordinate_columns(_tables.column_names(X)) or (0, 1)
            self._is_longitude_first = east < north
        self._scale = None
        if _affinities.has_scale(self.affinity):
            self._scale = _affinities.scale_of(_affinities.checked(X, self.affinity), self.affinity)
        # Where rows can be picked first, only those are converted.
        if isinstance(X, np.ndarray) or (_is_lazy(X) and not hasattr(X, "iloc")):
            centers = _affinities.checked(np.asarray(X[exemplars]), self.affinity)
        else:
            centers = _affinities.checked(X, self.affinity)[exemplars]
        if sparse.isspmatrix(X):
            centers = sparse.csr_matrix(centers)
        self.cluster_centers_ = self._swapped(centers)

    def predict(self, X: Any) -> Indices:
        """Each new point's most similar exemplar, as a label.

        If precomputed, `X` relates the new points to the training points: by label where both
        have labels, and otherwise by position.
        """
        labels = self._to_exemplars(X).nearest(1)[0][:, 0]
        if labels.min() < 0:
            raise ValueError(
                f"point {labels.argmin()} has no link to any exemplar: its similarities to them "
                "are -inf, or absent from a sparse matrix"
            )
        return labels.astype(np.intp)

    def transform(self, X: Any) -> Floats:
        """Each new point's similarity to each exemplar; -inf where it has no link."""
        return self._to_exemplars(X).matrix()

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The medoid silhouette of `X`, from 0 to 1: higher where clusters are well apart.

        It is the mean of `1 - a / b`, for a point's distances to its nearest exemplar and to the
        next. The exemplars themselves, points without a link, and a single cluster score 0. A
        similarity's distance is how far it lies below the highest.
        """
        labels, best = self._to_exemplars(X).nearest(2)
        weights = _input.weights(sample_weight, len(labels), _input.row_names(X))
        power = _affinities.exponent(self.affinity, self.power)
        return _silhouette(self.result_, labels[:, 0], best, power, weights)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_indices_)

    def __getattr__(self, name: str) -> Any:
        """`affinity_matrix_` is no property, as a notebook's view reads every one of those."""
        if name != "affinity_matrix_":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if not hasattr(self, "_training"):
            raise AttributeError(
                "affinity_matrix_ needs the training data, which exists after fit, and which a "
                "pickle leaves out if it is a dense precomputed matrix or a Dask array"
            )
        if self.affinity == "precomputed":
            return self._training
        return Pairs(self._training, None, self.affinity, self.power, self.n_threads).matrix()

    def _to_exemplars(self, X: Any) -> Pairs | Links:
        check_is_fitted(self)
        if is_precomputed(self.affinity):
            return self._links(X)
        X = self._validated(X, reset=False)
        if self._is_longitude_first and not _tables.is_table(X):
            X = self._swapped(_checks.points(X))
        centers = self._swapped(self.cluster_centers_)
        return Pairs(X, centers, self.affinity, self.power, self.n_threads, self._scale)

    def _links(self, X: Any) -> Links:
        columns, labels = self.cluster_centers_indices_, _graphs.node_names(X)
        labels = _tables.column_names(X) if labels is None else labels
        if X is getattr(self, "_training", None) or _graphs.is_networkx(X):
            X = _affinities.checked(X, self.affinity)
        elif labels is None or self._column_labels is None:
            X = self._validated(X, reset=False)
        if labels is not None and self._column_labels is not None:
            order = _tables.positions(self._column_labels, labels, "each column of X")
            columns = columns if order is None else np.array(order)[columns]
        return Links(X, columns, _affinities.exponent(self.affinity, self.power))

    def _swapped(self, places: Any) -> Any:
        """Between the training data's order of coordinates and ours."""
        return places[:, ::-1] if self._is_longitude_first else places

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Leaves to `cluster` what it checks better, and what scikit-learn would convert."""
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
        skip = is_clean or keeps_form or _affinities.takes_objects(self.affinity)
        skip = skip or isinstance(X, _graphs.NamedGraph)
        return validate_data(
            self, X, reset=reset, skip_check_array=skip, accept_sparse=True, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(self.affinity)
        tags.input_tags.sparse = _affinities.takes_sparse(self.affinity)
        tags.input_tags.string = self.affinity in ("levenshtein", "gower", "hamming")
        tags.input_tags.allow_nan = self.affinity == "gower"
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
        if _is_lazy(training) or (is_precomputed(self.affinity) and not sparse.issparse(training)):
            state.pop("_training", None)
        return state


_KEYWORDS = tuple(name for name in AffinityPropagation().get_params() if name != "copy")


def _is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def _is_flat(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and not isinstance(data[0], list | tuple | np.ndarray)
    return len(getattr(data, "shape", ())) == 1


def _silhouette(
    result: Clustering, labels: Indices, best: Floats, power: float | None, weights: Floats
) -> float:
    if result.n_clusters < 2:
        return 0.0
    own = result.similarity[result.exemplars]
    top = 0 if power else max(result.similarity.max(), best.max())
    with np.errstate(invalid="ignore"):
        scores = np.nan_to_num(1 - ((top - best[:, 0]) / (top - best[:, 1])) ** (1 / (power or 1)))
    # Were exemplars to count, a cluster for each point would be perfect.
    as_near = np.flatnonzero(best[:, 0] >= own[labels] - 1e-9 * (abs(top) + np.abs(own[labels])))
    scores[as_near[np.unique(labels[as_near], return_index=True)[1]]] = 0
    return float(np.average(scores, weights=weights))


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
