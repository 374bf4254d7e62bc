"""A sparse denoising autoencoder of Linear and LeakyReLU layers (van der Haar et al. 2023)."""

from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from morpho_utils.methods.umap_map import Embedding

LEAK = 0.1
BATCH = 128
PASSES, WIDE = 100, 200
CURVE_POINTS = 25

Layers = list[tuple[np.ndarray, np.ndarray]]


def split_layers(flat: np.ndarray, widths: list[int]) -> Layers:
    """View one flat vector as each layer's weights and biases."""
    shapes = list(pairwise(widths))
    parts = np.split(flat, np.cumsum([(a + 1) * b for a, b in shapes])[:-1])
    blocks = [part.reshape(a + 1, b) for part, (a, b) in zip(parts, shapes, strict=True)]
    return [(block[:-1], block[-1]) for block in blocks]


def forward(layers: Layers, X: np.ndarray) -> list[np.ndarray]:
    """List the input and every layer's output. The code and the reconstruction are linear."""
    outputs = [X]
    for depth, (weights, biases) in enumerate(layers, start=1):
        z = outputs[-1] @ weights + biases
        outputs.append(z if depth % (len(layers) // 2) == 0 else np.maximum(z, LEAK * z))
    return outputs


def gradient(layers: Layers, noisy: np.ndarray, clean: np.ndarray, sparsity: float) -> np.ndarray:
    """Backpropagate mean((reconstruction - clean)^2) + sparsity * mean(|code|)."""
    outputs, middle = forward(layers, noisy), len(layers) // 2
    error, parts = (outputs[-1] - clean) * (2 / clean.size), []
    for depth in reversed(range(len(layers))):
        below = outputs[depth]
        parts += [error.sum(axis=0), (below.T @ error).ravel()]
        if depth == middle:
            error = error @ layers[depth][0].T + np.sign(below) * (sparsity / below.size)
        elif depth:
            error = (error @ layers[depth][0].T) * np.maximum(np.sign(below), LEAK)
    return np.concatenate(parts[::-1])


def default_steps(n_rows: int, n_columns: int) -> int:
    """Pass over the rows 100 times, in 400 to 3,000 steps. More would only memorise a small table.

    Beyond 200 columns the steps fall in proportion, down to 150, so that the time grows little.

    Examples
    --------
    >>> default_steps(1280, 50), default_steps(20_000, 50), default_steps(20_000, 400)
    (1000, 3000, 1500)
    """
    steps = int(np.clip(PASSES * n_rows // BATCH, 400, 3000))
    return max(steps * WIDE // max(n_columns, WIDE), 150)


def _error(layers: Layers, X: np.ndarray) -> float:
    return float(np.mean((forward(layers, X)[-1] - X) ** 2))


class Autoencoder(Embedding):
    """Squeeze rows through a few numbers, from which a network learns to rebuild them.

    The paper's table of settings is not available, so the defaults are our choice.

    Parameters
    ----------
    n_components : int, default 2
        The width of the code.
    hidden : tuple of int, default (64, 32)
        The encoder's layers. The decoder mirrors them.
    noise : float, default 0.2
        The SD of Gaussian noise added to the input in training. Standardise the input first.
    sparsity : float, default 0.001
        The weight of the L1 penalty on the code.
    learning_rate : float, default 0.005
        Adam's first step size, which falls linearly to zero.
    n_steps : int, optional
        Batches of 128 rows. By default, see `default_steps`.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, n_components)
    loss_curve_ : array of shape (n_points, 3)
        The step, and the mean squared error on training and on validation rows.

    Examples
    --------
    >>> Autoencoder(n_steps=10).fit_transform(np.eye(5)).shape
    (5, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        hidden: tuple[int, ...] = (64, 32),
        noise: float = 0.2,
        sparsity: float = 0.001,
        learning_rate: float = 0.005,
        n_steps: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.hidden = hidden
        self.noise = noise
        self.sparsity = sparsity
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.random_state = random_state

    @threadpool_limits.wrap(limits=1)  # on matrices this small, threads only wait for each other
    def fit(self, X: ArrayLike, y: None = None, *, validation: ArrayLike | None = None) -> Self:
        """Train on X. `validation` rows are only scored, for the loss curve."""
        rows = validate_data(self, X, dtype=np.float32)
        rng, width = np.random.default_rng(self.random_state), rows.shape[1]
        self.widths_ = [width, *self.hidden, self.n_components, *self.hidden[::-1], width]
        self.weights_ = np.zeros(sum((a + 1) * b for a, b in pairwise(self.widths_)), np.float32)
        layers = split_layers(self.weights_, self.widths_)
        for weights, _ in layers:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)
        n_steps = self.n_steps or default_steps(*rows.shape)
        # Drawing rows from a pool of noise is several times quicker than drawing new noise.
        pool = rng.normal(0, self.noise, (min(32 * BATCH, 4 * n_steps), width)).astype(np.float32)
        unseen = np.full((1, width), np.nan) if validation is None else validation
        watched, curve = (rows[:: max(1, len(rows) // 2000)], np.asarray(unseen, np.float32)), []
        mean, square = np.zeros_like(self.weights_), np.zeros_like(self.weights_)
        for step in range(1, n_steps + 1):
            clean = rows[rng.integers(len(rows), size=BATCH)]
            noisy = clean + pool[rng.integers(len(pool), size=BATCH)]
            slope = gradient(layers, noisy, clean, self.sparsity)
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            rate = self.learning_rate * (1 - (step - 1) / n_steps)
            rate *= (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            self.weights_ -= rate * mean / (np.sqrt(square) + 1e-8)
            if (n_steps - step) % max(20, n_steps // CURVE_POINTS) == 0:
                curve.append((step, *(_error(layers, some) for some in watched)))
        self.loss_curve_ = np.array(curve)
        self.embedding_ = self.transform(X)
        return self

    def _network(self, X: ArrayLike) -> tuple[Layers, np.ndarray]:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        return split_layers(self.weights_.astype(float), self.widths_), rows

    def transform(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Encode rows as (n_rows, n_components)."""
        return forward(*self._network(X))[len(self.widths_) // 2]

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Give minus the mean squared error of the reconstruction: higher is better."""
        return -_error(*self._network(X))
