"""Every example runs, and says what it claims."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and returns its variables and what it printed."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield lambda name: (runpy.run_path(ROOT / "examples" / name), capsys.readouterr().out)
    plt.close("all")


def test_the_quickstart_summarises_two_runs_and_saves_a_picture(run):
    variables, printed = run("quickstart.py")
    assert printed.count("converged=True") == 2
    assert variables["agreement"] > 0.95
    assert plt.imread("quickstart.png").std() > 0.05


def test_the_exemplars_of_the_digits_show_all_ten(run):
    variables, _ = run("digits.py")
    assert set(variables["digits"].target[variables["result"].exemplars]) == set(range(10))
    assert plt.imread("digits.png").std() > 0.05


def test_messy_names_gather_around_the_right_spellings(run):
    exemplars = re.findall("^(.*):", run("names.py")[1], re.MULTILINE)
    assert exemplars == ["Copenhagen", "Philadelphia", "São Paulo", "Johannesburg", "Владивосток"]


def test_no_group_of_sentences_mixes_topics(run):
    variables, printed = run("sentences.py")
    labels = variables["groups"].labels
    assert len({(label, row // 45) for row, label in enumerate(labels)}) == printed.count("Group")
    assert 3 <= printed.count("Group") <= 9


def test_text_falls_into_topics(run):
    variables, printed = run("text.py")
    assert 20 < variables["result"].n_clusters < len(variables["sentences"]) / 3
    assert "random variable" in printed


def test_every_town_is_within_range_of_its_depot(run):
    variables, _ = run("facilities.py")
    assert variables["result"].similarity.min() >= -variables["TRUCK_RANGE"]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_installed_cmake_target_gives_pythons_answers(run, tmp_path):
    core, prefix, example = tmp_path / "core", tmp_path / "prefix", tmp_path / "example"
    if prebuilt := os.environ.get("AFFINITYPROP_CPP_BUILD"):
        core = ROOT / prebuilt
    else:
        output_of("cmake", "-S", ROOT, "-B", core, "-G", "Ninja")
        output_of("cmake", "--build", core)
    output_of("cmake", "--install", core, "--prefix", prefix)
    source = ROOT / "examples/cpp"
    output_of("cmake", "-S", source, "-B", example, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", example)
    assert output_of(example / "facilities") == run("facilities.py")[1]
