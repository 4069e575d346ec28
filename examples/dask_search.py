"""A grid search whose fits run on a Dask cluster, through joblib.

Usage: python examples/dask_search.py [SCHEDULER]

Without a scheduler's address it starts two workers on this machine. Every worker needs minigrad
and scikit-learn, and this script needs dask[distributed] too.
"""

import argparse
from contextlib import nullcontext

import joblib
from dask.distributed import Client, LocalCluster, get_task_stream
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from minigrad.data import penguins
from minigrad.sklearn import Classifier


def make_search():
    pipeline = make_pipeline(StandardScaler(), Classifier(epochs=20, random_state=0))
    grid = {"classifier__model": ["logistic", "mlp"], "classifier__l2": [0.1, 100]}
    return GridSearchCV(pipeline, grid, cv=3, n_jobs=-1)


def local_cluster():
    """Two workers that only this machine can reach, with no dashboard."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard, the scheduler answers HTTP: keep that local too.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scheduler", nargs="?", help="the address of your own cluster")
    address = parser.parse_args().scheduler
    with (
        nullcontext(address) if address else local_cluster() as cluster,
        Client(cluster),
        get_task_stream() as tasks,
        joblib.parallel_config(backend="dask"),
    ):
        search = make_search().fit(*penguins())
    print(f"The cluster ran {len(tasks.data)} tasks.")
    print(f"Best: {search.best_params_}, with accuracy {search.best_score_:.4f}")


if __name__ == "__main__":
    main()
