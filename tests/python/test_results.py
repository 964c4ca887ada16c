"""The tables and the notebook view of a result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import affinityprop as ap

LINE = pd.Series([0.0, 1, 3, 20, 21, 60], index=[10, 11, 12, 13, 14, 15])
RESULT = ap.cluster(LINE, power=1, preference=[-9, -9, -9, -8, -9, -9])


def test_the_summary_has_a_row_for_each_cluster():
    assert RESULT.summary().to_dict("list") == {
        "exemplar": [11, 13, 15],
        "size": [3, 2, 1],
        "mean_similarity": [-1, -0.5, 0],
        "worst_similarity": [-2, -1, 0],
    }


def test_outliers_have_no_exemplar_and_are_in_no_cluster():
    result = replace(RESULT, labels=np.array([0, 0, -1, 1, 1, 2]))
    assert result.to_frame()["exemplar"].tolist() == [11, 11, pd.NA, 13, 13, 15]
    assert result.to_frame()["is_exemplar"].sum() == 3
    assert result.sizes.tolist() == [2, 2, 1]
    assert result.members(-1).tolist() == [2]
    assert_allclose(result.summary()["worst_similarity"], [-1, -1, 0])
    assert "1 outlier," in result._repr_html_()


def test_strings_stand_in_the_tables_and_stay_text_in_a_notebook():
    names = ["<b>Lisbon", "<b>Lisboa", "<b>Lisbonn", "$Helsinki$", "$Helsinky$", "$Helsinkki$"]
    result = ap.cluster(names, affinity="levenshtein")
    assert result.summary()["exemplar_text"].tolist() == [names[0], names[3]]
    assert result.to_frame()["text"].tolist() == names
    assert result.to_frame()["exemplar_text"].tolist() == [names[0]] * 3 + [names[3]] * 3
    assert "&lt;b&gt;Lisbon" in result._repr_html_()
    assert "$Helsinki$" not in result._repr_html_()


def test_the_notebook_view_stays_short():
    html = ap.cluster(np.arange(300.0)[:, None], preference_quantile=1)._repr_html_()
    assert "300 clusters" in html
    assert html.count("<tr>") == 11


@pytest.mark.parametrize("preference", [-7.0, np.full(6, -7.0)])
def test_with_a_count_the_gap_leaves_the_preferences_out(preference):
    result = replace(RESULT, preference=preference, net_similarity=-25, upper_bound=-24)
    assert result.gap == 1 / 25
    assert replace(result, _counted=True).gap == 1 / 4


def test_a_multi_index_names_exemplars_by_tuples():
    result = ap.cluster(LINE.set_axis(pd.MultiIndex.from_product([["a", "b"], range(3)])))
    assert result.summary()["exemplar"][0] == result.to_frame()["exemplar"].iloc[0] == ("a", 1)
    assert "(&#x27;a&#x27;, 1)" in result._repr_html_()
