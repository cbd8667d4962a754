"""A change between two launches retrains exactly if it changes what is computed."""

import json
import os
import shutil
from pathlib import Path

import pytest

from running import TASKS

COMMENT = "def arrays(", "# a remark\n\n\ndef arrays("
STEP, EVALUATION = "training step", "evaluation step"
DATA, PYTHON = "training data", "Python that runs during training"


def setting(name, value):
    return lambda patch: patch.setenv(name, json.dumps(value))


def editing(old, new, file="changing.py"):
    def edit(_):
        text = Path(file).read_text()
        assert old in text
        Path(file).write_text(text.replace(old, new))

    return edit


def moving(_):
    """To the end of another file."""
    text = Path("changing.py").read_text()
    start, end = text.index("def data"), text.index("class Stepping")
    Path("moved.py").write_text(text[:start] + text[end:] + "\n\n" + text[start:end])
    Path("changing.py").unlink()


# The factory, the change, and the parts that the plan names. With none, the trials are reused.
CHANGES = {
    "a comment": ("arrays", editing(*COMMENT), []),
    "a moved function in a renamed file": ("arrays", moving, []),
    "a renamed variable": ("arrays", editing("bound = keras", "bound = limit = keras"), []),
    "a renamed layer": ("arrays", editing('name="hidden"', 'name="other"'), []),
    "a change to code that is not run": ("arrays", editing("x * 1.5", "x * 2.5"), []),
    "the compiled rate, which is a setting": ("arrays", setting("RATE", 0.2), []),
    "a constraint's bound in a file": (
        "arrays",
        editing("2.0", "0.5", "bound.json"),
        ["weight constraints"],
    ),
    "a dropout rate": ("arrays", setting("DROPOUT", 0.2), [STEP]),
    "an activation": ("arrays", editing('"tanh"', '"relu"'), [STEP, EVALUATION]),
    "the loss": ("arrays", setting("LOSS", "mae"), [STEP, EVALUATION]),
    "class weights": ("arrays", setting("WEIGHTS", {"0": 2.0}), [STEP]),
    "a metric": ("arrays", setting("METRICS", ["mae"]), [EVALUATION]),
    "one initial weight": ("arrays", setting("BIAS", 0.1), ["initial weights"]),
    "the compiled optimizer": ("arrays", setting("CLIP", 2.0), ["compiled optimizer"]),
    "the last example": ("arrays", setting("LAST", 0.1), [DATA]),
    "shuffling": ("arrays", setting("SHUFFLE", False), [DATA]),
    "the validation data": ("arrays", setting("HELD_OUT", 6.0), ["validation data"]),
    "a custom step": ("own_step", setting("STEP_SCALE", 2.0), [STEP]),
    "a comment by a pipeline": ("in_memory", editing(*COMMENT), []),
    "a pipeline's last example": ("in_memory", setting("LAST", 0.1), [DATA]),
    "a pipeline's length": ("in_memory", setting("TAKE", 80), [DATA]),
    "a pipeline's shuffle seed": ("in_memory", setting("SHUFFLE_SEED", 2), [DATA]),
    "a constant in a pipeline": ("in_memory", setting("NOISE", 0.1), [DATA]),
    "a moved pipeline function": ("from_a_function", moving, []),
    "a function's last example": ("from_a_function", setting("LAST", 0.1), [DATA]),
    "a comment by a table": ("with_a_table", editing(*COMMENT), []),
    "a pipeline's table": ("with_a_table", setting("VOCABULARY", [5, 7, 6]), [DATA]),
    "a comment by a model's table": ("table_in_the_model", editing(*COMMENT), []),
    "a model's table": ("table_in_the_model", setting("WORDS", ["b", "a"]), [STEP]),
    "a touched file": ("from_a_file", lambda _: os.utime("lines.txt", (1, 1)), []),
    "a file's last line": ("from_a_file", editing("9", "8", "lines.txt"), ["listed files"]),
    "a moved PyDataset": ("py_dataset", moving, []),
    "a PyDataset's last example": ("py_dataset", setting("LAST", 0.1), [PYTHON]),
    "a function that a PyDataset calls": ("py_dataset", editing("x * 1.5", "x * 2.5"), [PYTHON]),
}


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    shutil.copy(TASKS / "changing.py", home)
    (home / "bound.json").write_text("2.0")
    (home / "lines.txt").write_text("1\n" * 8 + "9\n")


@pytest.fixture(scope="module")
def unchanged():
    return {}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_retrains_if_it_changes_the_computation(here, monkeypatch, unchanged, name):
    factory, change, expected = CHANGES[name]

    def probe():
        [file] = Path().glob("*.py")
        return here.task(f"{file}:{factory}").probe()

    before = unchanged[factory] = unchanged.get(factory) or probe()
    change(monkeypatch)
    after = probe()
    assert after.why_not_reusable is None
    assert [part for part in after.parts if after.parts[part] != before.parts[part]] == expected
    assert (after.version != before.version) == bool(expected)
    assert (after.fingerprint != before.fingerprint) == bool(set(expected) - {PYTHON})


@pytest.mark.parametrize(
    ("factory", "reason"),
    [("from_an_unlisted_file", "does not list them"), ("unlisted_py_dataset", "files=[]")],
)
def test_in_doubt_it_retrains_and_says_why(here, factory, reason):
    assert reason in here.task(f"changing.py:{factory}").probe().why_not_reusable
