"""Compare every objective and metric with XGBoost's on small generated tables.

    python benchmarks/objectives.py [--seeds 6] [word ...]

The first table is our test loss over XGBoost's, at the same settings. Both libraries' margins are
scored by one judge, XGBoost's metric, so a mistake in ours cannot flatter the result. The second
compares the first trees from the same starting margins, and the third the metrics of the same
margins. The exit status is 1 if a loss is more than 1% above XGBoost's, or trees or metrics differ.
Words select cases by name.
"""

import argparse
import sys
from dataclasses import dataclass, field

import numpy as np
import xgboost as xgb

import leanboost as lb

ROWS = 8000
EXACT_ROWS = 4000  # few enough that gradients are never rounded to 16 bits
GROUP = 20
ROUNDS = 100
SHARED = {"max_depth": 4, "learning_rate": 0.1, "nthread": 1}
WORST_RATIO = 1.01
TREE_TOLERANCE = 1e-5
# These take other steps than XGBoost's from the first round on, so only their losses are compared.
OWN_STEPS = (
    "reg:squaredlogerror",
    "reg:absoluteerror",
    "reg:pseudohubererror",
    "reg:quantileerror",
    "reg:gamma",
    "survival:",
)
METRIC_TOLERANCE = 1e-4  # XGBoost works in floats, and adds 1e-6 inside gamma-deviance


@dataclass
class Case:
    objective: str
    labels: str  # a key of make_labels
    judge: str
    params: dict = field(default_factory=dict)

    @property
    def name(self):
        return " ".join([self.objective, self.labels, *map(str, self.params.values())])


def aft(noise):
    return {"aft_loss_distribution": noise, "aft_loss_distribution_scale": 0.8}


MEAN = {"lambdarank_pair_method": "mean", "lambdarank_num_pair_per_sample": 2}
PLAIN = {"lambdarank_normalization": False, "lambdarank_score_normalization": False}
QUANTILES = {"quantile_alpha": [0.1, 0.5, 0.9]}
CLASSES = {"num_class": 4}

OBJECTIVES = [
    Case("reg:squarederror", "real", "rmse"),
    Case("reg:squarederror", "targets", "rmse"),
    Case("reg:squaredlogerror", "positive", "rmsle"),
    Case("reg:absoluteerror", "heavy", "mae"),
    Case("reg:absoluteerror", "targets", "mae"),
    Case("reg:pseudohubererror", "heavy", "mphe"),
    Case("reg:quantileerror", "heavy", "quantile", {"quantile_alpha": 0.9}),
    Case("reg:quantileerror", "real", "quantile", QUANTILES),
    Case("reg:logistic", "share", "rmse"),
    Case("binary:logistic", "binary", "logloss"),
    Case("binary:logistic", "binary", "logloss", {"scale_pos_weight": 3}),
    Case("binary:logistic", "tags", "logloss"),
    Case("binary:logitraw", "binary", "auc"),
    Case("binary:hinge", "binary", "error"),
    Case("multi:softprob", "classes", "mlogloss", CLASSES),
    Case("multi:softmax", "classes", "merror", CLASSES),
    Case("count:poisson", "count", "poisson-nloglik"),
    Case("reg:gamma", "positive", "gamma-deviance"),
    Case("reg:tweedie", "claims", "tweedie-nloglik@1.5"),
    Case("survival:cox", "times", "cox-nloglik"),
    Case("survival:aft", "bounds", "aft-nloglik", aft("normal")),
    Case("survival:aft", "bounds", "aft-nloglik", aft("logistic")),
    Case("survival:aft", "bounds", "aft-nloglik", aft("extreme")),
    Case("rank:pairwise", "graded", "ndcg@10"),
    Case("rank:pairwise", "graded", "ndcg@10", MEAN),
    Case("rank:ndcg", "graded", "ndcg@10"),
    Case("rank:ndcg", "graded", "ndcg@10", MEAN),
    Case("rank:ndcg", "graded", "ndcg@10", PLAIN),
    Case("rank:ndcg", "graded", "ndcg@10", {"lambdarank_num_pair_per_sample": 5}),
    Case("rank:map", "relevant", "map@10"),
    Case("rank:map", "relevant", "map@10", MEAN),
]

METRICS = [
    Case(objective, labels, metric, params)
    for objective, labels, metrics, params in [
        ("reg:squarederror", "targets", "rmse mae mape", {}),
        ("reg:pseudohubererror", "heavy", "mphe", {"huber_slope": 2}),
        ("reg:quantileerror", "real", "quantile", QUANTILES),
        ("reg:gamma", "positive", "rmsle gamma-nloglik gamma-deviance", {}),
        ("count:poisson", "count", "poisson-nloglik tweedie-nloglik@1.3", {}),
        ("binary:logistic", "binary", "logloss error error@0.7 auc aucpr", {}),
        ("binary:logistic", "tags", "logloss error", {}),
        ("binary:hinge", "binary", "error auc", {}),
        ("multi:softprob", "classes", "merror mlogloss auc aucpr", CLASSES),
        ("survival:cox", "times", "cox-nloglik", {}),
        ("survival:aft", "bounds", "aft-nloglik interval-regression-accuracy", aft("normal")),
        ("survival:aft", "bounds", "aft-nloglik", aft("logistic")),
        ("survival:aft", "bounds", "aft-nloglik", aft("extreme")),
        ("rank:ndcg", "graded", "ndcg ndcg@5 ndcg@5-", {}),
        ("rank:ndcg", "graded", "ndcg@5", {"ndcg_exp_gain": False}),
        ("rank:map", "relevant", "map map@5 map- map@5- pre@5 aucpr", {}),
    ]
    for metric in metrics.split()
]


def make_labels(rng, x):
    # Every column has an effect of its own. Finding a pure interaction is luck, which adds noise.
    signal = np.sin(2 * x[:, 0]) + 0.3 * (x[:, 1] + 1) * (x[:, 2] - 1) + 0.5 * x[:, 3] + 0.3
    real = signal + 0.5 * rng.normal(size=ROWS)
    mean = np.exp(signal / 2)
    time = np.exp(real)
    seen = np.minimum(time, rng.exponential(5, ROWS))
    kind = rng.integers(0, 8, ROWS)  # 0: left-censored; 1: an interval
    lower = np.where(kind == 0, 0, seen)
    upper = np.where(seen < time, np.inf, np.where(kind <= 1, 2 * seen, seen))
    targets = np.column_stack([real, x[:, 4] - real + rng.normal(size=ROWS)])
    return {
        "real": real,
        "heavy": signal + 0.5 * rng.standard_t(3, ROWS),
        "targets": targets,
        "positive": rng.gamma(4, mean / 4),
        "count": rng.poisson(2 * mean),
        "claims": rng.gamma(rng.poisson(mean), 1),
        "share": 1 / (1 + np.exp(-real)),
        "binary": real > 0.5,
        "tags": targets > 0,
        "classes": np.digitize(real, [-1, 0, 0.6]),
        "times": np.where(seen < time, -seen, seen),
        "bounds": np.column_stack([np.where(np.isinf(upper), seen, lower), upper]),
        "graded": np.digitize(real, [1, 1.5, 2]),
        "relevant": real > 1.2,
    }


def make_table(case, seed):
    rng = np.random.default_rng(seed)
    # Fewer values than bins, so that both libraries choose among the same splits.
    x = (np.round(16 * rng.normal(size=(ROWS, 8))) / 16).astype(np.float32)
    return x, make_labels(rng, x)[case.labels].astype(np.float32)


def wrap(library, case, x, y, **more):
    if case.labels == "bounds":
        more.update(label_lower_bound=y[:, 0], label_upper_bound=y[:, 1])
    else:
        more["label"] = y
    if case.objective.startswith("rank"):
        more["qid"] = np.arange(len(x)) // GROUP
    return (lb.Dataset if library is lb else xgb.DMatrix)(x, **more)


def score(library, case, x, y, margins, weight=None):
    """Give the metric of these margins: that of one round too small to move them."""
    data = wrap(library, case, x, y, base_margin=margins, weight=weight)
    params = {"objective": case.objective, "eval_metric": case.judge, **case.params}
    params.update(learning_rate=1e-30, max_depth=1, nthread=1)
    history = {}
    library.train(params, data, 1, evals=[(data, "set")], evals_result=history, verbose_eval=False)
    return next(iter(history["set"].values()))[0]


def held_out_loss(library, case, seed):
    x, y = make_table(case, seed)
    x_test, y_test = make_table(case, seed + 1000)
    params = {"objective": case.objective, **SHARED, **case.params}
    model = library.train(params, wrap(library, case, x, y), ROUNDS)
    margins = model.predict(x_test if library is lb else xgb.DMatrix(x_test), output_margin=True)
    value = score(xgb, case, x_test, y_test, margins)
    return 1 - value if case.judge.startswith(("auc", "ndcg", "map@")) else value


def random_margins(case, rows):
    outputs = {"targets": 2, "tags": 2, "classes": 4}.get(case.labels, 1)
    outputs *= np.size(case.params.get("quantile_alpha", 0))
    margins = np.random.default_rng(1).normal(size=(rows, outputs)).astype(np.float32)
    if case.objective == "reg:quantileerror":
        margins.sort(axis=1)  # our metric sorts them, and XGBoost's does not
    return margins.squeeze()


def first_trees(case, seed):
    """Give the mean gap between the libraries' first three rounds, over their mean size."""
    x, y = (part[:EXACT_ROWS] for part in make_table(case, seed))
    start = random_margins(case, EXACT_ROWS) / 10
    steps = []
    for library in (lb, xgb):
        data = wrap(library, case, x, y, base_margin=start)
        model = library.train({"objective": case.objective, **SHARED, **case.params}, data, 3)
        steps.append(model.predict(data, output_margin=True) - start)
    return np.abs(steps[0] - steps[1]).mean() / np.abs(steps[1]).mean()


def metric_values(case):
    x, y = make_table(case, 0)
    weight = np.random.default_rng(2).uniform(0.5, 2, ROWS)
    if case.objective.startswith("rank"):
        weight = weight[::GROUP]
    # XGBoost leaves the weight out of these, for every row or for groups with no relevant row.
    if case.judge in ("cox-nloglik", "ndcg", "ndcg@5"):
        weight = None
    margins = random_margins(case, ROWS)
    return [score(library, case, x, y, margins, weight) for library in (lb, xgb)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()

    def chosen(cases):
        return [case for case in cases if all(word in case.name for word in options.words)]

    def report(case, ours, theirs, passed):
        row = f"{case.name:<44} {case.judge:<29} {ours:9.5f} {theirs:9.5f} {ours / theirs:7.4f}"
        print(row if passed else f"{row}  FAILED", flush=True)
        return passed

    header = f"{'metric':<29} {'leanboost':>9} {'XGBoost':>9} {'ratio':>7}"
    results = []
    print(f"{'test loss (1 - metric, if that is maximised)':<44} {header}")
    for case in chosen(OBJECTIVES):
        ours, theirs = (
            np.mean([held_out_loss(library, case, seed) for seed in range(options.seeds)])
            for library in (lb, xgb)
        )
        results.append(report(case, ours, theirs, ours <= WORST_RATIO * theirs))
    print(f"\n{'the first trees':<44} median relative gap")
    for case in chosen(OBJECTIVES):
        draws_pairs = case.params.get("lambdarank_pair_method") == "mean"  # each draws its own
        if not draws_pairs and not case.objective.startswith(OWN_STEPS):
            # The median, as XGBoost's float gains now and then settle a near tie the other way.
            gap = np.median([first_trees(case, seed) for seed in range(options.seeds)])
            results.append(gap <= TREE_TOLERANCE)
            print(f"{case.name:<44} {gap:.1e}{'' if results[-1] else '  FAILED'}")
    print(f"\n{'metrics of the same margins':<44} {header}")
    for case in chosen(METRICS):
        ours, theirs = metric_values(case)
        results.append(report(case, ours, theirs, abs(ours / theirs - 1) <= METRIC_TOLERANCE))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
