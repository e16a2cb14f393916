"""What the other pieces in a photo say about each one: its likely currency and, for a coin, its size."""

from collections.abc import Sequence

import numpy as np

from counterd.arrays import Array
from counterd.tray.pieces import DIAMETERS_MM, Piece

STRAY_SHARE = 0.05  # of pieces in another currency than the rest; a clear look outweighs it
SIZE_SPREAD = 0.028  # of the logarithm of a measured diameter
ODD_SIZE_SHARE = 0.015  # a tilted coin, or one much nearer the camera
SCALE_STEP = 0.012


def _given_the_others(chances: Array, likelihoods: Array, presence: Array) -> Array:
    """`likelihoods` is [piece, class, state] of something that the whole photo shares, in an unknown state."""
    evidence = np.einsum("pc,pcs->ps", chances, likelihoods)
    evidence = np.log(presence[:, None] * evidence / evidence.mean(1, keepdims=True) + 1 - presence[:, None] + 1e-9)
    others = evidence.sum(0) - evidence
    chances = chances * np.einsum("pcs,ps->pc", likelihoods, np.exp(others - others.max(1, keepdims=True)))
    return chances / chances.sum(1, keepdims=True)


def weigh_currencies(chances: Array, pieces: Sequence[Piece], presence: Array) -> Array:
    """`chances` is [piece in the photo, class], and `presence` the probability that each is money at all."""
    codes = np.array([piece.currency for piece in pieces])
    alike = np.where(codes[:, None] == np.unique(codes), 1, STRAY_SHARE)
    return _given_the_others(chances, np.broadcast_to(alike, (len(chances), *alike.shape)), presence)


def weigh_sizes(chances: Array, pieces: Sequence[Piece], presence: Array, log_diameters: Array) -> Array:
    """The photo's scale is unknown, but it is the same for all its coins."""
    sized = [number for number, piece in enumerate(pieces) if piece in DIAMETERS_MM]
    coins = np.flatnonzero(chances[:, sized].sum(1) > 0.5)
    if len(coins) < 2:
        return chances
    measured = log_diameters[coins] - np.median(log_diameters[coins]) + np.log(23)
    scales = np.arange(-0.6, 0.6, SCALE_STEP)
    likelihoods = np.full((len(coins), len(pieces), len(scales)), ODD_SIZE_SHARE)
    for number in sized:
        misses = measured[:, None, None] - scales[:, None] - np.log(DIAMETERS_MM[pieces[number]])
        likelihoods[:, number] += np.exp(-0.5 * (misses / SIZE_SPREAD) ** 2).mean(2)
    weighed = chances.copy()
    weighed[coins] = _given_the_others(chances[coins], likelihoods, presence[coins])
    return weighed
