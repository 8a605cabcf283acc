"""Elo ratings from a frame of errors, with a row for each table and a column for each entry."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq, fsolve
from scipy.special import expit

ANCHOR, ANCHOR_RATING = "RandomForest default", 1000
POINTS = 400 / np.log(10)  # for a unit of log-odds


def ratings(errors):
    """Fit Bradley and Terry's model: each entry is expected to win as often as it does."""
    wins = (len(errors.columns) - errors.rank(axis=1)).mean().to_numpy()  # a tie counts half

    def surplus(log_odds):
        expected = expit(np.subtract.outer(log_odds, log_odds)).sum(axis=1) - 0.5
        return expected - wins + log_odds.mean()  # the last term pins the free offset

    fitted = pd.Series(POINTS * fsolve(surplus, np.zeros(len(wins))), errors.columns)
    return fitted - fitted[ANCHOR] + ANCHOR_RATING


def rating(own, errors):
    """Rate a newcomer by its share of wins on its tables. The others' ratings stay."""
    rivals, share = ratings(errors), errors.loc[own.index].gt(own, axis=0).mean(axis=None)
    if share in (0, 1):
        return np.nan
    return brentq(lambda value: expit((value - rivals) / POINTS).mean() - share, -5000, 5000)
