"""Train with a fresh install. The argument, cuda or cpu, is the build that it should be."""

import sys

from sklearn.datasets import load_iris

import leanboost as lb

assert lb.__file__.startswith(sys.prefix), lb.__file__
assert lb.build_info()["cuda"] == (sys.argv[1] == "cuda"), lb.build_info()

X, y = load_iris(return_X_y=True)
model = lb.LeanBoostClassifier(n_estimators=10, device="auto").fit(X, y)
assert model.score(X, y) > 0.95
assert lb.memory_usage()[:2] == (0, 0)
