"""Each way of making a Call in Python. entry_points.R has their twins.

One gives a Booster or numbers, and the last scores of the VALID rows. It is also handed the call's
context, which is the call without the option that is being tried.
"""

import dataclasses
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from probes import NUMBERS, TRAIN, VALID, Call, table

import leanboost as lb
import leanboost.dask as lbd
import leanboost.xgboost as xgb

ALL = slice(None)


def dataset(call, rows, kind=lb.Dataset):
    return kind(call.features(rows), **call.targets(rows), **call.dataset)


def last(log):
    return [values[-1] for scores in log.values() for values in scores.values()]


def train(call, context, api=lb, kind=lb.Dataset, **more):
    log, evals = {}, [(dataset(call, VALID, kind), "valid")]
    more |= {"evals_result": log, "verbose_eval": False}
    return api.train(call.params, dataset(call, TRAIN, kind), call.rounds, evals, **more), last(log)


def automatic(call, context):
    return train(dataclasses.replace(call, rounds=None), context)


def continued(call, context):
    """The option is new to the model."""
    return train(call, context, xgb_model=first_rounds(context))


def resumed(call, context):
    """The model has had the option from its start."""
    rest = dataclasses.replace(call, rounds=call.rounds and call.rounds - 2)
    return train(rest, context, xgb_model=first_rounds(call))


def first_rounds(call):
    return train(dataclasses.replace(call, rounds=2), None)[0]


def stepwise(call, context, api=lb, kind=lb.Dataset):
    valid = dataset(call, VALID, kind)
    with api.Booster(call.params, [dataset(call, TRAIN, kind), valid]) as booster:
        for _ in range(call.rounds or 8):
            booster.update()
        scores = [float(item.split(":")[-1]) for item in booster.eval(valid).split("\t")[1:]]
    return booster, scores


class Models(lb.callback.TrainingCallback):
    def after_training(self, model):
        self.last = model.cvfolds[-1].bst
        return model


def cv(call, context, api=lb, kind=lb.Dataset, **folds):
    models, data = Models(), dataset(call, ALL, kind)
    more = {"callbacks": [models], "as_pandas": False}
    scores = api.cv(call.params, data, call.rounds, **more, **folds)
    tested = [name for name in scores if name.startswith("test") and name.endswith("mean")]
    return models.last, [scores[name][-1] for name in tested]


def estimator_for(call, kinds):
    objective = call.params.get("objective", "")
    kind = 2 if objective.startswith("rank") else int(objective.startswith(("binary", "multi")))
    return kinds[kind](n_estimators=call.rounds, **call.params, **call.dataset)


def fit(call, context, kinds, share=lambda values: values):
    given, valid = call.targets(TRAIN), call.targets(VALID)
    for each in given, valid:
        if "label" not in each:
            each["label"] = np.c_[each.pop("label_lower_bound"), each.pop("label_upper_bound")]
    arguments = {
        "sample_weight" if name == "weight" else name: share(given[name]) for name in given
    }
    arguments["eval_set"] = [(share(call.features(VALID)), share(valid.pop("label")))]
    valid.pop("holdout_groups", None)
    for name, values in valid.items():
        plural = {"weight": "sample_weight_eval_set", "qid": "eval_qid", "group": "eval_group"}
        arguments[plural.get(name, f"{name}_eval_set")] = [share(values)]
    model = estimator_for(call, kinds)
    model.fit(share(call.features(TRAIN)), arguments.pop("label"), verbose=False, **arguments)
    return model.get_booster(), last(model.evals_result())


ESTIMATORS = lb.LeanBoostRegressor, lb.LeanBoostClassifier, lb.LeanBoostRanker


def fit_dataset(call, context):
    model = estimator_for(dataclasses.replace(call, dataset={}), ESTIMATORS)
    model.fit(dataset(call, TRAIN), eval_set=[dataset(call, VALID)], verbose=False)
    return model.get_booster(), last(model.evals_result())


def partitioned(values):
    if isinstance(values, pd.DataFrame):
        return dd.from_pandas(values, npartitions=2)
    return da.from_array(values, chunks=(150, -1)[: values.ndim])


def dask_train(call, context):
    def shared(rows):
        targets = {name: partitioned(values) for name, values in call.targets(rows).items()}
        return lbd.DaskDataset(None, partitioned(call.features(rows)), **targets, **call.dataset)

    more = {"evals": [(shared(VALID), "valid")], "verbose_eval": False}
    result = lbd.train(None, call.params, shared(TRAIN), call.rounds, **more)
    return result["booster"], last(result["history"])


def forecast(call, context):
    others = call.targets(ALL)
    frame = table().assign(y=others.pop("label", None))
    forecaster = lb.LeanBoostForecaster(
        5,
        1,
        future_features=[*NUMBERS, "kind"],
        differences=[],
        scaling="none",
        n_estimators=call.rounds,
        **call.params | call.dataset | dict.fromkeys(others, 1),
    )
    forecaster.fit(frame[frame.ds < 95])
    return forecaster.predict(frame[frame.ds >= 95]).forecast.to_numpy(), []


def own_set(call, context):
    """Give the VALID rows, with the option as a keyword of theirs alone."""
    changed = {name: each for name, each in call.params.items() if context.params.get(name) != each}
    return dataset(call | Call(dataset=changed), VALID)


def evaluation_set(call, context):
    log, evals = {}, [(own_set(call, context), "valid")]
    more = {"evals_result": log, "verbose_eval": False}
    lb.train(context.params, dataset(context, TRAIN), context.rounds, evals, **more)
    return np.empty(0), last(log)


def score_dataset(call, context):
    line = train(context, None)[0].eval(own_set(call, context))
    return np.empty(0), [float(item.split(":")[-1]) for item in line.split("\t")[1:]]


def predict_dataset(call, context):
    return train(context, None)[0].predict(own_set(call, context), output_margin=True), []


XGBOOST = {"api": xgb, "kind": xgb.DMatrix}
ONE_FOLD = [(np.arange(400), np.arange(400, 600))]
DASK = lbd.DaskLeanBoostRegressor, lbd.DaskLeanBoostClassifier, lbd.DaskLeanBoostRegressor

# Each with the entry point whose result it must give, if there is one.
PYTHON = {
    "train": (train, None),
    "automatic settings": (automatic, None),
    "continued training": (continued, None),
    "resumed training": (resumed, "train"),
    "stepwise": (stepwise, "train"),
    "cv of one listed fold": (partial(cv, folds=ONE_FOLD), "train"),
    "cv": (partial(cv, nfold=3), None),
    "estimator": (partial(fit, kinds=ESTIMATORS), "train"),
    "estimator on a Dataset": (fit_dataset, "train"),
    "Dask train": (dask_train, "train"),
    "Dask estimator": (partial(fit, kinds=DASK, share=partitioned), "train"),
    "forecaster": (forecast, None),
    "evaluation set": (evaluation_set, None),
    "scoring a Dataset": (score_dataset, "evaluation set"),
    "prediction on a Dataset": (predict_dataset, None),
    "xgboost.train": (partial(train, **XGBOOST), "train"),
    "xgboost.cv": (partial(cv, **XGBOOST, nfold=3), "cv"),
    "xgboost.Booster": (partial(stepwise, **XGBOOST), "stepwise"),
    "xgboost estimator": (
        partial(fit, kinds=(xgb.XGBRegressor, xgb.XGBClassifier, xgb.XGBRanker)),
        "train",
    ),
}
R = {
    "lb_train": "train",
    "lb_train, automatic": "automatic settings",
    "lb_train, continued": "continued training",
    "lb_booster": "stepwise",
    "lb_cv": "cv",
    "leanboost": "train",
    "leanboost, formula": "train",
    "lb_forecast": "forecaster",
    "lb_train, evaluation set": "evaluation set",
    "predict on a dataset": "prediction on a Dataset",
    "xgb.train": "xgboost.train",
    "xgb.cv": "xgboost.cv",
    "xgboost": "xgboost.train",
}
