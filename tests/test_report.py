import csv
import re
from dataclasses import replace
from urllib.request import urlopen

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import lrsweep
from building import record, settings
from lrsweep.schedules.rates import compute_rates
from lrsweep.store.rows import write_rows
from lrsweep.trials.history import History
from running import SMALL, free_port, gone, latest, listens, runs, sweep, until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, ONLY_LOOPBACK])
        yield browser.new_page(viewport={"width": 1600, "height": 1000})
        browser.close()


def open_report(page, folder):
    """Fails on any console error, dialog or request for something else."""
    trouble, address = [], (folder / "report.html").resolve().as_uri()
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url != address and trouble.append(request.url))
    page.goto(address, wait_until="networkidle")
    assert page.locator(".figure").count() == page.locator(".js-plotly-plot").count()
    assert trouble == []


def test_the_report_draws_offline_and_toggles(page):
    result = lrsweep.sweep("workload=mlp", "decay=exponential,polynomial", "lr=0.1,0.3", "seed=0,1")
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == next(iter(result.verdicts.values()))
    curves, against_lr, heat_map = page.locator(".figure").all()
    assert against_lr.locator(".point").count() == 4
    assert heat_map.locator(".heatmap-label").count() == 8
    assert curves.locator(".js-fill").count() > 0  # the seeds' bands
    drawn = curves.locator(".cartesianlayer .trace").count()
    curves.locator(".legendtoggle").first.click()
    until(lambda: curves.locator(".cartesianlayer .trace").count() == drawn - 5)  # 3 lines, 2 bands
    snippet = page.locator("pre", has_text="load_schedule").inner_text()
    exec(snippet, names := {"lrsweep": lrsweep, "keras": pytest.importorskip("keras")})
    assert float(names["optimizer"].learning_rate) == pytest.approx(result.best.lr)


def test_a_thousand_trials_stay_small(page, command, home):
    random = np.random.default_rng(0)
    for job in range(1000):
        family = ["exponential", "cosine", "wsd", "cyclic"][job % 4]
        chosen = settings(decay=family, lr=0.01 * (1 + job // 4 % 50), epochs=100, seed=job // 200)
        trial = replace(record(0, chosen, job=job), folder=home / "sweep" / str(job))
        validation = tuple({"val_loss": value} for value in random.random(100))
        history = History(compute_rates(chosen, 10), random.random(1000, np.float32), validation)
        write_rows(trial, history)
        trial.ended(history, ["val_loss"]).save()
    assert "... and 180 more" in command("report", "sweep")
    assert (home / "sweep/report.html").stat().st_size < 10e6
    open_report(page, home / "sweep")
    assert page.locator("tbody").last.locator("tr").count() == 200


def test_names_stay_text(page, command, home):
    (home / "task.py").write_text(
        "import keras, lrsweep, numpy as np\n"
        "def build(note):\n"
        "    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])\n"
        "    return lrsweep.Task(model=model, loss='mse', train=(np.ones((9, 1)), np.ones(9)))\n"
        "def rate(t, over):\n"
        "    return 0.1\n"
    )
    note = '=1+1 </script><script>alert(1)</script> [bold]"it\'s"[/] $\\x$'
    label = "<img src=x onerror=alert(2)>$_$.py"
    (home / label).write_text((home / "task.py").read_text())
    quoted = note.replace('"', '\\"')
    output = command(
        *("run", "-m", "grid=none", "workload=custom", "workload.factory=task.py:build"),
        *(
            f'workload.args.note="{quoted}"',
            "decay=custom",
            f'decay.function="{label}:rate",task.py:rate',
        ),
    )
    assert note in output
    with (latest() / "summary.csv").open() as file:
        assert next(csv.DictReader(file))["workload.args.note"] == f"'{note}"
    open_report(page, latest())
    assert note in page.inner_text("h2")
    assert f"custom decay.function={label}:rate" in page.locator(".legendtext").all_text_contents()


def test_a_sweep_without_a_finished_trial_gets_a_truthful_report(page, zoo):
    result = sweep(SMALL, "decay=constant,linear", "lr=50")
    assert result.best is None
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == "No setting can be ranked: 2 diverged."
    assert page.locator("text=Use the leader").count() == 0

    result = sweep(*zoo("fragile"), "workload.args.fault=raise", "lr=1000")
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == "No setting can be ranked: 1 failed."
    assert "ZeroDivisionError" in page.inner_text("body")


def test_the_link_from_lrsweep_ui_shows_the_trials_and_their_curves(page, processes):
    result = lrsweep.sweep(SMALL, "decay=exponential")
    ui = processes.start("lrsweep", "ui", "--port", free_port())
    link = until(lambda: re.search(r"http://127.0.0.1:\d+/\S+", ui.output))[0]
    page.goto(link)
    page.get_by_text("exponential lr=0.1 rate=0.7 staircase=true").first.wait_for(timeout=60_000)
    charts = page.locator(".js-plotly-plot")
    # Two charts of four trials. MLflow draws each line twice, once for smoothing.
    until(lambda: [chart.locator(".js-line").count() for chart in charts.all()] == [8, 8])

    ids = ",".join(f'"{run}"' for run in result.summary.mlflow_run_id)
    experiment = re.search(r"experiments/(\d+)", link)[1]
    page.goto(f'{link.partition("#")[0]}#/compare-runs?runs=[{ids}]&experiments=["{experiment}"]')
    cells = page.locator("tr", has_text="decay.staircase").first.locator("td")
    until(lambda: sorted(cells.all_inner_texts()) == ["false", "false", "true", "true"])

    family = ui.children(recursive=True)
    ui.terminate()
    ui.finish()
    until(lambda: all(map(gone, family)), 20)


def test_a_bare_mlflow_ui_shows_runs_and_artifacts(processes):

    sweep(SMALL)
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    processes.start("mlflow", "ui", "--port", port := free_port(), "--workers", 1, env=quiet)
    until(lambda: listens(port))
    [run] = runs(f"http://127.0.0.1:{port}")
    address = f"http://127.0.0.1:{port}/get-artifact?path=metrics.csv&run_uuid={run.info.run_id}"
    with urlopen(address) as response:
        assert response.read() == (latest() / "0/metrics.csv").read_bytes()


def test_a_search_s_report_shows_its_answer_its_course_and_the_rates(page):
    result = lrsweep.tune(workload="mlp", epochs=2, budget=15)
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == next(iter(result.verdicts.values())).splitlines()[0]
    against_lr, course, _ = page.locator(".figure").all()
    searched = result.summary[result.summary.purpose == "search"]
    finished = searched[searched.status == "finished"]
    assert against_lr.locator(".xy .point").count() == len(finished.groupby(["decay", "lr"]))
    assert course.locator(".legendtext").all_text_contents() == ["rate", "shapes", "confirmation"]
    assert (result.dir / "curves.png").read_bytes().startswith(b"\x89PNG")
