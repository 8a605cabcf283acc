"""Forecast a year of daily sales from three years' dates, with an interval.

Usage: python forecast.py PICTURE
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sk_bpnet import BPRegressor

X = pd.DataFrame({"day": pd.date_range("2021-01-01", "2024-12-31")})
days, past = np.arange(len(X)), X.day < "2024"
usual = 200 + 0.1 * days + 40 * np.sin(2 * np.pi * days / 365.25) + 20 * (X.day.dt.day_of_week > 4)
sales = usual + np.random.default_rng(0).normal(0, 12, len(X))

model = BPRegressor(loss="quantile", quantile=[0.05, 0.5, 0.95], random_state=0)
low, median, high = model.fit(X[past], sales[past]).predict(X[~past]).T
print(f"Inside the interval: {sales[~past].between(low, high).mean():.2f}")
print(f"Mean error of the median: {(median - sales[~past]).mean():.1f}")

figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
ax.scatter(X.day[past], sales[past], s=4, color="0.65", label="training days")
ax.fill_between(X.day[~past], low, high, alpha=0.4, linewidth=0, label="5% to 95%")
ax.plot(X.day[~past], median, linewidth=0.7, label="median")
ax.scatter(X.day[~past], sales[~past], s=1.5, color="k", label="what happened", zorder=3)
ax.set_ylabel("daily sales")
ax.legend(loc="upper left", markerscale=3)
figure.savefig(sys.argv[1], dpi=90)
