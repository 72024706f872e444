"""Every option by every entry point: it acts, is refused, or is known to have no effect."""

import inspect
import re

import pytest
from decisions import ALL, IDLE, RULES, THROUGH, UNLIKE, Refused, decide
from distributed import Client, LocalCluster
from entry_points import PYTHON, R
from probes import ALONE, PLAIN, PROBES
from results import Results

import leanboost as lb
import leanboost.dask
import leanboost.xgboost
from leanboost import _core


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        yield Results(tmp_path_factory.mktemp("options"))


@pytest.mark.parametrize("entry", ALL)
@pytest.mark.parametrize("option", PROBES)
def test_cell(results, option, entry):
    context = PROBES[option].context
    call = context | PROBES[option].option
    given, verdict = results.of(entry, call, context), decide(RULES, option, entry)
    assert lb.memory_usage()[:2] == (0, 0)
    if isinstance(verdict, Refused):
        assert re.search(verdict.words, given.refusal)
        return
    without = results.of(entry, context, context)
    assert (given.refusal, without.refusal) == ("", "")
    assert (given == without) == (verdict is not None), verdict or "it was ignored"

    like = R.get(entry) or PYTHON[entry][1]
    if like and not (other := results.of(like, call, context)).refusal:
        why = entry in PYTHON and decide(UNLIKE, option, entry)
        assert (given == other) == (not why), why or f"it differs from {like}"


@pytest.mark.parametrize("entry", ["train", "automatic settings", "forecaster"])
@pytest.mark.parametrize("option", ALONE)
def test_an_option_without_what_it_acts_on(results, option, entry):
    given, without = (results.of(entry, call, PLAIN) for call in (PLAIN | ALONE[option], PLAIN))
    why = decide(IDLE, option, entry)
    assert not without.refusal
    assert (given == without) == bool(why), why or "it was ignored"


@pytest.mark.parametrize("option", [name for name, probe in PROBES.items() if probe.same_as])
def test_an_option_means_what_the_manual_says(results, option):
    probe = PROBES[option]
    calls = probe.context | probe.option, probe.same_as
    given, meant = (results.of("train", call, probe.context).values for call in calls)
    assert given
    assert given == meant


def test_every_parameter_and_argument_has_a_probe():
    of_dataset = {
        *inspect.signature(lb.Dataset).parameters,
        *inspect.signature(leanboost.dask.DaskDataset).parameters,
    }
    # These shape no model.
    of_dataset -= {
        "client",
        "data",
        "feature_names",
        "ref",
        "keep_data",
        "silent",
        "enable_categorical",
    }
    rows = {name for name, probe in PROBES.items() if probe.option.rows}
    keywords = {f"Dataset {name}" for name in of_dataset - rows}
    assert {*PROBES} == {*_core.parameter_names(), *rows, *keywords}


def test_every_entry_point_has_cells(results):
    def takes_parameters(each):
        if not (inspect.isfunction(each) or (inspect.isclass(each) and hasattr(each, "predict"))):
            return False
        return bool({"params", "n_estimators"} & inspect.signature(each).parameters.keys())

    found = {
        name
        for module in (lb, leanboost.dask, leanboost.xgboost)
        for name in module.__all__
        if takes_parameters(getattr(module, name))
    }
    assert {*THROUGH} <= {*ALL}
    assert found | {*results.r_exports} == {name for names in THROUGH.values() for name in names}


def test_every_rule_names_what_there_is():
    for options, entries, _ in RULES + IDLE + UNLIKE:
        assert {*options} <= {*PROBES}
        assert {*entries} <= {*ALL}
