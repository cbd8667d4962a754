"""Keras's process-wide settings, which neither a factory nor keras.json may pass on to others."""

import keras

from lrsweep.training.seeding import clear_session

_FROM_KERAS_JSON = keras.config.floatx(), keras.config.image_data_format(), keras.config.epsilon()


def for_factory() -> None:
    """As a fresh Python process would have them."""
    _set(*_FROM_KERAS_JSON)


def for_built_in() -> None:
    _set("float32", "channels_last", 1e-7)


def _set(floatx: str, image_data_format: str, epsilon: float) -> None:
    keras.config.set_floatx(floatx)
    keras.config.set_image_data_format(image_data_format)
    keras.config.set_epsilon(epsilon)
    clear_session()  # and with it, the dtype policy
