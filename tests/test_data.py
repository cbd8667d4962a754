import gzip
import io
import tarfile
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

from building import settings
from lrsweep.data import datasets, splits
from lrsweep.data.description import Description
from lrsweep.errors import InputError
from running import sweep

RANDOM = np.random.default_rng(0)


@pytest.fixture
def prepare(home):
    def prepared(name, content=None, **values):
        if content is not None:
            (home / name).write_bytes(content)
        values = {f"data__{key}": value for key, value in values.items()}
        chosen = settings(workload="mlp", data="file", data__path=str(name), **values)
        return datasets.Datasets(home, home / "cache").get(chosen).folder

    return prepared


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
        (npz(x=np.ones((4, 2)), y=np.arange(4) * 1j), "y_train is complex128. Give labels as"),
        (npz(x=np.ones((4, 2)), y=np.arange(4).astype("M8[D]")), "y_train is datetime64"),
        (npz(x=np.ones((4, 2)), y=np.arange(4).astype("m8[s]")), "y_train is timedelta64"),
        (npz(x=np.ones((4, 2)), y=np.zeros(4, "i4,f4")), "Give labels as real numbers"),
        (npz(x=np.ones((4, 2)) * 1j, y=np.ones(4)), "x is complex128"),
        (npz(x=np.ones((0, 2)), y=np.ones(0)), r"shape \(0, 2\)"),
        (npz(x=np.full((4, 2), 1e60), y=np.ones(4)), "missing or infinite"),
    ],
    ids=[
        "unequal",
        "pickled",
        "nan",
        "one-hot",
        "keys",
        "truncated",
        "complex",
        "dates",
        "durations",
        "records",
        "complex x",
        "empty",
        "huge",
    ],
)
def test_a_bad_npz_is_refused(prepare, content, message):
    with pytest.raises(InputError, match=message):
        prepare("data.npz", content)


def test_a_sorted_set_gives_representative_splits_scaled_by_the_training_one(prepare):
    content = npz(x=RANDOM.normal(size=(60, 2)), y=np.arange(60) >= 20)
    folder = prepare("sorted.npz", content, train=30, validation=9, test=6)
    parts = {name: splits.load(folder, name) for name in ("train", "validation", "test")}
    assert [np.bincount(y).tolist() for _, y in parts.values()] == [[10, 20], [3, 6], [2, 4]]
    assert len({tuple(row) for x, _ in parts.values() for row in x}) == 45
    description = Description.load(folder)
    np.testing.assert_allclose(description.x_offset, parts["train"][0].mean(axis=0), 1e-5)
    np.testing.assert_allclose(description.x_scale, parts["train"][0].std(axis=0), 1e-5)


def test_timestamps_in_an_npz_keep_their_differences(prepare):
    seconds = 1_700_000_000 + np.arange(200)
    x, y = splits.load(prepare("times.npz", npz(x=seconds, y=seconds), validation=0), "train")
    assert np.diff(np.sort(x[:, 0])).tolist() == np.diff(np.sort(y[:, 0])).tolist() == [1] * 199


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(file.read_bytes()[:-4]),
        lambda file: file.write_bytes(file.read_bytes()[:-1] + b"!"),
        lambda file: file.write_bytes(b"{}"),
        lambda file: file.unlink(),
    ],
    ids=["truncated", "changed", "replaced", "deleted"],
)
def test_any_damaged_file_of_the_cache_is_rebuilt_and_the_others_are_left(prepare, damage):
    folder = prepare("set.npz", npz(x=RANDOM.normal(size=(40, 2)), y=np.arange(40) % 2))
    whole = {file: file.read_bytes() for file in folder.iterdir()}
    assert len(whole) == 6
    for file in whole:
        others = {other: other.stat().st_ino for other in whole if other != file}
        damage(file)
        assert prepare("set.npz") == folder
        assert {file: file.read_bytes() for file in folder.iterdir()} == whole
        assert {other: other.stat().st_ino for other in others} == others


def test_a_whole_cache_is_not_prepared_again(prepare, monkeypatch):
    folder = prepare("set.npz", npz(x=np.ones((40, 2)), y=np.arange(40) % 2))
    monkeypatch.delattr(splits, "save")
    assert prepare("set.npz") == folder


def test_launches_can_repair_one_cache_at_once(prepare):
    folder = prepare("set.npz", npz(x=RANDOM.normal(size=(4000, 9)), y=np.arange(4000) % 2))
    whole = (folder / "x_train.npy").read_bytes()
    (folder / "x_train.npy").write_bytes(whole[:99])

    def launch(_):
        return (prepare("set.npz") / "x_train.npy").read_bytes()

    with ThreadPoolExecutor(6) as launches:
        assert set(launches.map(launch, range(6))) == {whole}
    assert not list(folder.parent.glob(".draft*"))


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
