"""A fine-tune from saved weights, with `tf.data` augmentation, class weights and AdamW.

python examples/finetune/backbone.py
lrsweep run -m --config-dir examples/finetune experiment=finetune
"""

import keras
import numpy as np
import tensorflow as tf
from backbone import DATA, WEIGHTS, backbone

import lrsweep


def build(dropout: float = 0.2) -> lrsweep.Task:
    base = backbone()
    base.load_weights(WEIGHTS)
    for layer in base.layers[:-1]:
        layer.trainable = False
    model = keras.Sequential([base, keras.layers.Dropout(dropout), keras.layers.Dense(5)])
    with np.load(DATA) as data:
        x, y = data["x"], data["y"]

    def train(seed: int, batch_size: int) -> tf.data.Dataset:
        # Made inside the function and from its seed, so that every trial gets the same batches.
        shift = keras.layers.RandomTranslation(0.1, 0.1, seed=seed)
        examples = tf.data.Dataset.from_tensor_slices((x[200:], y[200:])).shuffle(len(x), seed)
        return examples.batch(batch_size).map(lambda images, labels: (shift(images), labels))

    return lrsweep.Task(
        model=model,
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        train=train,
        validation=(x[:200], y[:200]),
        metrics=["accuracy"],
        class_weight={4: 4.0},
        files=[DATA],
    )
