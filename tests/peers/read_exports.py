"""Checks that the installed XGBoost, of any version, agrees with each export or refuses it.

python read_exports.py FOLDER
"""

import collections
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import xgboost


def table_for(case, names, as_frame):
    cells = np.array(case["codes"])
    if not as_frame:
        return scipy.sparse.csr_matrix(cells) if case["sparse"] else cells
    frame = pd.DataFrame(cells, columns=names)
    for name, (codes, labels, dtype) in case["categories"].items():
        column = pd.Categorical.from_codes(codes, pd.Index(labels, dtype=dtype))
        frame[name] = column.reorder_categories(pd.Index(labels[::-1], dtype=dtype))
    return frame


def read_exports(folder):
    """Count each outcome, and list the wrong ones."""
    counts, wrong = collections.Counter(), []
    for path in sorted(Path(folder).glob("*.case")):
        case = json.loads(path.read_text())
        expected = np.array(case["margins"])
        for file in sorted(path.parent.glob(f"{path.stem}-*")):
            try:
                model = xgboost.Booster({"nthread": 1}, model_file=str(file))
                as_frame = bool("labels" in file.name and case["categories"])
                data = xgboost.DMatrix(
                    table_for(case, model.feature_names, as_frame),
                    base_margin=case["base_margin"],
                    enable_categorical=True,
                )
                margins = model.predict(data, output_margin=True, validate_features=False)
            except xgboost.core.XGBoostError:
                counts["refused"] += 1
                continue
            tolerance = 1e-5 * max(1, np.abs(expected).max())
            agrees = (
                margins.shape == expected.shape and np.abs(margins - expected).max() < tolerance
            )
            counts["agree" if agrees else "wrong"] += 1
            if not agrees:
                wrong.append(f"{file.name}: {case['about']}")
    return counts, wrong


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    counts, wrong = read_exports(sys.argv[1])
    print(f"XGBoost {xgboost.__version__} in Python: {dict(counts)}", *wrong, sep="\n")
    sys.exit(bool(wrong) or counts["agree"] < counts["refused"] / 2)
