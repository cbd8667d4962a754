import csv
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import lrsweep
from building import saved, settings
from running import SMALL, latest, pasted, rows, sweep, until

FAMILIES = "exponential", "polynomial", "natural_exp", "inverse_time"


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


def test_the_report_draws_offline_and_its_code_commands_and_links_work(page, command):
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
    exec(page.inner_text("pre.keras"), names := {})
    assert float(names["tuned_optimizer"](None).learning_rate) == pytest.approx(result.best.lr)
    export, replay, alone = page.locator("pre.command").all_inner_texts()[-3:]
    assert command(*pasted(export)).strip() == page.inner_text("pre.keras").strip()
    assert "matches exactly" in command(*pasted(replay))
    command(*pasted(alone), "engine.reuse=false")
    assert rows(latest() / "0").equals(rows(result.best.dir))

    addresses = page.locator("tbody a").evaluate_all("links => links.map(link => link.href)")
    assert {address for address in addresses if address.startswith("file:")} == {
        job.as_uri() + name for job in result.summary.dir for name in ("/", "/metrics.csv")
    }
    assert {address for address in addresses if address.startswith("http:")} == {
        f"http://127.0.0.1:5000/#/runs/{run}" for run in result.summary.mlflow_run_id
    }


def test_a_thousand_trials_stay_small(page, command, home):
    random = np.random.default_rng(0)
    for job in range(1000):
        family = ["exponential", "cosine", "wsd", "cyclic"][job % 4]
        chosen = settings(decay=family, lr=0.01 * (1 + job // 4 % 50), epochs=100, seed=job // 200)
        saved(home / "sweep", job, chosen, random.random(1000, np.float32))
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
    exec(page.inner_text("pre.keras"), {})


def test_a_sweep_without_a_finished_trial_gets_a_truthful_report(page, zoo):
    result = sweep(SMALL, "decay=constant,linear", "lr=50")
    assert result.best is None
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == "No setting can be ranked: 2 diverged."
    assert page.locator("text=Use the leader").count() == 0

    result = sweep(*zoo("fragile"), "workload.args.fault=raise", "lr=1000")
    open_report(page, result.dir)
    assert page.inner_text(".verdict") == "No setting can be ranked: 1 failed."
    assert re.match("Job 0 failed: ZeroDivisionError", page.inner_text(".failure"))
    assert "Traceback" not in page.inner_text("body")
    page.click(".failure summary")
    assert "lr=1000" in page.inner_text(".failure")
    assert "Traceback" in page.inner_text(".failure")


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


def made_up(folder, order=FAMILIES):
    """16 settings whose losses fall by 4 to 19 orders of magnitude, and the first family's to 0."""
    for job in range(16):
        family = FAMILIES[job // 4]
        chosen = settings(decay=family, decay__rate=0.5 + 0.1 * (job % 4))
        losses = np.geomspace(1, 10.0 ** (job % 4 + 4 * order.index(family) - 19), 50)
        losses[-10:] *= (family, job % 4) != (order[0], 0)
        saved(folder, job, chosen, losses.astype(np.float32))


@pytest.fixture
def classic(home, command):
    made_up(home / "sweep")
    command("report", "sweep")
    return home / "sweep"


def seen(figure, expression):
    return figure.evaluate(
        f"plot => plot._fullData.filter(t => t.visible === true).map({expression})"
    )


def test_the_curves_can_be_read(page, classic):
    open_report(page, classic)
    curves = page.locator(".figure").first
    assert curves.evaluate("plot => plot._fullLayout.yaxis2.type") == "log"  # despite the 0
    names = curves.locator(".legendtext").all_text_contents()
    assert names[0] == "exponential decay.rate=0.5"
    assert seen(curves, "t => t.name")[-1] == names[0]  # drawn last, so on top

    curves.scroll_into_view_if_needed()
    box = curves.locator(".nsewdrag").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    shown = len(set(seen(curves, "t => t.name")))
    until(lambda: curves.locator(".hoverlayer .legendtext").count() == shown, 10)

    page.mouse.down()
    page.mouse.move(x + 100, y, steps=5)
    page.mouse.up()
    spans = "plot => ['', 2, 3].map(n => plot._fullLayout['xaxis' + n].range.join())"
    until(lambda: float(curves.evaluate(spans)[0].split(",")[0]) > 2, 10)
    assert len(set(curves.evaluate(spans))) == 1

    assert names[-1] not in seen(curves, "t => t.name")
    curves.locator(".infolayer .legendtoggle").last.dblclick(delay=40)
    until(lambda: set(seen(curves, "t => t.name")) == {names[-1]}, 10)


def test_a_family_s_colour_does_not_depend_on_its_rank(page, command, home, classic):
    made_up(home / "reversed", FAMILIES[::-1])
    command("report", "reversed")
    colours = []
    for folder in (classic, home / "reversed"):
        open_report(page, folder)
        pairs = "plot => plot.data.map(t => [t.name.split(' ')[0], t.line.color])"
        colours.append(set(map(tuple, page.locator(".figure").first.evaluate(pairs))))
    assert colours[0] == colours[1]
    assert len({colour for _, colour in colours[0]}) == len(colours[0]) == 4


def test_on_a_dark_phone_the_plots_are_wide_and_a_swipe_scrolls(browser, classic):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    page = browser.new_page(**phone, color_scheme="dark")
    open_report(page, classic)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    curves = page.locator(".figure").first
    plots = [area.bounding_box() for area in curves.locator(".nsewdrag").all()]
    legend = curves.locator(".legend").bounding_box()
    assert min(plot["width"] for plot in plots) > 260
    assert min(plot["height"] for plot in plots) > 180
    figure = curves.bounding_box()
    assert plots[-1]["y"] + plots[-1]["height"] < legend["y"]
    assert legend["y"] + legend["height"] <= figure["y"] + figure["height"]
    assert 0 <= legend["x"] < legend["x"] + legend["width"] <= 390

    def lightness(element, style):
        colour = element.evaluate(f"element => getComputedStyle(element).{style}")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]])

    assert lightness(page.locator("body"), "backgroundColor") < 50
    assert lightness(curves.locator(".main-svg").first, "backgroundColor") < 50
    assert lightness(curves.locator(".legendtext").first, "fill") > 200

    curves.evaluate("plot => plot.scrollIntoView()")
    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 200), *(("touchMove", y) for y in range(190, 40, -10))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
    until(lambda: page.evaluate("scrollY") > before + 100, 10)


def test_a_joint_report_names_its_sweeps_and_tells_their_jobs_apart(page, command, home):
    for sweep_name, family in {"monday": "cosine", "tuesday": "linear"}.items():
        saved(home / "multirun" / sweep_name, 0, settings(decay=family), np.ones(50, np.float32))
    assert "tuesday/0" in command("report", "multirun")
    open_report(page, home / "multirun")
    assert page.locator(".sweeps a").all_inner_texts() == ["multirun/monday", "multirun/tuesday"]
    assert page.locator("td a:first-child").all_inner_texts() == ["monday/0", "tuesday/0"]


@pytest.fixture
def pictures(monkeypatch):
    """Matplotlib's figures, as they are saved."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *a, **k: (figures.append(a[0]), save(*a, **k)))
    return figures


def test_the_picture_has_sixteen_settings_says_what_it_omits_and_cuts_nothing(
    command, home, pictures
):
    made_up(home / "sweep")
    command("report", "sweep")
    for job in range(20):
        wide = {**settings(lr=0.01 * (job + 1)), "workload.args.note": "W" * 300}
        saved(home / "more", job, wide, np.ones(50, np.float32))
    command("report", "more")
    for figure in pictures:
        assert len(figure.legends[0].texts) == 16
        for part in (*figure.texts, *figure.legends):
            assert 0 <= part.get_window_extent().x0 < part.get_window_extent().x1 <= 1200
    assert "Drawn" not in pictures[0].get_suptitle()
    assert "Drawn: 16 of 20 settings" in pictures[1].get_suptitle()


def test_a_dry_run_s_picture_has_every_value_of_every_axis(command, pictures):
    command("run", "-m", "lr=0.1,0.3", "warmup=0,10%,20%", "dry_run=true")
    words = {word for text in pictures[0].legends[0].texts for word in text.get_text().split()}
    assert words >= {"warmup=0", "warmup=10%", "warmup=20%", "lr=0.1", "lr=0.3", *FAMILIES}
