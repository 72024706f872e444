"""Train with a fresh install. The argument is its build: cpu, cuda or a CUDA version."""

import sys

from sklearn.datasets import load_iris

import leanboost as lb

assert lb.__file__.startswith(sys.prefix), lb.__file__
info = lb.build_info()
assert sys.argv[1] in ({"cuda", info["cuda_version"]} if info["cuda"] else {"cpu"}), info
assert info["gpus"] or info["gpu_problem"], info

X, y = load_iris(return_X_y=True)
model = lb.LeanBoostClassifier(n_estimators=10, device="auto").fit(X, y)
assert model.score(X, y) > 0.95
assert lb.memory_usage()[:2] == (0, 0)
