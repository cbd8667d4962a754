"""Your own model on arrays.

lrsweep run -m workload=custom workload.factory=examples/wine.py:build \
    grid=none decay=constant,cosine lr=0.03,0.1,0.3 seed=0,1,2 batch_size=16 epochs=10
"""

import keras
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import lrsweep


def build(units: int = 16) -> lrsweep.Task:
    x, y = load_wine(return_X_y=True)
    x_train, x_val, y_train, y_val = train_test_split(x, y, stratify=y, random_state=0)
    scale = keras.layers.Normalization(mean=x_train.mean(axis=0), variance=x_train.var(axis=0))
    model = keras.Sequential(
        [keras.Input((13,)), scale, keras.layers.Dense(units, "relu"), keras.layers.Dense(3)]
    )
    return lrsweep.Task(
        model=model,
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        train=(x_train, y_train),
        validation=(x_val, y_val),
        metrics=["accuracy"],
    )
