"""Pickles that released versions wrote open whole, and give the same answers."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=["0.1.0"])
def saved(request):
    """released/make.py writes these."""
    return pickle.loads((Path(__file__).parent / f"released/{request.param}.pickle").read_bytes())


def test_estimators_predict_as_they_did(saved):
    for model, new, labels in saved["models"]:
        assert_array_equal(model.predict(new), labels)
        assert_array_equal(model.transform(new).argmax(axis=1), labels)
        assert model.affinity in model._repr_html_()
        assert (
            clone(model).get_params()
            == ap.AffinityPropagation(affinity=model.affinity).get_params()
        )


def test_an_estimator_still_has_its_matrix_and_fits_again(saved):
    model, new, labels = saved["models"][0]
    assert_allclose(model.affinity_matrix_, saved["matrix"])
    assert_array_equal(model.fit(model._training).predict(new), labels)


def test_a_clustering_gives_the_same_table_and_gap(saved):
    result, gap, table = saved["result"]
    assert result.to_frame().to_dict("list") == table
    assert (result.gap, result.oscillated) == (gap, False)
    assert result.summary()["size"].tolist() == [3, 3, 3]
    assert "3 clusters" in result._repr_html_()


def test_a_hierarchy_gives_the_same_cut(saved):
    tree, fields = saved["tree"]
    cut = tree.cut(2)
    for name in ("labels", "exemplars", "net_similarity", "preference", "similarity", "margin"):
        assert_allclose(getattr(cut, name), fields[name], err_msg=name)
