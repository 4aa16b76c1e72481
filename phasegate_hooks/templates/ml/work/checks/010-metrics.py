"""M0: every acceptance metric has a name, a direction and a numeric threshold."""

from evidence import SETTINGS, metrics, require

names = [metric.name for metric in metrics()]
require(len(set(names)) == len(names), f"{SETTINGS} lists a metric twice: {', '.join(names)}")
for name, direction, threshold in metrics():
    print(f"{name} must be at {'least' if direction == 'max' else 'most'} {threshold}")
