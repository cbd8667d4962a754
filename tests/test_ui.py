"""MLflow's own UI, as a person sees it in a browser."""

import re
from urllib.request import urlopen

import lrsweep
from running import SMALL, client, free_port, gone, latest, listens, pasted, runs, sweep, until

_DRAWN = "plot => plot._fullData.filter(t => t.name && t.x.length).map(t => [t.name, t.line.color])"


def test_it_opens_on_the_latest_sweep_with_curves_that_can_be_told_apart(page, processes, command):
    sweep(SMALL, "decay=cosine")
    result = lrsweep.sweep(SMALL, "decay=exponential,polynomial,inverse_time", "lr=0.1")
    ui = processes.start("lrsweep", "ui", free_port())
    until(lambda: "Ctrl-C" in ui.output)
    curves, its_run, report = re.findall(r"http://127.0.0.1:\d+/\S+", ui.output)

    page.goto(curves)
    chart = page.locator(".js-plotly-plot").first
    until(lambda: len(dict(chart.evaluate(_DRAWN))) == 12)
    assert len(set(dict(chart.evaluate(_DRAWN)).values())) == 12
    assert chart.evaluate("plot => plot._fullLayout.yaxis.type") == "log"
    assert chart.locator(".nsewdrag").bounding_box()["width"] > 200  # beside MLflow's assistant
    page.get_by_label("Close", exact=True).last.click()
    until(lambda: chart.locator(".nsewdrag").bounding_box()["width"] > 500, 10)
    names = [client().get_run(run).info.run_name for run in result.summary.mlflow_run_id]
    assert len({name[:19] for name in names}) == 12
    listed = page.locator(".ag-row a[href*='/runs/']").all()
    listed.sort(key=lambda link: link.bounding_box()["y"])
    assert [link.inner_text() for link in listed][:8] == names[:8]

    page.goto(its_run)
    page.get_by_text("leads on one seed").first.wait_for()
    printed = page.locator("pre", has_text="lrsweep run").inner_text()
    assert "12 trials reused" in command(*pasted(printed))

    page.goto(report)
    verdict = page.frame_locator("iframe").locator(".verdict")
    assert verdict.inner_text() == next(iter(result.verdicts.values()))

    host, ids = curves.partition("#")[0], list(result.summary.mlflow_run_id)
    page.goto(f"{host}#/runs/{ids[0]}")  # as the report links to it
    assert "engine.threads=1" in page.locator("pre", has_text="lrsweep run").inner_text()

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


def test_a_word_that_is_no_address_is_refused_plainly(command):
    assert "neither a port nor a store's address" in command("ui", "mlruns", status=2)
