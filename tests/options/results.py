"""Makes the calls, each once, and reduces what they give to numbers."""

import contextlib
import dataclasses
import json
import subprocess
from pathlib import Path

import numpy as np
from entry_points import PYTHON, R
from probes import PROBES, VALID, table

import leanboost as lb

MARGINS = "base_margin", "offset"


@dataclasses.dataclass
class Result:
    refusal: str = ""
    values: list = dataclasses.field(default_factory=list)
    scores: list = dataclasses.field(default_factory=list)


def result_of(call, outcome, scores):
    if isinstance(outcome, lb.Booster):
        model, rows = outcome, call.features(VALID)
        margins = {name: values for name, values in call.targets(VALID).items() if name in MARGINS}
        outcome = model.predict(rows, output_margin=True, **margins)
        with contextlib.suppress(lb.InvalidArgumentError):  # from a model without intervals
            outcome = np.c_[outcome, model.predict_interval(rows, **margins)]
    return Result("", np.ravel(outcome).tolist(), list(scores))


class Results:
    def __init__(self, folder):
        self._known = {}
        jobs = {
            repr((entry, call, probe.context)): (entry, call, probe.context)
            for entry in R
            for probe in PROBES.values()
            for call in (probe.context, probe.context | probe.option)
        }
        described = [
            {"entry": entry, "call": vars(call), "context": vars(context)}
            for entry, call, context in jobs.values()
        ]
        (folder / "calls.json").write_text(json.dumps(described))
        table().to_csv(folder / "table.csv", index=False)
        script = Path(__file__).with_name("entry_points.R")
        subprocess.run(["Rscript", "--vanilla", script, folder], check=True, timeout=600)
        written = json.loads((folder / "results.json").read_text())
        self.r_exports = written["exports"]
        for (key, (_, call, _)), result in zip(jobs.items(), written["results"], strict=True):
            if "refusal" in result:
                self._known[key] = Result(result["refusal"])
                continue
            values, scores = (map(float.fromhex, result.get(n, ())) for n in ("values", "scores"))
            model = lb.Booster(model_file=folder / result["model"]) if "model" in result else None
            self._known[key] = result_of(call, list(values) if model is None else model, scores)

    def of(self, entry, call, context):
        key = repr((entry, call, context))
        if key not in self._known:
            try:
                self._known[key] = result_of(call, *PYTHON[entry][0](call, context))
            except (lb.LeanBoostError, TypeError) as error:
                self._known[key] = Result(str(error))
        return self._known[key]
