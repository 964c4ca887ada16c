"""The estimator and the function of scikit-learn, on top of `cluster`."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _affinities, _constraints, _core, _input, _mistakes, _updates
from ._cluster import cluster
from ._constraints import Constraints
from ._nearest_exemplar import NearestExemplar
from ._pairs import Pairs
from ._result import Clustering
from ._settings import is_per_point
from ._types import Affinity, Floats, Indices, Seed


def _takes_points(model: AffinityPropagation) -> bool:
    return not _affinities.is_precomputed(model.affinity)


class AffinityPropagation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NearestExemplar):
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

    # Older pickles fall back on this default.
    constraints: Constraints | None = None

    def __init__(
        self,
        *,
        affinity: Affinity = "euclidean",
        power: float | None = None,
        preference: ArrayLike | None = None,
        preference_quantile: float | None = None,
        n_clusters: int | None = None,
        sample_weight: ArrayLike | None = None,
        constraints: Constraints | None = None,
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
        self.constraints = constraints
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
    ) -> Self:
        """Clusters `X`, and ignores `y`.

        `sample_weight` and `preference` may be given here, in place of the constructor's, so that
        cross-validation splits them along with `X`.
        """
        options = self._keywords(sample_weight=sample_weight, preference=preference)
        if self.n_clusters is not None and np.isscalar(options["preference"]):
            # scikit-learn's estimator checks set both.
            _mistakes.warn("n_clusters decides the preference, so the one given is ignored")
            options["preference"] = None
        X = self._validated(X, reset=True)
        result = cluster(X, **options)
        self._keep(X, result)
        return self._show(result)

    @available_if(_takes_points)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        preference: ArrayLike | None = None,
    ) -> Self:
        """Adds the points `X`, and changes no earlier exemplar or label. The first call is `fit`.

        New points join old clusters or form new ones, within any limit, and at the first fit's
        preference; so the count may pass `n_clusters`. A cluster opens if it would pay once more
        points like these have come. At a `preference` given here, it has to pay among these alone.
        `labels_` and `result_` then cover all the points so far, in the order in which they came.
        """
        if not hasattr(self, "result_"):
            return self.fit(X, y, sample_weight, preference)
        for name, given in (("sample_weight", sample_weight), ("preference", preference)):
            if given is None and is_per_point(getattr(self, name)):
                raise ValueError(f"{name} was set for each point: pass the new points' {name} too")
        old = self.result_
        has_no_scale = old.n_clusters == 1 and not np.ptp(old.similarity) and not old._is_fewest
        if has_no_scale and preference is None and self.preference is None:
            raise ValueError(
                "the first fit had one distinct point, from which no preference follows: start "
                "with a larger batch, or set a preference or a limit"
            )
        options = self._keywords(sample_weight=sample_weight) | {"preference": preference}
        X, centers = self._beside_centers(X)
        result, centers = _updates.update(old, centers, X, options, self._scale)
        if sparse.isspmatrix(self.cluster_centers_):
            centers = sparse.csr_matrix(centers)
        self.cluster_centers_ = self._swapped(centers)
        self.cluster_centers_indices_ = result.exemplars
        self.__dict__.pop("_training", None)
        return self._show(result)

    def predict(self, X: Any) -> Indices:
        """Each new point's most similar exemplar, as a label; -1 if that is beyond the limit.

        If precomputed, `X` relates the new points to the training points: by label where both
        have labels, and otherwise by position.
        """
        rules = self.constraints or Constraints()
        least = _constraints.least_similarity(rules, self.affinity, self.power, X)
        if least is None:
            return super().predict(X)
        if not self._n_features_out:
            return np.full(_input.length(X), -1)
        labels, best = self._nearest(X)
        return np.where(best >= _core.lowest_link(least), labels, -1).astype(np.intp)

    def _keywords(self, **given: Any) -> dict[str, Any]:
        """Those of `cluster`: the constructor's, but for the ones given here."""
        own = {name: getattr(self, name) for name in _KEYWORDS}
        return own | {name: value for name, value in given.items() if value is not None}

    def _show(self, result: Clustering) -> Self:
        self.result_ = result
        self.labels_ = result.labels
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.net_similarity_ = result.net_similarity
        return self

    def transform(self, X: Any) -> Floats:
        """Each new point's similarity to each exemplar; -inf where it has no link."""
        if not self._n_features_out:
            return np.empty((_input.length(X), 0))
        return self._to_exemplars(X).matrix()

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The medoid silhouette of `X`, from 0 to 1: higher where clusters are well apart.

        It is the mean of `1 - a / b`, for a point's distances to its nearest exemplar and to the
        next. The exemplars themselves, points without a link, and a single cluster score 0. A
        similarity's distance is how far it lies below the highest.
        """
        if not self._n_features_out:
            return 0.0
        labels, best = self._to_exemplars(X).nearest(2)
        weights = _input.weights(sample_weight, len(labels), _input.row_names(X))
        power = _affinities.exponent(self.affinity, self.power)
        return _silhouette(self.result_, labels[:, 0], best, power, weights)

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        return len(self.cluster_centers_indices_)

    def __getattr__(self, name: str) -> Any:
        """`affinity_matrix_` is no property, as a notebook's view reads every one of those."""
        if name == "partial_fit":
            raise AttributeError(
                "partial_fit needs points. With precomputed data, cluster the old exemplars and "
                "the new points together, with those exemplars as Constraints(fixed=...)"
            )
        if name != "affinity_matrix_":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if not hasattr(self, "_training"):
            raise AttributeError(
                "affinity_matrix_ needs the training data, which fit keeps and partial_fit does "
                "not, and which a pickle leaves out if it is a dense precomputed matrix or a Dask "
                "array"
            )
        if self.affinity == "precomputed":
            return self._training
        return Pairs(self._training, None, self.affinity, self.power, self.n_threads).matrix()


_KEYWORDS = tuple(name for name in AffinityPropagation().get_params() if name != "copy")


def _silhouette(
    result: Clustering, labels: Indices, best: Floats, power: float | None, weights: Floats
) -> float:
    if result.n_clusters < 2:
        return 0.0
    own = result.similarity[result.exemplars]
    top = 0 if power else float(np.maximum(result.similarity.max(), best.max()))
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
