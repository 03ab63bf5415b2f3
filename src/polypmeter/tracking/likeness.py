"""How alike two sightings must be to be one polyp. A likeness is the dot product of two appearances, at most 1.

The less else speaks for it, the more is asked. docs/method.md says how these were chosen.
"""

import numpy as np

FOLLOWED = 0.08
"""The outline lies where the picture's motion has carried the last one."""
RETURNED = 0.45
"""An outline just after a blur, a leap or a sudden change of size."""
LONG_GONE = 0.65
"""What is asked rises to this, as the gap grows to the longest that a track outlives."""


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
