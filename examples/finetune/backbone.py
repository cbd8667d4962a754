"""The stand-in for a pretrained model. Run this file once: it learns the digits 0 to 4, then saves
its weights and, as the data to fine-tune on, the digits 5 to 9 with few nines."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

WEIGHTS = Path("finetune-data/backbone.weights.h5")
DATA = Path("finetune-data/digits.npz")


def backbone() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            layers.Rescaling(1 / 16),
            layers.Conv2D(16, 3, padding="same"),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Flatten(),
            layers.Dense(64, "relu"),
        ]
    )


if __name__ == "__main__":
    from sklearn.datasets import load_digits

    keras.utils.set_random_seed(0)
    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, 8, 8, 1).astype("float32")
    model = keras.Sequential([backbone(), layers.Dense(5, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(x[y < 5], y[y < 5], epochs=3, verbose=0)
    WEIGHTS.parent.mkdir(exist_ok=True)
    model.layers[0].save_weights(WEIGHTS)
    kept = (y >= 5) & ((y != 9) | (np.arange(len(y)) % 4 == 0))
    np.savez(DATA, x=x[kept], y=y[kept] - 5)
