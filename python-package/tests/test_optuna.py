import collections
import json
import subprocess
import sys

import pytest

# In a process of its own, whose resident size no other test has raised.
STUDY = """
import gc, json, os
import numpy as np, optuna
import leanboost as lb

gc.disable()
optuna.logging.set_verbosity(optuna.logging.ERROR)
rng = np.random.default_rng(0)
X = rng.normal(size=(10_000, 8)).astype(np.float32)
y = X[:, 0] * X[:, 1] + X[:, 2]
readings, kept = [], []

class Pruning(lb.callback.TrainingCallback):
    def __init__(self, trial):
        self.trial = trial

    def after_iteration(self, model, epoch, evals_log):
        self.score = evals_log["train"]["rmse"][-1]
        self.trial.report(self.score, epoch)
        if self.trial.should_prune():
            raise optuna.TrialPruned
        return False

def objective(trial):
    params = {
        "max_depth": trial.suggest_int("max_depth", 2, 5),
        "learning_rate": trial.suggest_float("learning_rate", 0.05, 1),
        "memory_limit": trial.suggest_categorical("memory_limit", ["20kB", "50MB", "1GB"]),
        "nthread": 1,
    }
    pruning = Pruning(trial)
    try:
        lb.train(params, data, 3, evals=[(data, "train")], verbose_eval=False, callbacks=[pruning])
    except Exception as error:
        kept.append(error)  # with its traceback, as a notebook would
        raise
    return pruning.score

def read(study, trial):
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    readings.append([trial.state.name, lb.memory_usage().host_bytes, resident])

with lb.Dataset(X, y) as data:
    dataset_bytes = lb.memory_usage().host_bytes
    pruner = optuna.pruners.MedianPruner(n_startup_trials=30)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=pruner)
    study.optimize(objective, 200, catch=lb.OutOfMemoryError, callbacks=[read])
usage = lb.memory_usage()
print(json.dumps([readings, dataset_bytes, usage.peak_host_bytes, usage.host_bytes]))
"""


@pytest.mark.linux
def test_a_study_on_one_dataset_keeps_memory_flat():
    output = subprocess.run([sys.executable, "-c", STUDY], stdout=subprocess.PIPE, check=True)
    readings, dataset_bytes, peak, left = json.loads(output.stdout)
    states, held, resident = zip(*readings, strict=True)
    counts = collections.Counter(states)
    assert len(states) == 200
    assert min(counts["COMPLETE"], counts["PRUNED"], counts["FAIL"]) >= 20
    assert set(held) == {dataset_bytes}
    assert left == 0
    # Optuna's records and the kept errors take a little; a cache leaked each time would take 150.
    assert max(resident[50:]) - max(resident[:50]) < 10 * (peak - dataset_bytes)
