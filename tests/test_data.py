import gzip
import io
import tarfile

import keras
import numpy as np
import pytest

from building import settings
from lrsweep.data import sources, splits
from lrsweep.errors import InputError
from running import sweep

RANDOM = np.random.default_rng(0)
TABLE = [["width", "height", "kind"]] + [
    [f"{RANDOM.normal(5 * (i < 20)):.2f}", f"{RANDOM.normal():.2f}", "cat" if i < 20 else "dog"]
    for i in range(60)
]
CLEAN = "".join(",".join(row) + "\n" for row in TABLE)


@pytest.fixture
def prepare(home):
    def prepared(name, content=None, **values):
        if content is not None:
            (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        values = {f"data__{key}": value for key, value in values.items()}
        chosen = settings(workload="mlp", data="file", data__path=str(name), **values)
        return sources.prepare(chosen, home, home / "cache", download=None)

    return prepared


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("dog\n", "dog\r\n  \n", 2),
        CLEAN.replace("dog\n", "dog\n\n", 3).replace("cat\n", "cat\n,,\n", 2),
        "Pets of 2026\n\n" + CLEAN,
        "Pets of 2026,,\n,,\n" + CLEAN,
        CLEAN.replace("width,height,kind", " Width , HEIGHT ,Kind ").replace(",cat", ", cat "),
        "".join(",".join(f'"{cell}"' for cell in row) + ",\n" for row in TABLE),
        "Pets\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n",
    ],
    ids=["bom", "semicolons", "tabs", "blanks", "title", "padded title", "padded", "quoted", "all"],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(prepare, saved):
    folder = prepare("saved [1].csv", saved, label="kind", validation=0)
    x, y = splits.load(folder, "train")
    expected = [(np.float32(a), np.float32(b), kind == "dog") for a, b, kind in TABLE[1:]]
    assert sorted(zip(*x.T, y, strict=True)) == sorted(expected)
    clean = prepare("clean.csv", CLEAN, label="kind", validation=0)
    assert splits.Description.load(folder) == splits.Description.load(clean)


@pytest.mark.parametrize(
    ("content", "values", "message"),
    [
        (CLEAN, {"label": None}, "Set data.label .*: width, height, kind"),
        (CLEAN, {"label": "species"}, "data.label=species: name one of"),
        (CLEAN, {"drop": ["depth"]}, "data.drop=depth"),
        (CLEAN, {"target": "number"}, "the labels are text"),
        (CLEAN, {"train": 500}, "data.train=500: there are only 54"),
        (
            CLEAN,
            {"label": "width"},
            r"column kind: 'cat' is not a plain number.*data.drop=\[kind\]",
        ),
        (CLEAN + "1.5,,dog\n", {}, "data row 61, column height: '' is a missing value"),
        (CLEAN + "1.5,2.5,NA\n", {}, "missing value"),
        (CLEAN + "1.5,2.5,Dog\n", {}, "'dog' and 'Dog' could be one class or two"),
        (CLEAN + '"1,5",2.5,dog\n', {}, "one decimal mark"),
        (CLEAN.replace("cat", "3").replace("dog", "7"), {}, "Set data.target=class or"),
        ("a;kind\n" + "1.234;cat\n5.678;dog\n" * 5, {}, "1.234 could be a decimal or"),
        (CLEAN.removeprefix("width"), {}, r"without a name.*data.drop=\[unnamed0\]"),
        (CLEAN.partition("\n")[2], {}, "taken as the header"),
        (CLEAN.replace("dog\n", "dog,1\n", 1), {}, "cells"),
        (CLEAN.replace("cat", "chât").encode("cp1252"), {}, "UTF-8"),
        ("", {}, "not a table|cannot be read"),
    ],
)
def test_a_csv_that_is_wrong_or_ambiguous_is_refused(prepare, content, values, message):
    with pytest.raises(InputError, match=message):
        prepare("pets.csv", content, **{"label": "kind", **values})


def test_a_sorted_file_gives_representative_splits_scaled_by_the_training_one(prepare):
    folder = prepare("pets.csv", CLEAN, label="kind", train=30, validation=9, test=6)
    parts = {name: splits.load(folder, name) for name in ("train", "validation", "test")}
    assert [np.bincount(y).tolist() for _, y in parts.values()] == [[10, 20], [3, 6], [2, 4]]
    assert len({tuple(row) for x, _ in parts.values() for row in x}) == 45
    description = splits.Description.load(folder)
    np.testing.assert_allclose(description.x_offset, parts["train"][0].mean(axis=0), 1e-5)
    np.testing.assert_allclose(description.x_scale, parts["train"][0].std(axis=0), 1e-5)


def test_true_and_false_are_numbers(prepare):
    folder = prepare("flags.csv", "flag,kind\n" + "True,a\nFALSE,b\n" * 2, label="kind")
    x, y = splits.load(folder, "train")
    assert sorted(zip(x[:, 0], y, strict=True)) == [(0, 1), (0, 1), (1, 0), (1, 0)]


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(x=np.ones((9, 2)), y=np.ones(8)), "x_train has 9 examples and y_train has 8"),
        (npz(x=np.array([{}, {}]), y=np.ones(2)), "allow_pickle=False"),
        (npz(x=np.full((4, 2), np.nan), y=np.ones(4)), r"x_train\[0\] is missing"),
        (npz(x=np.ones((4, 2)), y=np.eye(4)), "not one-hot"),
        (npz(images=np.ones(3)), "It should hold x and y"),
        (npz(x=np.ones((9, 2)), y=np.ones(9))[:-30], "not a whole .npz"),
    ],
    ids=["unequal", "pickled", "nan", "one-hot", "keys", "truncated"],
)
def test_a_bad_npz_is_refused(prepare, content, message):
    with pytest.raises(InputError, match=message):
        prepare("data.npz", content)


@pytest.mark.parametrize("name", ["train-images-idx3-ubyte", "train-images-idx3-ubyte.gz"])
def test_a_truncated_idx_file_is_named(prepare, home, fashion, name):
    packed = (fashion / "t10k-images-idx3-ubyte.gz").read_bytes()
    (home / name).write_bytes((packed if name.endswith("gz") else gzip.decompress(packed))[:-99])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        prepare(".")


def test_cifar_s_binary_archive_is_read_with_its_channels_last(prepare):
    images = RANDOM.integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
    raw = b"".join(
        bytes([i % 2]) + image.transpose(2, 0, 1).tobytes() for i, image in enumerate(images)
    )
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in ("data_batch_1.bin", "test_batch.bin"):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(raw)
            archive.addfile(member, io.BytesIO(raw))
    x, y = splits.load(prepare("cifar.tar.gz", buffer.getvalue()), "test")
    expected = {(image.tobytes(), i % 2) for i, image in enumerate(images)}
    assert {(image.tobytes(), label) for image, label in zip(x, y, strict=True)} == expected


def test_a_number_is_predicted_in_its_own_units(home):
    x = RANDOM.normal(50, 10, size=(400, 2))
    np.savez("prices.npz", x=x, y=2e5 + 3000 * x[:, 0])
    best = sweep(
        "workload=mlp", "data=file", "data.path=prices.npz", "batch_size=20", "save_model=true"
    ).best
    assert 30 < best.val_mae < 3000  # the prices' spread is 30,000
    model = keras.saving.load_model(best.dir / "model.keras")
    assert model(np.array([[55.0, 50.0]])).numpy().item() == pytest.approx(365_000, rel=0.02)


def test_the_cnn_learns_fashion_mnist(fashion):
    sizes = "data.train=4000", "data.validation=500", "data.test=1000", "epochs=3", "batch_size=50"
    best = sweep("experiment=fashion_mnist", f"data.path={fashion}", *sizes, "save_model=true").best
    assert best.test_accuracy > 0.75
    weights = keras.saving.load_model(best.dir / "model.keras").get_weights()
    shapes = [(5, 5, 1, 32), (5, 5, 32, 32), (512, 250), (250, 150), (150, 10)]
    assert [kernel.shape for kernel in weights[::2]] == shapes
