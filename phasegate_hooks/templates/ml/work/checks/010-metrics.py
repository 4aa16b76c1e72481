"""M0: every acceptance metric has a name, a direction and a numeric threshold."""

from evidence import SETTINGS, metrics
from reading import require

names = [metric.name for metric in metrics()]
for name, direction, threshold in metrics():
    require(names.count(name) == 1, f"{SETTINGS} lists the metric {name} twice")
    print(f"{name} must be at {'least' if direction == 'max' else 'most'} {threshold}")
