"""Progress bars and the callback."""

import pytest
from brute_force import blobs
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import affinityprop as ap

POINTS = blobs(220)


def test_a_run_is_silent_by_default(capfd):
    ap.cluster(POINTS)
    assert capfd.readouterr() == ("", "")


def test_verbose_shows_each_phase_with_the_count_and_the_window(capsys):
    result = ap.cluster(POINTS, verbose=True, certify=True)
    printed, bars = capsys.readouterr()
    assert printed == ""
    for phase in ("checking", "preference", "refining", "certifying"):
        assert f"{phase}: " in bars
    assert f"messages: {result.n_iter}it" in bars
    assert f"clusters={result.n_clusters}, stable={result.history.stable[-1]}/100" in bars
    assert_array_equal(result.evidence, ap.cluster(POINTS).evidence)


@pytest.mark.parametrize("engine", ["dense", "pruned"])
def test_the_callback_sees_every_record_of_the_history_and_may_keep_it(engine):
    seen = []
    history = ap.cluster(POINTS, engine=engine, callback=seen.append).history
    for field in history.dtype.names:
        assert [getattr(progress, field) for progress in seen] == history[field].tolist()


@pytest.mark.parametrize("options", [{}, {"n_clusters": 5}, {"candidates": 50, "sweeps": 3}])
def test_a_true_value_from_the_callback_stops_the_whole_call(options):
    seen = []

    def stop_at_seven(progress):
        seen.append(progress.iteration)
        return progress.iteration == 7

    with pytest.warns(ConvergenceWarning, match="the callback stopped it"):
        result = ap.cluster(POINTS, callback=stop_at_seven, **options)
    assert seen == [1, 2, 3, 4, 5, 6, 7]
    assert (result.n_iter, result.converged) == (7, False)
    assert result.labels.min() == 0


def test_an_exception_in_the_callback_arrives_intact():
    with pytest.raises(ZeroDivisionError):
        ap.cluster(POINTS, callback=lambda progress: 1 / (3 - progress.iteration) < 0)
