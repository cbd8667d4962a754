"""What goes straight into SQLite reads back as if MLflow's client had written it."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from building import rates
from lrsweep.schedules.thinning import knots
from lrsweep.tracking.sqlite_writer import writer_for
from lrsweep.tracking.writer import Writer
from running import client


@pytest.fixture
def store(empty_database):
    shutil.copyfile(empty_database, "mlflow.db")
    made = client()
    return made, made.create_experiment("one", Path("artifacts").resolve().as_uri())


def test_both_writers_leave_the_same_run(store):
    made, experiment = store
    (file := Path("rows.csv")).write_text("a,b\n")

    def written(writer):
        run_id, _ = writer.create(experiment, "it's é", {"kind": "a"}, {"long": "x" * 7000})
        writer.log(run_id, 5, {"loss": [(0, 2.0), (7, 1.0)], "val": [(0, 0.5)]})
        writer.log(run_id, 5, {"loss": [(0, 2.0)], "val": [(0, 0.5), (1, math.inf)]})
        writer.attach(run_id, [file], {"config.yaml": "é: 1"})
        writer.end(run_id, "FINISHED", {"kind": "b"})
        run = made.get_run(run_id)
        assert 0 <= run.info.end_time - run.info.start_time < 60_000
        info = {
            k: str(v).replace(run_id, "ID") for k, v in dict(run.info).items() if "time" not in k
        }
        points = [made.get_metric_history(run_id, key) for key in ("loss", "val")]
        files = Path(made.download_artifacts(run_id, "")).iterdir()
        contents = {each.name: each.read_text() for each in files}
        return (
            info,
            run.data.tags,
            run.data.params,
            repr(sorted(run.data.metrics.items())),
            contents,
            [sorted((p.step, p.timestamp, str(p.value)) for p in curve) for curve in points],
        )

    direct = writer_for(made)
    assert type(direct) is not Writer
    assert not direct.may_have("kind", "b")
    assert written(direct) == written(Writer(made))
    assert direct.may_have("kind", "b")


def test_a_run_or_experiment_that_was_deleted_is_an_error(store):
    made, experiment = store
    writer = writer_for(made)
    run_id, _ = writer.create(experiment, "name", {}, {})
    made.delete_experiment(experiment)
    with pytest.raises(LookupError, match="was deleted"):
        writer.end(run_id, "FINISHED", {})
    with pytest.raises(LookupError, match="was deleted"):
        writer.create(experiment, "name", {}, {})


def test_tables_of_another_shape_are_left_to_the_client(store):
    made, _ = store
    writer_for(made)._database.execute("ALTER TABLE runs ADD COLUMN owner")
    assert type(writer_for(made)) is Writer


@pytest.mark.parametrize(
    ("values", "most"),
    [
        ({"decay": "constant"}, 22),
        ({"decay": "wsd", "warmup": "10%"}, 25),
        ({"decay": "cosine"}, 80),
        ({"decay__staircase": True, "decay__every": 60}, 90),
        ({"decay": "cosine_restarts"}, 260),
    ],
)
def test_a_line_through_a_schedule_s_knots_looks_like_it(values, most):
    whole = rates(400, **values)
    kept = knots(whole, len(whole), 200)
    assert len(kept) <= most
    assert np.abs(np.interp(range(2000), kept, whole[kept]) - whole).max() < 0.003 * whole.max()
    for steps in (1, 2, 777, 1999):  # what was logged of the first steps stays
        early = knots(whole[:steps], len(whole), 200)
        assert early == kept[: len(early)]
