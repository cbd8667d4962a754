import csv
import io
import subprocess
import sys
import unicodedata
from datetime import UTC, datetime, timedelta
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from building import settings
from lrsweep.data import datasets, splits
from lrsweep.data.description import Description
from lrsweep.data.problems import Problems
from lrsweep.data.tables import cells
from lrsweep.errors import InputError
from lrsweep.training import iso_dates, networks, raw_inputs
from running import sweep

RANDOM = np.random.default_rng(0)
PETS = [
    [f"{RANDOM.normal(5 * (i < 20)):.2f}", f"{RANDOM.normal():.2f}", "cat" if i < 20 else "dog"]
    for i in range(60)
]
BODY = "".join(",".join(row) + "\n" for row in PETS)
CLEAN = "width,height,kind\n" + BODY


def table(**columns):
    csv.writer(text := io.StringIO()).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def labelled(column):
    """The column, beside a label that puts its rows back in order."""
    return table(a=column, kind=np.arange(len(column)) + 0.5)


class Read:
    """By default every row is in the training split."""

    def __init__(self, content, name="pets.csv", **values):
        path = Path(name).absolute()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        values = {"path": path.name, "label": "kind", "validation": 0} | values
        values = {f"data__{key}": value for key, value in values.items()}
        self.settings = settings(workload="mlp", data="file", **values)
        self.folder = (
            datasets.Datasets(path.parent, path.parent / "cache").get(self.settings).folder
        )
        self.data = Description.load(self.folder)
        self.x, self.y = splits.load(self.folder, "train")
        self.notes = "\n".join(self.data.notes)

    def rows(self):
        return sorted(zip(*self.x.T.tolist(), self.y.ravel().tolist(), strict=True))

    def by_label(self):
        return self.x[np.argsort(self.y.ravel())]


def pets(*columns):
    return sorted((*(np.float32(row[at]) for at in columns), row[2] == "dog") for row in PETS)


SAVED = {
    "bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t").replace("dog\n", "dog\r\n  \n", 2),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace("dog\n", "dog\n\n", 3).replace("cat\n", "cat\n,,\n", 2),
    "title": "Pets of 2026\n\n" + CLEAN,
    "padded title": "Pets of 2026,,\n,,\n" + CLEAN,
    "preamble": "# Pets, of all, sizes\nExported:,2026-01-01\n" + CLEAN,
    "footer": CLEAN + "Total,99,99\n\nSource: the vet\n",
    "header again": CLEAN.replace("cat\n", "cat\nwidth,height,kind\n", 1),
    "padded": " Width , HEIGHT ,Kind \n" + BODY.replace(",cat", ", cat "),
    "quoted": "".join('"' + line.replace(",", '","') + '",\n' for line in CLEAN.splitlines()),
    "rows end in commas": "width,height,kind\n" + BODY.replace("\n", ",\n"),
    "aligned": "".join("{:>8}{:>9}\t {}\n".format(*line.split(",")) for line in CLEAN.splitlines()),
    "aligned commas": CLEAN.replace(",", "   ").replace(".", ","),
    "all": "Pets\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n",
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved):
    read = Read(SAVED[saved])
    assert read.rows() == pets(0, 1)
    assert read.data.content == Read(CLEAN).data.content


@pytest.mark.parametrize("folder", ["which lr?", "my%20project", "a[1]*"])
def test_a_folder_s_name_is_not_a_pattern(home, folder):
    (home / folder).mkdir()
    assert Read(CLEAN, f"{folder}/saved [1].csv").rows() == pets(0, 1)


@given(
    st.lists(st.tuples(*[st.text("ab é猫,;|\t\"'#\\\r\n", max_size=8)] * 2), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_whatever_the_csv_module_writes_reads_back(tmp_path_factory, texts, delimiter, quoting):
    written = [[left, at, right, at % 2] for at, (left, right) in enumerate(texts)]
    path = tmp_path_factory.mktemp("written") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([["left", "at", "right", "y"], *written])
    read = cells.read(path, "y", problems := Problems(path.name))
    assert (len(problems), read.names) == (0, ["left", "at", "right", "y"])
    columns = [buffer.decode().split(cells.END_OF_CELL)[:-1] for buffer in read.buffers]
    rows = [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]
    assert rows == [[str(cell).strip() for cell in row] for row in written]


def test_apostrophes_quote_nothing():
    notes = ["'90s", "ok", "kids'", "ok"] * 50
    assert len(Read(table(a=range(200), note=notes, kind=[0, 1] * 100), drop=["note"]).x) == 200


def test_quotes_and_accents_may_first_appear_late():
    notes = ["plain"] * 40_000 + ['one, "thé"\nthree']
    read = Read(labelled(notes))
    assert read.by_label()[:, 0].tolist() == [1] * 40_000 + [0]
    assert read.data.encoding.categories[0].indices[notes[-1]] == 0
    assert "quoted line breaks on line 40002" in read.notes


@pytest.mark.parametrize(
    ("encoding", "name", "kinds"),
    [("cp1252", "Größe", ["café", "thé"]), ("cp1251", "ширина", ["кошка", "собака"])],
)
def test_windows_code_pages_are_read(encoding, name, kinds):
    text = CLEAN.replace("width", name).replace("cat", kinds[0]).replace("dog", kinds[1])
    read = Read(text.encode(encoding), drop=[name])
    assert read.rows() == pets(1)
    assert f"2 classes ({kinds[0]}, {kinds[1]})" in read.notes


def test_without_a_header_columns_are_chosen_by_position():
    assert Read(BODY, label="-1").rows() == pets(0, 1)
    assert Read(BODY.replace(",", ";").replace(".", ","), label="2", drop=["0"]).rows() == pets(1)
    assert Read(BODY.replace(",", ",,"), label="4", drop=["2"]).rows() == pets(0)
    assert Read(CLEAN, label="-1", drop=["-2"]).rows() == pets(0)


def test_a_position_is_not_mistaken_for_a_cell_of_the_first_row():
    rows = [(148 + i, 0, 255 * (i % 2), (6 + i) % 9) for i in range(21)]
    text = "".join("{3},{0},{1},{2}\n".format(*row) for row in rows)
    assert Read(text, label="0").rows() == rows


@pytest.mark.parametrize(
    ("header", "label"), [("0,1,2", "2"), ("1990,2000,2010", "-1"), ("400,450.5,kind", "kind")]
)
def test_a_header_may_hold_numbers(header, label):
    assert Read(f"{header}\n{BODY}", label=label).rows() == pets(0, 1)


def test_text_alone_is_read_with_or_without_a_header():
    body = "red,round,apple\nyellow,long,banana\n" * 5
    assert Read(body, label="-1").x.shape == (10, 2)
    assert Read("colour,shape,fruit\n" + body, label="-1").x.shape == (10, 2)


def test_decimal_commas_are_read_in_the_label_too():
    read = Read("a;b;kind\n1,5;1.200;0,25\n2;3.400;0,75\n")
    assert read.rows() == [(1.5, 1200, 0.25), (2, 3400, 0.75)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["True", "FALSE"], [1, 0]),
        (["1,234.5", "12", "2 000"], [1234.5, 12, 2000]),
        (["$5.50", "-$2"], [5.5, -2]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["+1e3", ".5", "\N{MINUS SIGN}2."], [1000, 0.5, -2]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, expected):
    assert Read(labelled(column)).by_label()[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["red", " red", "blue", "thé", "the\u0301", ""], [2, 2, 1, 3, 3, 0]),
        (["0", "1", "2"] * 20 + ["3+"] * 5, [0, 1, 2] * 20 + [3] * 5),
    ],
)
def test_text_becomes_categories(column, expected):
    assert Read(labelled(column * 3)).by_label()[:, 0].tolist() == expected * 3


def test_a_category_of_many_values_stays_one_column_and_keeps_the_commonest():
    shops = [f"shop {i}" for i in range(1500)] * 2 + [f"shop {i}" for i in range(500, 1500)]
    read = Read(labelled(shops))
    assert read.x.shape == (4000, 1)
    assert np.flatnonzero(read.by_label()[:1500] < 0).tolist() == list(range(500))
    assert "only the 1,000 commonest values of a" in read.notes


def test_gaps_are_filled_from_the_training_split_with_an_indicator():
    column = [["NA", "", "?"][i % 3] if i % 4 == 0 else i**2 for i in range(40)]
    read = Read(labelled(column), validation=19)
    known = [column[int(y)] for y in read.y[:, 0] if int(y) % 4]
    assert np.median(known) != np.median([i**2 for i in range(40) if i % 4])
    for split in ("train", "validation"):
        x, y = splits.load(read.folder, split)
        rows = y[:, 0].astype(int)
        assert x.tolist() == [[i**2, 0] if i % 4 else [np.median(known), 1] for i in rows]


def test_the_notes_account_for_every_row_and_column():
    text = table(
        PetId=range(100, 130),
        chip=[f"X{i}" for i in range(30)],
        remark=[f"seen {i} times" for i in range(30)],
        nothing=[""] * 30,
        colour=["red", "blue"] * 15,
        weight=[1.5] * 28 + ["", "NA"],
        kind=["", "NA", *["Dog", "cat"] * 14],
    )
    assert Read("Pets\n" + text, validation=4).data.notes == [
        "Read 28 rows (24 train, 4 validation); 2 features; 2 classes (cat, Dog); "
        "the label is column kind.",
        "Categories: colour; 2 gaps filled in weight.",
        "Left out line 1 (title); 2 rows without a label (lines 3, 4); PetId, chip (identifier); "
        "remark (free text); nothing (empty).",
    ]


@pytest.mark.parametrize("header", [",width,height,kind\n", "width height kind\n", ""])
def test_row_numbers_cannot_give_a_sorted_file_s_label_away(header):
    body = "".join(f"{at},{line}\n" for at, line in enumerate(BODY.splitlines()))
    text = header + (body.replace(",", " ") if " " in header else body)
    assert Read(text, label="-1").rows() == pets(0, 1)


@pytest.mark.parametrize(
    ("labels", "counts"),
    [
        (["café", unicodedata.normalize("NFD", "café"), "thé"], [20, 10]),
        (["NA", "EU"], [10, 10]),
        (["NA", "EU", "AS", ""], [10, 10, 10]),
        (["male", "female", "NA"], [10, 10]),
        (["None", "mild", "severe", "?"], [10, 10, 10]),
        (["+", "-"], [10, 10]),
    ],
)
def test_which_labels_are_a_class(labels, counts):
    read = Read(table(a=[1] * 10 * len(labels), kind=labels * 10))
    assert np.bincount(read.y).tolist() == counts


def test_whole_numbers_with_hundreds_of_values_are_a_number():
    read = Read(table(a=[1] * 3000, kind=list(range(300)) * 10))
    assert (read.data.classes, read.data.y_offset) == (0, 149.5)


@pytest.mark.parametrize(
    "spell",
    [
        lambda moment: int(moment.timestamp()),
        lambda moment: moment.isoformat(),
        lambda moment: f"{moment + timedelta(hours=2):%Y/%m/%d %H:%M:%S}+02:00",
        lambda moment: f"{moment:%d.%m.%Y %H:%M:%S}",
        lambda moment: f"{moment:%m/%d/%y %I:%M:%S %p}",
        lambda moment: f"{moment:%b %d, %Y %H:%M:%S}",
    ],
)
def test_timestamps_keep_their_seconds(spell):
    start = datetime(2024, 3, 12, 23, 59, 45, tzinfo=UTC)
    read = Read(labelled([spell(start + timedelta(seconds=i)) for i in range(30)]))
    seconds = read.by_label()[:, 0].astype(float) + read.data.encoding.numbers[0].shift
    assert (seconds - start.timestamp()).tolist() == list(range(30))


REFUSED = [
    (CLEAN, {"label": None}, "Set data.label .*: width, height, kind"),
    (CLEAN, {"label": "species"}, "data.label=species: name one of"),
    (BODY, {}, "no header, so give a position from 0 to 2"),
    (CLEAN, {"drop": ["depth"]}, "data.drop=depth"),
    (CLEAN, {"drop": ["0", "1"]}, "no column to learn from"),
    (CLEAN, {"target": "number"}, "the labels are text"),
    (CLEAN, {"train": 500}, "data.train=500: there are only 60"),
    (CLEAN.replace("height", "Width"), {}, "repeats 'width'"),
    (CLEAN + "a,b,c,kind\n" + "1,2,3,dog\n" * 9, {}, "lines 62, 63, 64 and 7 more: .* is 4"),
    (CLEAN + "a,b,c,kind\n" + "1,2,3,dog\n" * 99, {}, "lines 1, 2, 3 and 58 more: .*line 62 has"),
    (CLEAN + "length,depth,sort\n" + BODY, {}, r"width, line 62 \('length'\)"),
    (CLEAN + '1,2,"dog\n' + BODY, {}, "line 62 opens a quote"),
    (CLEAN + "1,2,d\0g\n", {}, "line 62: zero bytes"),
    (CLEAN + "1.5,2.5,Dog\n", {}, "line 62 .*'dog' and 'Dog' could be one class or two"),
    (CLEAN + "1.5,2.5,dog.\n", {}, "could be one class or two"),
    (CLEAN + '"1,5",2.5,dog\n', {}, r"line 62 \('1,5'\) disagree.*one decimal mark"),
    (CLEAN + "1.5,inf,dog\n", {}, r"line 62 \('inf'\): infinite"),
    (CLEAN + "1.5,5%,dog\n", {}, r"line 62 \('5%'\): not in the unit"),
    (CLEAN.replace("cat", "3").replace("dog", "7"), {}, "Set data.target=class or"),
    ("60,2,pets\n" + BODY.replace("cat", "0").replace("dog", "1"), {"label": "-1"}, "a header or"),
    ("a;kind\n" + "1.234;cat\n5.678;dog\n" * 5, {}, r"line 2 \('1.234'\).* could be a decimal or"),
    (labelled([0, 1] * 20 + ["l"]), {}, r"line 42 \('l'\): not a number"),
    (labelled([*range(30), *["unknown"] * 40]), {}, r"line 32 \('unknown'\)"),
    (labelled([f"{i} kg" for i in range(30)]), {}, r"line 2 \('0 kg'\).*not a plain number"),
    (labelled([f"{i}.5{'-' * (i % 2)}" for i in range(40)]), {}, r"line 3 \('1.5-'\)"),
    (labelled(["01/02/2024", "03/04/2024"]), {}, "line 2 .*the day or the month could be first"),
    (labelled(["2024-02-28", "2024-02-29", "2024-02-30"]), {}, "line 4 .*not a date"),
    (table(a=range(8), kind=["2024-01-01", "2024-01-02"] * 4), {}, "the labels are dates"),
    (table(a=range(9), kind=["NA", "EMEA", "APAC"] * 3), {}, "a class or a missing label"),
    ("a,kind\n", {}, "no rows"),
    ("", {}, "not a table"),
    (b"PK\3\4" + bytes(range(256)), {}, "not a text file"),
]


@pytest.mark.parametrize(("content", "values", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_table_that_is_wrong_or_ambiguous_is_refused(content, values, message):
    with pytest.raises(InputError, match=message):
        Read(content, **values)


def test_a_refusal_lists_every_problem_with_the_file_s_own_line_numbers():
    text = f'Pets\n\n{CLEAN}1,2,"old\ndog"\n\n1.o,2,dog\n1,2\n1,x,Cat\n'
    with pytest.raises(InputError) as refusal:
        Read(text, drop=["depth"])
    assert [line.partition(":")[0] for line in str(refusal.value).splitlines()] == [
        "pets.csv has 5 problems",
        "- line 68",
        "- data.drop=depth",
        "- column kind, line 69 ('Cat')",
        "- column width, line 67 ('1.o')",
        "- column height, line 69 ('x')",
    ]


def test_renaming_a_category_changes_the_data_s_identity():
    first, second = (Read(labelled([name, "z"] * 4)) for name in "ab")
    assert first.rows() == second.rows()
    assert first.data.content != second.data.content


def saved_and_trained(read):
    network = networks.network(read.settings, read.data, seed=0)
    raw_inputs.wrap(network, read.data).save("model.keras")
    return keras.saving.load_model("model.keras"), network


def test_a_saved_model_of_numbers_takes_one_matrix_with_its_gaps():
    tiny = RANDOM.normal(size=30) * 1e-12
    matrix = np.stack([np.arange(30), 1.7e9 + np.arange(30) ** 2, tiny], axis=1)
    matrix[::7, 1] = np.nan
    read = Read(table(id=matrix[:, 0], when=matrix[:, 1], tiny=tiny, kind=2e9 + np.arange(30)))
    saved, network = saved_and_trained(read)
    np.testing.assert_allclose(saved(matrix) - (2e9 + 14.5), network(read.by_label()), atol=1e-4)


def test_a_saved_model_takes_columns_by_name_and_unseen_categories():
    columns = {
        "km/h": [1.5, np.nan, 3.5, 4.5] * 2,
        "stack": ["[UNK]", "thé", "NA", "two\nlines"] * 2,
        "day of sale": ["2024-02-29", "1969-12-31 23:59:59.5", "", "2000-03-01T06:30Z"] * 2,
        "paid": ["13/01/2024", "14/01/2024"] * 4,
    }
    read = Read(table(**columns, kind=np.arange(8) + 0.5))
    saved, network = saved_and_trained(read)
    raw = {name: np.array(column) for name, column in columns.items()}
    raw["paid"] = np.array([datetime(2024, 1, day, tzinfo=UTC).timestamp() for day in [13, 14] * 4])
    raw["stack"][4:7] = "unseen", "the\u0301", ""
    encoded = read.by_label()
    encoded[4, -1] = -1
    np.testing.assert_allclose(saved(raw), network(encoded), atol=1e-5)


def test_a_model_reads_dates_as_numpy_does():
    moments = RANDOM.integers(-(10**10), 10**10, 2000)
    text = keras.Input((), dtype="string")
    seconds = keras.Model(text, iso_dates.seconds(text))(moments.astype("M8[s]").astype(str))
    assert seconds.numpy().tolist() == moments.tolist()


def test_a_sweep_s_model_scores_raw_rows_as_reported_without_lrsweep():
    shops = RANDOM.choice(["north", "south", "café"], 300)
    sizes = np.where(RANDOM.random(300) < 0.1, np.nan, RANDOM.normal(size=300))
    prices = 100 * (shops == "café") + np.arange(300) + RANDOM.normal(size=300)
    moments = pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(300), "s")
    sales = pd.DataFrame({"shop": shops, "size": sizes, "when": moments, "kind": prices})
    read = Read(sales.to_csv(index=False), "sales.csv", validation=30)
    data = "data=file", "data.path=sales.csv", "data.label=kind"
    best = sweep("workload=mlp", *data, "batch_size=10", "save_model=true").best
    assert best.val_mae < 15  # without the seconds it would be 30 or more

    script = (
        "import sys; sys.modules['lrsweep'] = None; import keras, numpy, pandas\n"
        "model, sales = keras.saving.load_model(sys.argv[1]), pandas.read_csv('sales.csv')\n"
        "numpy.save('predicted', model({name: sales[name].to_numpy() for name in model.input}))"
    )
    subprocess.run([sys.executable, "-c", script, best.dir / "model.keras"], check=True)
    held_out = np.isin(prices.astype(np.float32), splits.load(read.folder, "validation")[1])
    errors = np.abs(np.load("predicted.npy")[:, 0] - prices)[held_out]
    assert errors.mean() == pytest.approx(best.val_mae, rel=1e-4)


def test_the_plan_says_what_was_read(home, command):
    (home / "pets.csv").write_text("size,fur,kind\n" + "1.5,long,cat\n,short,dog\n" * 10)
    table = "workload=mlp", "data=file", "data.path=pets.csv", "data.label=-1"
    output = command("run", *table, "dry_run=true")
    assert "Read 20 rows (18 train, 2 validation); 2 features; 2 classes (cat, dog)" in output
    assert "10 gaps filled in size" in output
