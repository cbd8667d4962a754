import os
import subprocess

import pytest

from lrsweep import masking
from lrsweep.tracking import addresses
from running import PROGRAMS, SMALL, contents, latest, metrics_files, pasted, runs, summary, sweep

FACTORY = """
import os, keras, lrsweep, numpy as np

def build(token="", url="", fail=False, **_):
    if fail:
        raise PermissionError(f"{token} may not read {url}")
    target = len(token) + len(url) + int(os.environ.get("EXTRA", 0))
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    return lrsweep.Task(model=model, loss="mse", train=(np.zeros((1, 1)), [target]))
"""
TASK = "workload=custom", "workload.factory=task.py:build", "epochs=1"
URL = "postgresql://me:hunter22@db/x"
SECRETS = "workload.args.token=${oc.env:TOKEN}", f"workload.args.url={URL}"


@pytest.fixture(autouse=True)
def task(home, monkeypatch):
    (home / "task.py").write_text(FACTORY)
    monkeypatch.setenv("TOKEN", "tok-12345")


def leaks(home, output):
    found = contents(home) | {"the terminal": output.encode()}
    return [place for place, text in found.items() if b"tok-12345" in text or b"hunter22" in text]


@pytest.mark.parametrize(
    "how", ["", "-m grid=none", "-m grid=none hydra/launcher=basic hydra/sweeper=basic"]
)
def test_secrets_reach_the_factory_and_nothing_else(command, home, how):
    indirect = "workload.args.headers={auth:'Bearer ${workload.args.token}'}"
    copied = "hydra.job.env_copy=[TOKEN]"
    output = command("run", *TASK, *SECRETS, indirect, copied, *how.split())
    assert leaks(home, output) == []
    [run] = runs()
    assert run.data.metrics["train_loss"] == (len("tok-12345") + len(URL)) ** 2
    assert run.data.params["workload.args.token"] == "${oc.env:TOKEN}"
    assert run.data.params["workload.args.url"] == "postgresql://me:***@db/x"


def test_secrets_in_yaml_and_in_tracebacks_are_masked_too(command, home, tmp_path):
    (mine := tmp_path / "yaml/experiment/mine.yaml").parent.mkdir(parents=True)
    mine.write_text(
        f"# @package _global_\nworkload:\n  args:\n    url: {URL}\n"
        "hydra:\n  sweeper:\n    params:\n      +workload.args.token: ${oc.env:TOKEN},x\n"
    )
    options = "run", "-m", "grid=none", *TASK, "--config-dir", tmp_path / "yaml", "experiment=mine"
    output = command(*options) + command(*options, "workload.args.fail=true", status=2)
    assert "${oc.env:TOKEN} may not read postgresql://me:***@db/x" in output
    assert leaks(home, output) == []
    assert summary().train_loss.max() == (len("tok-12345") + len(URL)) ** 2


def test_a_baseline_s_secret_is_masked_and_a_number_is_none(command, home, monkeypatch):
    axis = "workload.args.token=a,b", "compare=workload.args.token"
    baseline = "baseline={workload.args.token:${oc.env:TOKEN}}"
    assert leaks(home, command("run", "-m", "grid=none", *TASK, *axis, baseline)) == []
    assert summary().train_loss.max() == len("tok-12345") ** 2
    monkeypatch.setenv("RATE", "0.001")
    assert "decay.rate=-0.001" in command("run", "lr=${oc.env:RATE}", "decay.rate=-0.001", status=2)


def test_a_replay_reads_the_environment_again_and_asks_for_the_password(command, monkeypatch):
    job = sweep(*TASK, *SECRETS).best.dir
    assert "that password was not recorded" in command("replay", job, status=2)
    assert "matches exactly" in command("replay", job, SECRETS[1])
    monkeypatch.setenv("TOKEN", "another")
    assert not sweep(*TASK, *SECRETS).best.reused
    monkeypatch.delenv("TOKEN")
    assert "'TOKEN' not found" in command("replay", job, SECRETS[1], status=2)


def test_printed_commands_and_replays_set_the_same_variables(command, home):
    best = sweep(*TASK, "+hydra.job.env_set.EXTRA=3").best
    assert best.train_loss == 9
    assert "matches exactly" in command("replay", best.dir)
    command(*pasted(runs()[0].data.tags["lrsweep.command"]))
    assert summary().train_loss[0] == 9
    assert "+hydra.job.env_set.EXTRA=3" in (best.dir.parent / "reproduce/run.sh").read_text()


def test_only_the_yaml_that_was_composed_is_copied(home):
    for name, text in {
        "credentials.yaml": "key: hunter22",
        "experiment/other.yaml": "key: hunter22",
        "experiment/mine.yaml": "# @package _global_\ndefaults:\n  - /common\n",
        "common.yaml": "# @package _global_\nepochs: 2",
        "decay/slow.yaml": "name: cosine",
    }.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    result = sweep(SMALL, "--config-dir", ".", "experiment=mine", "decay=linear,slow")
    kept = result.dir / "reproduce/config-dir"
    copied = {file.name for file in contents(kept)}
    assert copied == {"mine.yaml", "common.yaml", "slow.yaml"}
    path = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", kept.parent / "run.sh"], check=True, env=os.environ | path)
    assert metrics_files(latest(kept.parent)) == metrics_files(result.dir)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://me@corp.com:secret@host", "http://me@corp.com:***@host"),
        ("postgresql://db/x?password=secret&a=b", "postgresql://db/x?password=***&a=b"),
        ("postgresql://me:p@ss/w:rd@db/x y", "postgresql://me:***@db/x y"),
        ("url=a://u:one@h,b://u:two@i", "url=a://u:***@h,b://u:***@i"),
        ("{url:a://u:one@h,mail:me@home}", "{url:a://u:***@h,mail:me@home}"),
        ("http://127.0.0.1:5000/a@v1 and me@home", None),
        ("postgresql://u:1234/x@h/db", "postgresql://u:***@h/db"),
        (
            "mssql:///?odbc_connect=PWD%3Dsecret%3BUID%3Du",
            "mssql:///?odbc_connect=PWD%3D***%3BUID%3Du",
        ),
        ("http://[::1]:80/x@y", None),
        ("http://me:${oc.env:WORD}@host", None),
    ],
)
def test_passwords_are_masked_whatever_they_hold_and_can_be_put_back(monkeypatch, text, masked):
    monkeypatch.setenv(masking.WITHHELD, "")
    assert masking.mask(text) == masking.withhold(text) == (masked or text)
    assert masking.reveal(masked or text) == text


def test_two_passwords_for_one_address_stay_apart(monkeypatch):
    monkeypatch.setenv(masking.WITHHELD, "")
    text = "a://u:one@h,a://u:two@h"
    assert masking.reveal(masking.withhold(text)) == text


def test_a_masked_tracker_takes_its_password_from_mlflow_s_variables(monkeypatch, home):
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "p@ss")
    assert addresses.resolve("http://me:***@host", home) == "http://me:p%40ss@host"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:word@host")
    assert addresses.resolve("http://me:***@host", home) == "http://me:word@host"
