"""The colours of curves, which show on light and on dark."""

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#808080"),
    *("#8a4fd8", "#9c6b30", "#86b300", "#e0245e", "#00c2b0", "#4a5cff", "#ff8c78"),
    *("#2f7d1e", "#e040e0", "#b8a878", "#a03c50", "#a89cf0", "#3f7480"),
)


def colour_at(place: int) -> str:
    return COLOURS[place % len(COLOURS)]
