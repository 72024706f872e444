"""For each option, a call in which it must matter."""

import dataclasses
import functools

import numpy as np
import pandas as pd
import scipy.sparse

TRAIN, VALID = slice(0, 400), slice(400, 600)
NUMBERS = ["a", "b", "c", "d"]


@functools.cache
def table():
    """Few distinct values, all in TRAIN, so that cuts made with and without VALID are the same."""
    rng = np.random.default_rng(23)
    row = np.arange(600)
    a, b, c, d = rng.integers(-6, 7, size=(4, 600)) / 4
    kind = rng.integers(12, size=600)
    score = a + b * c + (kind % 3) + 2 * (d == 0) + rng.normal(size=600)
    positive = np.exp(score / 3) + 0.1
    grade = np.digitize(score, [0, 2])
    columns = {
        "number": score,
        "positive": positive,
        "later": positive + rng.integers(3, size=600),
        "count": rng.poisson(positive),
        "yes": score > 1,
        "grade": grade,
        "weight": 0.25 + 3 * rng.random(600),
        "grade_weight": np.array([1, 4, 0.5])[grade],
        "margin": rng.normal(size=600),
        "query": row // 10,
        "user": row // 20,
        "unique_id": row // 100,
        "ds": row % 100,
    }
    # Sixty-fourths, which text holds exactly.
    exact = {name: np.ceil(64.0 * values) / 64 for name, values in columns.items()}
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "kind": [f"k{k}" for k in kind], **exact})
    return frame.astype({"query": int, "user": int, "unique_id": int, "ds": int})


@dataclasses.dataclass
class Call:
    params: dict = dataclasses.field(default_factory=dict)
    rows: dict = dataclasses.field(default_factory=dict)  # each argument's column of table()
    dataset: dict = dataclasses.field(default_factory=dict)  # a Dataset's other keywords
    form: str = "frame"  # or "sparse", or "gaps": the numbers, with NaN for 0
    rounds: int | None = 8

    def __or__(self, other):
        merged = {
            name: getattr(self, name) | getattr(other, name)
            for name in ("params", "rows", "dataset")
        }
        merged["rows"] = {name: column for name, column in merged["rows"].items() if column}
        return dataclasses.replace(self, **merged)

    def features(self, rows):
        if self.form == "frame":
            return table()[[*NUMBERS, "kind"]][rows]
        numbers = table()[NUMBERS][rows].to_numpy()
        if self.form == "sparse":
            return scipy.sparse.csr_matrix(numbers)
        return np.where(numbers == 0, np.nan, numbers) if self.form == "gaps" else numbers

    def targets(self, rows):
        given = {name: table()[column][rows].to_numpy() for name, column in self.rows.items()}
        if "group" in given:
            given["group"] = np.unique(given["group"], return_counts=True)[1]
        return given


def call(label="number", form="frame", rounds=8, rows=(), **params):
    usual = {"seed": 1, "max_depth": 3, "learning_rate": 0.5}
    return Call(usual | params, {"label": label, **dict(rows)}, {}, form, rounds)


PLAIN = call()
YES = call("yes", objective="binary:logistic")
GRADES = call("grade", objective="multi:softprob")
COUNTS = call("count", objective="count:poisson")
TIMES = call("positive", objective="survival:aft")
RANKS = call("grade", objective="rank:ndcg", rows={"qid": "query"}, min_child_weight=0)
DART = call(booster="dart", rate_drop=0.4)
SAMPLED = call(subsample=0.5)
MATRIX, SPARSE, GAPS = call(form="matrix"), call(form="sparse"), call(form="gaps")
STATISTICS = call(target_statistics=2)


@dataclasses.dataclass
class Probe:
    option: Call
    context: Call
    same_as: Call | None = None  # what the manual says that it means, in other words


def parameters():
    """Give each parameter's value, the call to add it to, and any call that means the same."""
    weighted = GRADES | Call(rows={"weight": "grade_weight"})
    return {
        "objective": ("reg:absoluteerror", PLAIN),
        "eval_metric": ("mae", PLAIN),
        "disable_default_eval_metric": (True, PLAIN),
        "num_class": (4, GRADES),
        "base_score": (3, PLAIN),
        "margin_is_offset": (
            True,
            call(rows={"base_margin": "margin"}),
            call(rows={"offset": "margin"}),
        ),
        "match_total": (True, call("positive", objective="reg:gamma")),
        "scale_pos_weight": (3, YES),
        "class_weight": ({"1": 4, "2": 0.5}, GRADES, weighted),
        "deviation_factor": (2, call(objective="reg:normal")),
        "huber_slope": (3, call(objective="reg:pseudohubererror")),
        "quantile_alpha": ([0.9], call(objective="reg:quantileerror", quantile_alpha=[0.5])),
        "expectile_alpha": ([0.9], call(objective="reg:expectileerror", expectile_alpha=[0.5])),
        "intervals": (True, PLAIN),
        "tweedie_variance_power": (1.2, call("count", objective="reg:tweedie")),
        "aft_loss_distribution": ("logistic", TIMES),
        "aft_loss_distribution_scale": (2, TIMES),
        "lambdarank_pair_method": ("mean", RANKS),
        "lambdarank_num_pair_per_sample": (2, RANKS),
        "lambdarank_normalization": (False, RANKS),
        "lambdarank_score_normalization": (False, RANKS),
        "ndcg_exp_gain": (False, RANKS),
        "learning_rate": (0.75, PLAIN),
        "num_parallel_tree": (2, SAMPLED),
        "early_stopping_rounds": (1, call(rounds=30, max_depth=6)),
        "maximize": (True, call(early_stopping_rounds=2)),
        "has_time": (True, STATISTICS),
        "seed": (2, SAMPLED),
        "booster": ("gbtree", DART),
        "rate_drop": (0.5, PLAIN),
        "skip_drop": (0.7, DART),
        "one_drop": (True, PLAIN),
        "sample_type": ("weighted", DART),
        "normalize_type": ("forest", DART),
        "grow_policy": ("symmetric", PLAIN),
        "multi_strategy": ("multi_output_tree", GRADES),
        "max_depth": (2, PLAIN),
        "max_leaves": (3, PLAIN),
        "min_child_weight": (60, PLAIN),
        "min_data_in_leaf": (60, PLAIN, call(min_child_weight=60)),
        "gamma": (30, PLAIN),
        "reg_lambda": (50, PLAIN),
        "reg_alpha": (10, PLAIN),
        "max_delta_step": (0.25, PLAIN),
        "subsample": (0.5, PLAIN),
        "sampling_method": ("gradient_based", SAMPLED),
        "colsample_bytree": (0.5, PLAIN),
        "colsample_bylevel": (0.5, PLAIN),
        "colsample_bynode": (0.5, PLAIN),
        "random_thresholds": (1, PLAIN),
        "feature_weights": ([1, 0, 0, 5, 1], call(colsample_bynode=0.5)),
        "max_cat_to_onehot": (100, PLAIN),
        "max_cat_threshold": (1, PLAIN),
        "target_statistics": (2, PLAIN),
        "target_smoothing": (1000, STATISTICS),
        "linear_tree": (True, PLAIN),
        "linear_lambda": (100, call(linear_tree=True)),
        "monotone_constraints": ({"a": -1}, PLAIN, call(monotone_constraints=[-1, 0, 0, 0, 0])),
        "interaction_constraints": ([["a", "b"], ["c", "d"]], PLAIN),
        "max_bin": (3, PLAIN),
        "max_categories": (3, PLAIN),
        "missing": (0, MATRIX, GAPS),
        "absent_is_missing": (True, SPARSE, GAPS),
        # No model depends on these, so each is given a value that cannot be met.
        "device": ("cuda:99", PLAIN),
        "memory_limit": (1000, PLAIN),
        "device_memory_limit": (1000, call(device="cuda")),
        "nthread": (2, PLAIN),
        "spill_dir": (".", PLAIN),
        "verbosity": (0, PLAIN),
        # XGBoost's.
        "tree_method": ("gpu_hist", call(device_memory_limit=1000)),
        "gpu_id": (99, PLAIN),
        "predictor": ("gpu_predictor", call(device_memory_limit=1000)),
        "silent": (True, PLAIN),
        "enable_categorical": (False, PLAIN),
        "validate_parameters": (False, PLAIN),
        "seed_per_iteration": (False, SAMPLED),
        "use_label_encoder": (True, YES),
        "process_type": ("update", PLAIN),
        "updater": ("prune", PLAIN),
        "refresh_leaf": (False, PLAIN),
        "boost_from_average": (False, PLAIN),
        "lambdarank_unbiased": (True, PLAIN),
        "lambdarank_bias_norm": (2, PLAIN),
        "fail_on_invalid_gpu_id": (False, PLAIN),
        "use_rmm": (True, PLAIN),
    }


PROBES = {name: Probe(Call({name: value}), *rest) for name, (value, *rest) in parameters().items()}
PROBES |= {
    f"Dataset {name}": dataclasses.replace(
        PROBES[name], option=Call(dataset=PROBES[name].option.params)
    )
    for name in (
        *("missing", "absent_is_missing", "max_bin", "max_categories", "feature_weights"),
        *("nthread", "memory_limit", "spill_dir"),
    )
}
BOUNDS = {"label": None, "label_lower_bound": "positive", "label_upper_bound": "later"}
PROBES |= {
    "Dataset feature_types": Probe(Call(dataset={"feature_types": ["q", "q", "q", "c"]}), MATRIX),
    "label": Probe(Call(rows={"label": "count"}), PLAIN),
    "weight": Probe(Call(rows={"weight": "weight"}), PLAIN),
    "base_margin": Probe(Call(rows={"base_margin": "margin"}), PLAIN),
    "offset": Probe(Call(rows={"offset": "margin"}), COUNTS),
    "holdout_groups": Probe(Call(rows={"holdout_groups": "user"}), call(rounds=None)),
    "qid": Probe(Call(rows={"qid": "user"}), RANKS),
    "group": Probe(
        Call(rows={"qid": None, "group": "user"}), RANKS, RANKS | Call(rows={"qid": "user"})
    ),
    "label_lower_bound": Probe(Call(rows=BOUNDS), TIMES),
    "label_upper_bound": Probe(
        Call(rows={"label_upper_bound": "later"}),
        TIMES | Call(rows=BOUNDS | {"label_upper_bound": "positive"}),
    ),
}

# The options whose probes have a context of their own, to be tried without it too.
ALONE = {
    name: probe.option
    for name, probe in PROBES.items()
    if probe.context is not PLAIN and not {"group", "label_upper_bound"} & {*probe.option.rows}
}
ALONE["feature_weights"] = Call({"feature_weights": [1, 2, 3, 5, 1]})  # a zero acts by itself
ALONE["Dataset feature_weights"] = Call(dataset=ALONE["feature_weights"].params)
