"""From held-out scores to probabilities: Platt's method, and its like for more classes."""

import numpy as np
from scipy.optimize import minimize

from leastloss.arrays import Floats
from leastloss.jobs.classify.model import Calibration
from leastloss.jobs.classify.task import Task


def as_they_are(n_classes: int) -> Calibration:
    """For scores that are log odds already."""
    return Calibration(1.0, [0.0] * n_classes)


def calibrate(task: Task, scores: Floats) -> Calibration:
    """Minimise the log loss over a slope of at least 0 and an offset for each class.

    As Platt did, a row of a class of n counts as that class with probability (n + 1) / (n + 2),
    which keeps the slope finite when the scores make no mistake.
    """
    k, shares = task.n_classes, task.weights / task.weights.sum()
    doubt = (1 / (task.totals + 2))[task.y]
    targets = np.where(np.arange(k)[:, None] == task.y, 1 - doubt, doubt / (k - 1)) * shares
    centre = task.mean(scores.T)
    spread = float((scores - centre).std()) or 1.0
    standard = np.ascontiguousarray((scores - centre).T / spread)
    wanted = np.append(np.vdot(targets, standard), targets.sum(axis=1))

    def log_loss(theta: Floats) -> tuple[float, Floats]:
        odds = theta[0] * standard + theta[1:, None]
        top = odds.max(axis=0)
        odds = np.exp(odds - top)
        totals = odds.sum(axis=0)
        odds *= shares / totals
        expected = np.append(np.vdot(odds, standard), odds.sum(axis=1))
        return shares @ (top + np.log(totals)) - theta @ wanted, expected - wanted

    start, bounds = np.append(1.0, np.log(wanted[1:])), [(0, None), *[(None, None)] * k]
    options = {"ftol": 1e-8, "gtol": 1e-4 * wanted[1:].min()}
    theta = minimize(log_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    slope = theta[0] / spread
    return Calibration(float(slope), (theta[1:] - slope * centre).tolist())
