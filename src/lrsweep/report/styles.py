"""Which colour a curve has. A family keeps its own, whatever its rank and in every report."""

import itertools
from collections.abc import Iterable, Sequence

from lrsweep.colours import COLOURS, colour_at

# Those that usually meet have the colours that are easiest to tell apart.
_FAMILIES = (
    *("exponential", "polynomial", "natural_exp", "inverse_time", "wsd", "cosine", "constant"),
    *("linear", "piecewise", "one_cycle", "plateau", "compiled", "cosine_restarts", "cyclic"),
    "inverse_sqrt",
)
_OWN_COLOURS = dict(zip(_FAMILIES, COLOURS, strict=False))


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """A name that is no built-in family's takes a colour that those leave free."""
    names = sorted(set(names))
    colours = {name: _OWN_COLOURS[name] for name in names if name in _OWN_COLOURS}
    free = itertools.cycle([colour for colour in COLOURS if colour not in colours.values()])
    return {name: colours.get(name) or next(free) for name in names}


def styles(families: Sequence[str], among: Sequence[str]) -> list[tuple[str, int]]:
    """A colour and a variant for each curve. Colours go by family, if there are several `among`."""
    by_family = colours_of(among)
    if len(by_family) > 1:
        colours = [by_family[family] for family in families]
    else:
        colours = [colour_at(place) for place in range(len(families))]
    return [(colour, colours[:at].count(colour)) for at, colour in enumerate(colours)]
