"""From the core's answer to the caller's `Clustering`."""

from typing import Any

import numpy as np

from . import _mistakes
from ._call import Call
from ._result import Clustering


def to_result(call: Call, fields: dict[str, Any]) -> Clustering:
    """Also warns if the run did not converge."""
    settings, given, n = call.settings, call.given, len(fields["labels"])
    stopped, preference = fields.pop("stopped"), fields.pop("preference")
    for name in ("responsibility", "availability"):
        fields[name] = fields[name].reshape(n, n) if settings.keep_messages else None
    result = Clustering(
        preference=float(preference[0]) if len(preference) == 1 else preference,
        margin=fields["similarity"] - fields.pop("second_similarity"),
        history=fields.pop("history").view(np.recarray),
        _counted=settings.n_clusters is not None,
        **given.description,
        **fields,
    )
    if not result.converged:
        _mistakes.warn_unconverged(result.n_iter, stopped, settings.chosen_stopping)
    return result
