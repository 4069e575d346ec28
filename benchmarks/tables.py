"""`minigrad train` on a large CSV beside pandas with SGDClassifier or Ridge, and `predict`.

Each is a whole process. Both trainers read the file, hold out a fifth, standardise, train and
score; minigrad also writes its model and report. The peer trains until its loss is within 0.001 of
minigrad's, or for ten epochs. The regressions predict the first column. Neither is pinned to a
core. It needs Linux or macOS, for `wait4`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_header, print_row

COLUMNS = 20
TOLERANCE = 0.001

WRITE = """
import sys, numpy as np
path, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
rng = np.random.default_rng(0)
mixing = np.eye(columns) + 0.2 * rng.standard_normal((columns, columns))
w = 0.4 * rng.standard_normal(columns)
X = rng.standard_normal((rows, columns)) @ mixing
y = rng.random(rows) < 1 / (1 + np.exp(-X @ w))
header = ",".join([f"x{i}" for i in range(columns)] + ["y"])
np.savetxt(path, np.c_[X, y], ["%.6f"] * columns + ["%d"], ",", header=header, comments="")
"""

PEER = """
import json, sys, numpy as np, pandas as pd
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
path, split, goal, settings = sys.argv[1], sys.argv[2], float(sys.argv[3]), json.loads(sys.argv[4])
table = pd.read_csv(path)
y = table.pop("y").to_numpy()
X, kept = table.to_numpy(), np.load(split)
scaler = StandardScaler(copy=False)
X_train, y_train = scaler.fit_transform(X[kept]), y[kept]
model = SGDClassifier(loss="log_loss", random_state=0, **settings)
for epoch in range(1, 11):
    z = model.partial_fit(X_train, y_train, classes=[0, 1]).decision_function(X_train)
    loss = np.mean(np.logaddexp(0, z) - y_train * z)
    if loss <= goal:
        break
model.score(scaler.transform(X[~kept]), y[~kept])
print(json.dumps({"epochs": epoch, "train": {"loss": loss}}))
"""

PEER_RIDGE = """
import json, sys, numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1])
y = table.pop("x0").to_numpy()
X, kept = table.to_numpy(), np.load(sys.argv[2])
scaler = StandardScaler(copy=False)
X_train, y_train = scaler.fit_transform(X[kept]), y[kept]
model = Ridge().fit(X_train, y_train)
loss = np.mean((model.predict(X_train) - y_train) ** 2)
model.score(scaler.transform(X[~kept]), y[~kept])
print(json.dumps({"epochs": 1, "train": {"loss": loss}}))
"""

PEER_PREDICT = """
import sys, numpy as np, pandas as pd
X = pd.read_csv(sys.argv[1]).drop(columns="y").to_numpy()
p = 1 / (1 + np.exp(-(X - 0.1) / 1.1 @ np.full(X.shape[1], 0.1)))
pd.DataFrame({"prediction": (p >= 0.5) * 1, "probability": p}).to_csv(sys.stdout, index=False)
"""

SPLIT = """
import sys, numpy as np, pandas as pd
from minigrad.data import stratified_split
y = pd.read_csv(sys.argv[1], usecols=["y"])["y"].to_numpy()
np.save(sys.argv[2], np.isin(np.arange(len(y)), stratified_split(y, 0.2, 0)[0]))
"""

PEERS = {
    "SGDClassifier, defaults": {},
    "SGDClassifier, tuned": {"average": True, "learning_rate": "constant", "eta0": 0.002},
}


def measure(*arguments):
    """The seconds, the peak megabytes and the output of one Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"a process failed with status {status}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return time.perf_counter() - start, megabytes, output


def compare(folder, rows, peers, repeats):
    table, split = folder / "table.csv", folder / "split.npy"
    measure("-c", WRITE, table, rows, COLUMNS)
    if peers:
        measure("-c", SPLIT, table, split)
    predictors = {
        "minigrad predict": ("-m", "minigrad", "predict", folder, table),
        "The same steps in pandas": ("-c", PEER_PREDICT, table),
    }
    regression = "-m", "minigrad", "train", table, "--target=x0", "--json", "--out", folder / "x0"
    regressors = {
        "minigrad train, regression": regression,
        "Ridge": ("-c", PEER_RIDGE, table, split),
    }
    others = (regressors if peers else {}) | predictors
    runs = {name: [] for name in ("minigrad train", *peers, *others)}
    for _ in range(repeats):
        ours = measure("-m", "minigrad", "train", table, "--target=y", "--json", "--out", folder)
        runs["minigrad train"].append(ours)
        goal = json.loads(ours[2])["train"]["loss"] + TOLERANCE
        for name, settings in peers.items():
            runs[name].append(measure("-c", PEER, table, split, goal, json.dumps(settings)))
        for name, arguments in others.items():
            runs[name].append(measure(*arguments))
    for name, results in runs.items():
        seconds, megabytes, outputs = zip(*results, strict=True)
        share, cells = max(megabytes) / (rows * COLUMNS * 8 / 1e6), ["", ""]
        if name not in predictors:
            summary = json.loads(outputs[0])
            loss = summary["train"]["loss"]
            cells = [
                f"{loss:.5f}" + " (not reached)" * (name in peers and loss > goal),
                summary["epochs"],
            ]
        print_row(f"{rows:,}", name, statistics.median(seconds), max(megabytes), share, *cells)


def main():
    quick = "--quick" in sys.argv
    print_header("Rows", "Program", "Seconds", "Peak MB", "× the table", "Loss", "Epochs")
    with tempfile.TemporaryDirectory() as folder:
        for rows in () if quick else (100_000,):
            compare(Path(folder), rows, {}, repeats=2)
        compare(Path(folder), 2_000 if quick else 1_000_000, PEERS, repeats=1 if quick else 2)


if __name__ == "__main__":
    main()
