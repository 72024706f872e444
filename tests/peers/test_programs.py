"""Drawn programs run under XGBoost and under its names here, and must see the same."""

import copy
import json
import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file

import leanboost.xgboost

DRAWS = int(os.environ.get("LEANBOOST_DRAWS", "150"))
ROWS, ROUNDS = 400, 6
VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))
TASKS = {
    "real": [None, "reg:squarederror", "reg:absoluteerror", "reg:quantileerror"],
    "pair": [None],
    "positive": ["count:poisson", "reg:gamma", "reg:tweedie"],
    "binary": [None, "binary:logistic", "reg:logistic"],
    "class": [None, "multi:softprob", "multi:softmax"],
    "rank": [None, "rank:ndcg", "rank:pairwise"],
}
OPTIONS = [
    {"max_depth": 3},
    {"eta": 0.2},
    {"lambda": 3, "alpha": 0.1},
    {"grow_policy": "lossguide", "max_leaves": 8},
    {"num_parallel_tree": 2},
    {"booster": "gbtree", "rate_drop": 0.01},
    {"min_child_weight": 3, "gamma": 0.01},
    {"tree_method": "approx"},
    {"monotone_constraints": (1, 0, 0)},
    {"max_depth": -1},  # an error
]


class Near:
    """Numbers that training gives, which agree within its noise."""

    def __init__(self, values):
        self.values = values


class Shaped:
    """A result of which only the type and the shape are compared."""

    def __init__(self, value):
        self.value = value


def distance(one, other):
    return np.sqrt(np.mean((np.asarray(one, float) - np.asarray(other, float)) ** 2))


def check(ours, theirs, labels):
    if isinstance(theirs, Shaped | Near):
        ours, both = vars(ours).popitem()[1], theirs
        theirs = next(iter(vars(both).values()))
        assert (type(ours), np.shape(ours)) == (type(theirs), np.shape(theirs))
        if isinstance(both, Near):
            # Where two splits or classes tie, the models may part. Ours must then fit as well.
            as_good = np.squeeze(ours).shape == labels.shape and (
                distance(np.squeeze(ours), labels) <= distance(np.squeeze(theirs), labels)
            )
            noise = (1 if as_good else 0.45) * np.std(theirs) + 0.05 * np.abs(theirs).mean()
            assert distance(ours, theirs) <= noise
    elif isinstance(theirs, dict | list | tuple):
        assert isinstance(ours, dict) == isinstance(theirs, dict)
        assert len(ours) == len(theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            check(ours[key], theirs[key], labels)
    elif isinstance(theirs, np.ndarray) and theirs.dtype.kind == "f":
        assert np.shape(ours) == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    else:
        assert np.array_equal(ours, theirs)


class Program:
    """A table, a task and options. Its steps are the methods, which each give what they saw."""

    def __init__(self, seed, xgb, folder):
        self.xgb, self.folder = xgb, folder
        self.rng = rng = np.random.default_rng(seed)
        self.task = task = rng.choice(list(TASKS))
        cells = rng.integers(1, 7, (ROWS, 3)).astype(np.float32)
        signal = cells[:, 0] + (cells[:, 1] % 2) * 2 + rng.normal(size=ROWS) / 10
        cells[rng.random(ROWS) < 0.1, 2] = np.nan
        self.y = {
            "real": signal,
            "pair": np.column_stack([signal, -signal]),
            "positive": signal + 1,
            "binary": (signal > 4.5) * 1,
        }.get(task, np.digitize(signal, [3.5, 5.5]))
        self.cells, self.container = (
            cells,
            rng.choice(["array", "frame", "levels", "csr", "marked"]),
        )
        self.X, self.reading = self.table(cells), {}
        if self.container == "marked":
            self.reading = {"missing": -999.0}
        if self.container == "levels":
            self.reading = {"enable_categorical": True}
        self.rows = {"qid": np.sqrt(np.arange(ROWS)).astype(int)} if task == "rank" else {}
        if task != "rank" and rng.random() < 0.3:
            self.rows["weight"] = rng.integers(1, 4, ROWS) / 2
        self.objective = TASKS[task][rng.integers(len(TASKS[task]))]
        self.params = {"nthread": 1} | ({"objective": self.objective} if self.objective else {})
        self.params |= {"quantile_alpha": 0.4} if self.objective == "reg:quantileerror" else {}
        self.params |= {"scale_pos_weight": 9} if self.objective == "binary:logistic" else {}
        for index in rng.choice(len(OPTIONS), 2, p=[0.11] * 9 + [0.01]):
            self.params |= OPTIONS[index]

    def table(self, cells):
        if self.container == "csr":
            return scipy.sparse.csr_matrix(np.nan_to_num(cells))
        if self.container in ("array", "marked"):
            return np.nan_to_num(cells, nan=-999) if self.container == "marked" else cells.copy()
        frame = pd.DataFrame(cells, columns=["a", "b", "c"])
        if self.container == "levels":
            labels = list("fbdace") if self.rng.random() < 0.5 else [9, 2, 4, 30, 1, 7]
            ordered = self.rng.random() < 0.5
            frame["b"] = pd.Categorical.from_codes(frame.b.astype(int) - 1, labels, ordered)
        return frame

    def steps(self):
        names = [name for name in dir(self) if name.startswith("step_")]
        return [getattr(self, name) for name in self.rng.choice(names, 4, replace=False)]

    def matrix(self, kind="DMatrix"):
        return getattr(self.xgb, kind)(self.X, self.y, **self.reading, **self.rows)

    def train(self, data=None, **options):
        params = self.params | ({"num_class": 3} if self.task == "class" else {})
        data = data or self.matrix()
        return self.xgb.train(params, data, ROUNDS, verbose_eval=False, **options)

    def estimator(self, **options):
        names = {"binary": "XGBClassifier", "class": "XGBClassifier", "rank": "XGBRanker"}
        params = self.params | self.reading | options
        if params.get("objective") == "reg:logistic":
            del params["objective"]
        return getattr(self.xgb, names.get(self.task, "XGBRegressor"))(
            n_estimators=ROUNDS, **params
        )

    def fit(self, model, **options):
        rows = {
            {"weight": "sample_weight"}.get(name, name): each for name, each in self.rows.items()
        }
        if "qid" in rows and "eval_set" in options:
            options["eval_qid"] = [rows["qid"]]
        return model.fit(self.X, self.y, verbose=False, **rows, **options)

    def step_matrix(self):
        data = self.matrix()
        fields = [data.get_weight(), data.get_base_margin(), data.get_group(), data.get_label()]
        return data.num_row(), data.num_col(), data.num_nonmissing(), data.feature_names, fields

    def step_setters(self):
        data = self.xgb.DMatrix(self.X, **self.reading)
        data.set_label(self.y)
        if self.task == "rank" and self.objective:
            data.set_weight(np.arange(1.0, 21))
            data.set_group([20] * 20)
        data.feature_names = ["p", "q", "r"]
        model = self.train(data)
        return Near(model.predict(data)), model.feature_names

    def step_slice_rows(self):
        part = self.matrix().slice(np.arange(40, 120), allow_groups=True)
        return part.num_row(), part.get_label()

    def step_changed_array(self):
        data = self.matrix()
        if self.container in ("array", "marked"):
            self.X[:] = 0
        result = Near(self.train(data).predict(data))
        self.X = self.table(self.cells)
        return result

    def step_saved_matrix(self):
        self.matrix().save_binary(self.folder / "rows")
        data = self.xgb.DMatrix(self.folder / "rows")
        return data.feature_names, data.get_label(), Near(self.train(data).predict(data))

    def step_text_files(self):
        labels = self.y if self.y.ndim == 1 else self.y[:, 0]
        cells, path = np.nan_to_num(self.cells), self.folder / "rows.txt"
        np.savetxt(path, np.c_[cells, labels, cells[:, 0]], "%.6g", ",")
        csv = self.xgb.DMatrix(f"{path}?format=csv&label_column=3&weight_column=4")
        dump_svmlight_file(cells, labels, str(path), zero_based=False)
        mode = self.rng.choice([0, 1])
        svm = self.xgb.DMatrix(f"{path}?format=libsvm&indexing_mode={mode}")
        return [
            (d.num_col(), d.num_nonmissing(), d.get_label(), d.get_weight()) for d in (csv, svm)
        ]

    def step_predictions(self):
        quantiles = self.rng.random() < 0.5 and "tree_method" not in self.params
        data = self.matrix("QuantileDMatrix" if quantiles else "DMatrix")
        model, strict = self.train(data), {"strict_shape": bool(self.rng.integers(2))}
        kinds = ("output_margin", "pred_leaf", "pred_contribs", "pred_interactions")
        shaped = [Shaped(model.predict(self.matrix(), **{kind: True}, **strict)) for kind in kinds]
        early = model.predict(data, iteration_range=(0, 2))
        return Near(model.predict(data, **strict)), Shaped(early), shaped

    def step_inplace(self):
        missing = {"missing": -999.0} if self.container == "marked" else {}
        model = self.train()
        margins = model.inplace_predict(self.X, predict_type="margin", **missing)
        return Near(model.inplace_predict(self.X, **missing)), Shaped(margins)

    def step_forgotten_marker(self):
        model = self.train()
        again = self.xgb.Booster(model_file=model.save_raw("json"))
        data = self.xgb.DMatrix(self.X, enable_categorical=True)
        pairs = [(each.predict(data), each.inplace_predict(self.X)) for each in (model, again)]
        return np.allclose(*pairs, atol=1e-5)

    def step_description(self):
        model = self.train()
        config = json.loads(model.save_config())["learner"]
        return (
            (model.num_boosted_rounds(), model.num_features(), model.feature_names),
            (len(model.get_dump()), model[1:4].num_boosted_rounds(), len(list(model))),
            config["objective"]["name"],
            config["learner_model_param"]["num_class"],
            next(iter(model.get_score(importance_type="gain"))),
            hasattr(model, "best_iteration"),
        )

    def step_attributes(self):
        model = self.train()
        model.set_attr(owner="me", gone="1")
        model.set_attr(gone=None)
        model.best_iteration = 2
        again = pickle.loads(pickle.dumps(copy.deepcopy(model)))
        return again.attributes(), again.attr("absent"), again.best_iteration

    def step_log(self):
        data, log = self.matrix(), {}
        model = self.train(
            data, evals=[(data, "my_set")], evals_result=log, early_stopping_rounds=9
        )
        lengths = {
            name: {metric: len(each) for metric, each in own.items()} for name, own in log.items()
        }
        return lengths, model.eval(data).partition(":")[0], Shaped(model.best_score)

    def step_files(self):
        path = self.folder / self.rng.choice(["model.json", "model.ubj", "model.bin", "model"])
        self.train().save_model(path)
        read = xgboost.Booster(model_file=path)
        data = xgboost.DMatrix(self.X, **self.reading)
        own = self.xgb.Booster(model_file=path)
        more = self.train(xgb_model=str(path))
        results = read.predict(data), own.predict(self.matrix()), more.predict(self.matrix())
        return list(map(Near, results)), more.num_boosted_rounds()

    def step_callbacks(self):
        seen = []

        class Watch(self.xgb.callback.TrainingCallback):
            def after_iteration(self, model, epoch, evals_log):
                seen.append((epoch, bytes(model.save_raw("json")[:1])))
                return epoch == 2

        return self.train(callbacks=[Watch()]).num_boosted_rounds(), seen

    def step_stepwise(self):
        data = self.matrix()
        params = self.params | ({"num_class": 3} if self.task == "class" else {})
        model = self.xgb.Booster(params, [data])
        for iteration in range(ROUNDS):
            model.update(data, iteration)
        return Near(model.predict(data)), model.num_boosted_rounds()

    def step_cv(self):
        params = self.params | ({"num_class": 3} if self.task == "class" else {})
        options = {"fpreproc": lambda *given: given} if self.rng.random() < 0.3 else {}
        result = self.xgb.cv(params, self.matrix(), ROUNDS, nfold=3, **options)
        return list(result), Shaped(result)

    def step_estimator(self):
        model = self.fit(self.estimator(), eval_set=[(self.X, self.y)])
        chances = Near(model.predict_proba(self.X)) if hasattr(model, "classes_") else None
        return (
            (Near(model.predict(self.X)), chances, Shaped(model.apply(self.X))),
            (model.n_features_in_, hasattr(model, "feature_names_in_")),
            (getattr(model, "classes_", None), Shaped(model.feature_importances_)),
            {name: list(scores) for name, scores in model.evals_result().items()},
        )

    def step_estimator_files(self):
        self.fit(self.estimator()).save_model(self.folder / "estimator.json")
        model = type(self.estimator())(**{"enable_categorical": self.container == "levels"})
        model.load_model(self.folder / "estimator.json")
        model.set_params(missing=self.reading.get("missing", np.nan))
        return Near(model.predict(self.X)), model.objective

    def step_clones(self):
        model = clone(self.estimator(max_bin=64)).set_params(subsample=0.9)
        params = pickle.loads(pickle.dumps(model)).get_params()
        return [params[name] for name in ("n_estimators", "max_bin", "subsample", "objective")]

    def step_metric_function(self):
        def rows_seen(labels, predictions, **weights):
            # Before 3.5, XGBoost takes each query's size for its weight.
            return float(len(labels) if VERSION >= (3, 5) else len(labels) < ROWS)

        model = self.fit(self.estimator(eval_metric=rows_seen), eval_set=[(self.X, self.y)])
        return model.evals_result()["validation_0"]["rows_seen"]

    def step_mistakes(self):
        model, xgb = self.train(), self.xgb
        calls = [
            lambda: model.predict(xgb.DMatrix(np.ones((2, 9)))),
            lambda: model[9],
            lambda: xgb.DMatrix(self.cells, np.ones(7)).get_label()[ROWS - 1],
            lambda: xgb.Booster(model_file=self.folder / "absent.json"),
            lambda: self.estimator().predict(self.X),
        ]
        return calls[self.rng.integers(len(calls))]()


def outcome(step):
    try:
        with warnings.catch_warnings(action="ignore"):
            return step(), None
    except (ValueError, IndexError, OSError, AttributeError) as error:
        return None, error


@pytest.mark.parametrize("seed", range(DRAWS))
def test_a_program_sees_the_same(seed, tmp_path):
    ours, theirs = (Program(seed, xgb, tmp_path) for xgb in (leanboost.xgboost, xgboost))
    for own, other in zip(ours.steps(), theirs.steps(), strict=True):
        (seen, error), (expected, refusal) = outcome(own), outcome(other)
        about = f"{own.__name__} on {ours.container}, {ours.task}, {ours.params}"
        assert (error is None) == (refusal is None), f"{about}: {error or refusal}"
        try:
            check(seen, expected, ours.y)
        except AssertionError as difference:
            raise AssertionError(f"{about}: {difference}") from difference
