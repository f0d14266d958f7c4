"""Information gain: ID3's criterion."""

import numpy as np

from rulekit import Criterion, Floats, Splits


def bits(weights: Floats, axis: int) -> Floats:
    """The entropy of the shares along `axis`, times their total weight."""
    found: Floats = _times_log(weights.sum(axis=axis)) - _times_log(weights).sum(axis=axis)
    return found


def _times_log(weights: Floats) -> Floats:
    logs = np.maximum(weights, 1e-300)  # 0 log 0 is 0
    np.log2(logs, out=logs)
    logs *= weights
    return logs


def log_likelihood(splits: Splits) -> Floats:
    """All that differs between the cuts of one node."""
    counts = splits.counts
    return _sum_times_log(counts.reshape(-1, counts.shape[-1])) - _sum_times_log(splits.weights)


def _sum_times_log(weights: Floats) -> Floats:
    logs = weights + 1e-300
    summed: Floats = np.einsum("gc,gc->c", weights, np.log(logs, out=logs))
    return summed


def information_gain(splits: Splits) -> Floats:
    """Information gain: the fall in class entropy, in bits."""
    counts = splits.counts
    parent = counts.sum(axis=0)
    gain: Floats = (bits(parent, axis=0) - bits(counts, axis=1).sum(axis=0)) / parent.sum(axis=0)
    return gain


CRITERION = Criterion("entropy", information_gain, tasks="classification", cut=log_likelihood)
