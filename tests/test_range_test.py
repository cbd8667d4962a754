import numpy as np
import pytest

from lrsweep.sweeps.range_test import suggest
from running import latest, sweep


@pytest.mark.parametrize("data", ["digits", "fashion_mnist"])
def test_the_range_test_s_grid_holds_the_best_rate_of_a_wide_sweep(command, request, data):
    options = ["workload=mlp", f"data={data}"]
    if data != "digits":
        options += [
            f"data.path={request.getfixturevalue('fashion')}",
            "data.train=10000",
            "data.validation=2000",
        ]
    grid = command("range-test", *options).splitlines()[-1]
    assert (latest() / "range_test.png").read_bytes().startswith(b"\x89PNG")
    wide = sweep(
        *options, "decay=cosine", "lr=0.0001,0.0003,0.001,0.003,0.01,0.03,0.1,0.3,1,3,10,30"
    )
    assert wide.best.lr in map(float, grid.removeprefix("lr=").split(","))


def test_the_range_test_is_not_misled_by_a_loss_that_stays_at_zero():
    rates = np.geomspace(1e-6, 100, 400)
    assert suggest(rates, np.exp(-rates / 0.003) + 1e-9 / rates**0.1) == [0.01, 0.03, 0.1, 0.3, 1]
