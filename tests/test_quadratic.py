import keras
import numpy as np
import pytest
import tensorflow as tf

from building import rates, settings
from lrsweep.training.quadratic import QuadraticTrainer, initial_weights

SIZE = 1100  # two blocks of tiles, the last of them padded


def start(chosen):
    trainer = QuadraticTrainer(chosen, on_gpu=False)
    trainer.restore(0, 0, None)
    weights = np.empty(chosen["workload.size"] ** 2, np.float32)
    initial_weights(chosen, 0, weights)
    return trainer, weights


def test_it_agrees_with_a_plain_graph_and_session():
    trainer, weights = start(settings(workload__size=SIZE))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        v1, step = tf.compat.v1, tf.compat.v1.train.get_or_create_global_step()
        matrix = v1.Variable(weights.reshape(SIZE, SIZE))
        loss = tf.reduce_sum(tf.cast(matrix, tf.float64) ** 2) / 2
        optimizer = v1.train.GradientDescentOptimizer(
            v1.train.exponential_decay(0.1, step, 10, 0.7)
        )
        update = optimizer.minimize(loss, step)
        session.run(v1.global_variables_initializer())
        expected = [(session.run(loss), session.run(update))[0] for _ in range(48)]
        final = session.run(matrix).ravel()
    np.testing.assert_allclose(trainer.advance(0, rates()[:48]), expected, 1e-5)
    np.testing.assert_allclose(trainer.state()[0].ravel()[: SIZE**2], final, 1e-5)
    assert weights.std() == pytest.approx(1e9, rel=0.01)


@pytest.mark.parametrize(
    ("values", "optimizer"),
    [
        ({"optimizer": "momentum"}, lambda: keras.optimizers.SGD(momentum=0.9)),
        ({"optimizer": "adamw"}, keras.optimizers.AdamW),
        ({"optimizer__global_clipnorm": 5.0}, lambda: keras.optimizers.SGD(global_clipnorm=5.0)),
    ],
)
def test_tiles_follow_the_whole_matrix(values, optimizer):
    trainer, weights = start(settings(workload__size=300, workload__stddev=1.0, **values))
    matrix, optimizer, expected = keras.Variable(weights), optimizer(), []
    for rate in rates(4):
        expected.append(np.square(matrix.numpy(), dtype=np.float64).sum() / 2)
        optimizer.learning_rate = rate
        optimizer.apply([tf.identity(matrix)], [matrix])
    np.testing.assert_allclose(trainer.advance(0, rates(4)), expected, 1e-4)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
def test_where_it_is_cut_changes_no_number(optimizer):
    trainer, _ = start(settings(workload__size=200, workload__stddev=1.0, optimizer=optimizer))
    long = rates(110, lr=0.01)
    whole = trainer.advance(0, long)
    trainer.restore(0, 0, None)
    pieces = [trainer.advance(a, long[a:b]) for a, b in [(0, 3), (3, 30), (30, 31), (31, 550)]]
    assert np.concatenate(pieces).tobytes() == whole.tobytes()
