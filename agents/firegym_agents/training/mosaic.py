"""Ground to train on that is harder to finish a fire in than the env's own generated maps.

Their fuels lie in broad patches and differ at most eightfold in speed. Real maps have specks of fuel that is a hundred
times slower than what is around it, where a fire can smoulder until its line has faded.
"""

import numpy as np

from firegym import Landscape
from firegym.physics.fuel_models import CODES

_ZONES, _ZONE = 12, 48  # a side of the map, and cells a side of each
_FUELS_A_ZONE = 5
_BARE = 99


def mosaic(chance: np.random.Generator, least_shape: tuple[int, int]) -> Landscape:
    """Square zones, each a mix of a few fuels that are drawn from all the standard models."""
    from scipy.ndimage import gaussian_filter  # slow to import

    zones = [max(_ZONES, -(-side // _ZONE)) for side in least_shape]

    def field(blur: float) -> np.ndarray:
        smooth = gaussian_filter(chance.standard_normal([_ZONE * count for count in zones], np.float32), blur)
        return smooth / smooth.std()

    def by_zone(numbers: np.ndarray) -> np.ndarray:
        return numbers.repeat(_ZONE, -1).repeat(_ZONE, -2)

    fuels = chance.choice(CODES, (_FUELS_A_ZONE, *zones))
    fuels[0] = _BARE
    leads = chance.normal(0, 1, fuels.shape) - 2.0 * (fuels == _BARE)
    strongest = (by_zone(leads) + [field(0.6) + field(2.5) for _ in fuels]).argmax(0)
    return Landscape(np.take_along_axis(by_zone(fuels), strongest[None], 0)[0], 50 * field(8.0))
