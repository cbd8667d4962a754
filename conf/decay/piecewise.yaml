# Multiplied by rate at each of the boundaries, or the given values in turn
name: piecewise
