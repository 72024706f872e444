"""Train on scikit-learn's breast cancer table, on the GPU if there is one."""

import time

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import leanboost as lb

# "auto" would keep so small a table on the CPU.
device = "cpu"
if lb.build_info()["gpus"]:
    check = lb.check_device("auto")
    print(check, end="\n\n")
    device = check.gpu.split()[0]

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = lb.LeanBoostClassifier(n_estimators=200, learning_rate=0.1, max_depth=4, device=device)
plan = model.plan(X_train, y_train)
print(f"{len(X_train)} rows of {X.shape[1]} columns")
print(f"planned: {plan.host_bytes:,} bytes on the host, {plan.device_bytes:,} on the GPU")

lb.reset_peak_memory()
start = time.perf_counter()
model.fit(X_train, y_train)
seconds = time.perf_counter() - start
usage = lb.memory_usage()

print(f"trained on the {'GPU' if usage.peak_device_bytes else 'CPU'} in {seconds:.3f} s")
print(f"peak:    {usage.peak_host_bytes:,} on the host, {usage.peak_device_bytes:,} on the GPU")
print(f"held:    {usage.host_bytes:,} on the host, {usage.device_bytes:,} on the GPU")
print(f"test accuracy {model.score(X_test, y_test):.3f}", end=", ")
print(f"log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}")
