"""The cells in which an option does not simply act. In every other it must change the result.

A rule is (options, entry points, verdict), and the first that covers a cell decides it. A rule for
an entry point of Python's also holds for its twins in R.
"""

import dataclasses

from entry_points import PYTHON, R
from probes import PROBES, RANKS


@dataclasses.dataclass
class Refused:
    words: str  # a pattern that the message must hold


@dataclasses.dataclass
class NoEffect:
    why: str


ALL = [*PYTHON, *R]
SCORING = ["evaluation set", "scoring a Dataset"]
PREDICTING = ["prediction on a Dataset"]
OTHER_ROWS = SCORING + PREDICTING
R_OTHER_ROWS = ["lb_train, evaluation set", "predict on a dataset"]
CONTINUED = ["continued training"]
GOING_ON = [*CONTINUED, "resumed training"]
STEPWISE = ["stepwise", "xgboost.Booster"]
DASK = ["Dask train", "Dask estimator"]
FORECAST = ["forecaster"]
XGBOOST = [name for name in PYTHON if name.startswith("xgboost")]


def either(*names):
    """Give each as a parameter, and as a Dataset's keyword."""
    return [each for name in names for each in (name, f"Dataset {name}")]


OF_DATA = ["missing", "absent_is_missing", "max_bin", "max_categories", "feature_weights"]
OF_DATA += ["nthread", "memory_limit", "spill_dir"]
ALWAYS_SO = ["enable_categorical", "validate_parameters", "seed_per_iteration", "use_label_encoder"]
NEVER_SO = ["process_type", "updater", "refresh_leaf", "boost_from_average", "lambdarank_unbiased"]
NEVER_SO += ["lambdarank_bias_norm", "fail_on_invalid_gpu_id", "use_rmm"]
OF_TRAINING = [
    name
    for name, probe in PROBES.items()
    if probe.option.params and name not in (*OF_DATA, "silent", "enable_categorical")
]
RANKING = [name for name, probe in PROBES.items() if probe.context is RANKS]
NO_SUCH = Refused("unexpected keyword argument|unknown parameter|is not part of a dataset")
NOT_FOR_FORECASTS = Refused("cannot be used for forecasting: ")

RULES = [
    # What a Dataset takes.
    (["objective"], R_OTHER_ROWS, NoEffect("it reads numbers as labels in the same way")),
    (["booster"], R_OTHER_ROWS, NoEffect("it states the default")),
    (["verbosity", *ALWAYS_SO], R_OTHER_ROWS, NoEffect("they ask for nothing of a dataset")),
    (NEVER_SO, R_OTHER_ROWS, Refused("must be")),
    (OF_TRAINING, OTHER_ROWS, NO_SUCH),
    (["Dataset feature_types"], [*R, *FORECAST], NO_SUCH),  # a column's own type says it
    (["Dataset nthread", "Dataset memory_limit", "Dataset spill_dir"], ["Dask train"], NO_SUCH),
    # Where and how it runs.
    (["device", "gpu_id"], ALL, Refused("There is no GPU 99")),
    (either("memory_limit"), ALL, Refused("out of host memory")),
    (["device_memory_limit", "tree_method", "predictor"], ALL, Refused("out of device memory")),
    (either("nthread", "spill_dir"), ALL, NoEffect("the same bits come from any resources")),
    (["verbosity", "silent"], ALL, NoEffect("they change only what is printed")),
    (ALWAYS_SO, ALL, NoEffect("either value asks for what always happens")),
    (NEVER_SO, ALL, Refused("must be")),
    (["booster"], XGBOOST, NoEffect("as in XGBoost, a rate of dropping is enough to drop trees")),
    (["booster"], ALL, Refused("'rate_drop' needs booster='dart'")),
    # Rows that are only scored or predicted.
    (
        either("max_bin", "max_categories", "feature_weights"),
        OTHER_ROWS,
        NoEffect("such rows are read with the model's cuts and levels, and no column is sampled"),
    ),
    (["holdout_groups"], OTHER_ROWS, NoEffect("none of them is held out")),
    (["Dataset feature_types"], SCORING, Refused("the model reads it as numbers")),
    (["Dataset feature_types"], PREDICTING, NoEffect("the model says which columns are numbers")),
    (["label_lower_bound"], ["evaluation set"], Refused("the training labels have 1")),
    (
        ["label", "label_lower_bound", "label_upper_bound", "weight", "qid", "group"],
        PREDICTING,
        NoEffect("a row's prediction depends on its features and margins alone"),
    ),
    # A model to go on from.
    (
        ["objective", "base_score", "num_parallel_tree", "multi_strategy", "target_statistics"],
        CONTINUED,
        Refused("the model to go on from"),
    ),
    (["target_smoothing", *either("max_categories")], CONTINUED, Refused("model to go on from")),
    (["Dataset feature_types"], CONTINUED, Refused("the model reads it as numbers")),
    (["margin_is_offset"], CONTINUED, NoEffect("the model has its intercept, which is 0")),
    (["intervals"], GOING_ON, Refused("may have seen any row")),
    (["holdout_groups"], GOING_ON, NoEffect("no trial chooses their rounds")),
    (
        ["num_class"],
        [*CONTINUED, "estimator", "Dask estimator", "xgboost estimator"],
        Refused("the labels have 3 classes"),
    ),
    # The other entry points.
    (["margin_is_offset", "match_total"], ["automatic settings"], NoEffect("they are already on")),
    (["intervals"], STEPWISE, Refused("cannot be used in training round by round: ")),
    (["holdout_groups"], STEPWISE, NoEffect("the caller counts the rounds, with no hold-out")),
    (["holdout_groups"], ["xgboost estimator"], NoEffect("its 100 rounds need no hold-out")),
    (["missing"], ["xgboost"], None),  # which makes the matrix itself
    (["missing"], ["xgboost.train", "xgboost.cv", "xgboost.Booster"], Refused("Dataset was made")),
    (either("absent_is_missing"), XGBOOST, NoEffect("it is already on")),
    (["intervals"], DASK, Refused("cannot be used on a cluster: ")),
    (RANKING, DASK + FORECAST, NO_SUCH),  # they take no queries
    (
        ["eval_metric", "disable_default_eval_metric"],
        FORECAST,
        NoEffect("with the rounds given, nothing is scored"),
    ),
    (
        ["num_class", "multi_strategy", "deviation_factor"],
        FORECAST,
        Refused("an objective with one output"),
    ),
    (either("feature_weights"), FORECAST, Refused("5 values for 6 columns")),  # the lag is one
    (
        ["class_weight", "intervals", "early_stopping_rounds", "maximize"],
        FORECAST,
        NOT_FOR_FORECASTS,
    ),
    (["target_statistics", "target_smoothing", "has_time"], FORECAST, NOT_FOR_FORECASTS),
    (["linear_tree", "linear_lambda"], FORECAST, NOT_FOR_FORECASTS),
    (either("missing", "absent_is_missing"), FORECAST, NOT_FOR_FORECASTS),
    (["weight", "base_margin", "offset", "margin_is_offset", "holdout_groups"], FORECAST, NO_SUCH),
    (["label_lower_bound", "label_upper_bound"], FORECAST, NO_SUCH),
]

# The options that are accepted in a plain regression, where they have nothing to act on.
COUNTED = ["train", "forecaster"]  # with the rounds given, and so no sampling or trial
NO_SERIES = ["train", "automatic settings"]
IDLE = [
    (["booster", "seed_per_iteration", "use_label_encoder"], ALL, "they ask for what happens"),
    (["has_time"], COUNTED, "nothing is held out, and so the order of time holds"),
    (["holdout_groups"], ["train"], "nothing is held out, and so no group is split"),
    (["device_memory_limit", "tree_method", "predictor"], ALL, "any device gives the same bits"),
    (["seed"], COUNTED, "nothing is drawn"),
    (["sampling_method"], COUNTED, "either way draws every row; a search may try a share of 1"),
    (["sampling_method"], ["automatic settings"], "it is already on"),
    (["num_parallel_tree"], COUNTED, "it averages trees that are alike"),
    (["early_stopping_rounds"], ["train"], "every round improves the score"),
    (["maximize"], NO_SERIES, "no score is compared, and XGBoost's callers pass it all the same"),
    # One set of parameters may serve many tables, of which only some have what these describe.
    (["margin_is_offset"], NO_SERIES, "there is no margin"),
    (["multi_strategy"], COUNTED, "a vector of one output is a plain leaf"),
    (["target_smoothing"], NO_SERIES, "no column has levels enough"),
    (either("absent_is_missing"), NO_SERIES, "no cell is absent"),
]

# Where an entry point rightly differs from the one whose result it otherwise gives.
ONE_FOLD = ["cv of one listed fold"]
UNLIKE = [
    (["match_total"], ["resumed training"], "the first call moved the intercept too"),
    (["holdout_groups"], ["stepwise", "resumed training", "xgboost estimator"], "no trial is run"),
    (["class_weight"], ONE_FOLD, "rows that are held out keep their weights"),
    (["early_stopping_rounds", "maximize"], ONE_FOLD, "its scores end at the best round"),
    (either("max_bin", "max_categories"), ONE_FOLD, "the folds share the bins of all rows"),
]

# Whatever else takes parameters, and the entry point that it goes through.
THROUGH = {
    "estimator": [
        *("LeanBoostModel", "LeanBoostClassifier", "LeanBoostRanker", "LeanBoostRegressor"),
    ],
    "xgboost estimator": [
        *("XGBModel", "XGBClassifier", "XGBRanker", "XGBRegressor"),
        *("XGBRFClassifier", "XGBRFRegressor"),
    ],
    "Dask estimator": ["DaskLeanBoostClassifier", "DaskLeanBoostRegressor"],
    "train": ["train", "plan"],
    "cv": ["cv"],
    "stepwise": ["Booster"],
    "forecaster": ["LeanBoostForecaster"],
    "lb_train": ["lb_train"],
    "lb_cv": ["lb_cv"],
    "lb_booster": ["lb_booster", "lb_set_params"],
    "leanboost": ["leanboost", "lb_plan", "lb_parsnip_fit"],
    "lb_forecast": ["lb_forecast", "lb_forecast_cv", "lb_forecast_plan"],
    "predict on a dataset": ["lb_dataset"],
}


def decide(rules, option, entry):
    """Give None where no rule covers the cell."""
    names = {entry, R.get(entry)}
    found = (each for options, entries, each in rules if option in options and names & {*entries})
    return next(found, None)
