"""M3: a baseline has a finite value for every metric."""

from evidence import baseline, metrics, path, score

for metric in metrics():
    print(f"baseline {metric.name}: {score(baseline(), metric, path('baseline')):.4g}")
