"""The recogniser's two heads, fitted to features. Each comes out as a linear layer's weight and bias."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import expit

from polypmeter.errors import UsageError
from polypmeter.research.training.recogniser_data import INSIDE, Features

Linear = tuple[np.ndarray, np.ndarray]

# These were chosen on the tuning data, and by cross-validation over the training videos.
_PENALTY = 1e-2
_UNFAMILIAR_LOG_ODDS = 2.0
_COMPONENTS = 500
_SHRINKAGE = 0.5
_TOGETHER_SHARE = 0.3
_EVENING = -0.25


def fit_inside(scenes: Features) -> Linear:
    """Logistic regression, with the odds lowered. Real colon lies far on its own side of the boundary, and what is
    like neither class lies near it, so that then counts as outside."""
    mean, spread = scenes.values.mean(0), scenes.values.std(0) + 1e-6
    standard, labels = (scenes.values - mean) / spread, (scenes.labels == INSIDE).astype(np.float32)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weight = parameters[:-1].astype(np.float32)
        logits = standard @ weight + np.float32(parameters[-1])
        errors = expit(logits) - labels
        loss = (np.logaddexp(0, logits) - labels * logits).mean() + _PENALTY / 2 * weight @ weight
        return float(loss), np.r_[standard.T @ errors / len(labels) + _PENALTY * weight, errors.mean()].astype(float)

    fitted = minimize(loss_and_gradient, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B").x
    weight = fitted[:-1] / spread
    return weight[None], np.array([fitted[-1] - weight @ mean - _UNFAMILIAR_LOG_ODDS])


def fit_appearance(polyps: Features, length: int) -> Linear:
    """Discriminant analysis: the directions in which polyps differ most, above all two in one picture, against how much
    one polyp differs from frame to frame. It reads the tokens' means alone; their spread did not help."""
    values = polyps.values[:, : polyps.values.shape[1] // 2]
    counts = np.bincount(polyps.labels)[polyps.labels]
    if len(set(polyps.labels)) < 2 or counts.max() < 2:
        raise UsageError("appearance is learned from videos of polyps, or stills with several; give two polyps or more")
    weights = counts**-0.5  # A long video has more say than a short one, but not in proportion.
    mean, spread = np.average(values, 0, weights), values.std(0) + 1e-6
    standard = (values - mean) / spread
    kept = min(_COMPONENTS, len(values) - 1, len(mean))
    variances, axes = eigh(_scatter(standard, weights), subset_by_index=(len(mean) - kept, len(mean) - 1))
    points = standard @ axes

    centres = np.stack([points[polyps.labels == label].mean(0) for label in range(polyps.labels.max() + 1)])
    within = _scatter(points - centres[polyps.labels], weights * (counts > 1) * counts / np.maximum(counts - 1, 1))
    within = (1 - _SHRINKAGE) * within + _SHRINKAGE * np.trace(within) / kept * np.eye(kept)
    between = np.diag(variances)
    if len(first := together(polyps)):
        differences = (points[first] - points[first + 1]) / np.sqrt(2)
        between = (1 - _TOGETHER_SHARE) * between + _TOGETHER_SHARE * _scatter(differences, np.ones(len(first)))
    gains, directions = eigh(between, within)
    # Left as they are, the few strongest directions would decide alone.
    strongest = (directions * gains.clip(1e-3) ** _EVENING)[:, ::-1][:, :length]

    weight = np.zeros((length, polyps.values.shape[1]))
    weight[: strongest.shape[1], : len(mean)] = (axes @ strongest).T / spread
    return weight, -weight[:, : len(mean)] @ mean


def together(polyps: Features) -> np.ndarray:
    """The samples that were in one picture with the next."""
    return np.flatnonzero((polyps.pictures[1:] == polyps.pictures[:-1]) & (polyps.pictures[1:] >= 0))


def _scatter(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (points * weights[:, None]).T @ points / weights.sum()
