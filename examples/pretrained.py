"""Fine-tuning timm's ResNet-18, loaded by name through KerasHub, on a few of scikit-learn's digits.

pip install keras-hub huggingface_hub safetensors
lrsweep tune examples/pretrained.py:build batch_size=32 epochs=4 budget=20

The first launch downloads the weights (47 MB) from Hugging Face.
"""

import keras
import keras_hub
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import lrsweep

SIZE = 32  # pixels a side


def build(preset: str = "hf://timm/resnet18.a1_in1k") -> lrsweep.Task:
    digits = load_digits()
    images = keras.ops.image.resize(digits.images[..., None] / 8 - 1, (SIZE, SIZE))
    x, y = images.numpy().repeat(3, axis=-1), digits.target
    x_train, x_val, y_train, y_val = train_test_split(
        x, y, train_size=320, test_size=320, stratify=y, random_state=0
    )
    backbone = keras_hub.models.Backbone.from_preset(preset)
    for layer in backbone.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False  # 40 steps are too few to estimate their statistics anew
    head = keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(10, "softmax")
    model = keras.Sequential([keras.Input((SIZE, SIZE, 3)), backbone, *head])
    model.compile(
        keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    return lrsweep.Task(model=model, train=(x_train, y_train), validation=(x_val, y_val))
