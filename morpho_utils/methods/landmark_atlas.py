"""The probability atlas, for people who each pass through it several times."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.methods.atlas import PathAtlas


class LandmarkAtlas(PathAtlas):
    """A `PathAtlas` for many weighted rows per person.

    A path's risk is the weighted share of its rows, but its evidence is the number of different
    people on it. Shrinkage and intervals therefore do not mistake repeat visits for more people.
    """

    def fit(
        self,
        paths: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Count `paths` with outcomes `y`. Rows of weight zero, the censored, count for nobody."""
        super().fit(paths, y, sample_weight)
        rows = np.arange(len(np.asarray(y)))
        person = rows if groups is None else pd.factorize(np.asarray(groups))[0]
        known = rows >= 0 if sample_weight is None else np.asarray(sample_weight) > 0
        for length, (has, code) in enumerate(self._codes(paths)):
            size = self.n_clusters**length
            pairs = np.unique((person[has] * size + code)[known[has]])
            people = np.bincount(pairs % size, minlength=size).astype(float)
            share = self.converters_[length] / np.maximum(self.people_[length], 1e-300)
            self.people_[length], self.converters_[length] = people, share * people
        return self
