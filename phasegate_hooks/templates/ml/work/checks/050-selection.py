"""M4: by the first metric, the chosen run is the best, and beats the baseline."""

from evidence import baseline, metrics, path, records, runs, score
from reading import require

metric, file, chosen = metrics()[0], path("runs"), str(runs().get("chosen"))
shape = '[{"name": ..., "metrics": ...}]'
scores: dict[str, float] = {}
for run in records(runs().get("runs"), f'{file} needs "runs": {shape}'):
    name = str(run.get("name"))
    require(name not in scores, f'each run in {file} needs a "name" of its own')
    scores[name] = score(run, metric, f"run {name} in {file}")
require(chosen in scores, f'"chosen" in {file} must be one of: {", ".join(scores)}')

result = scores[chosen]
claim = f"{chosen} ({metric.name} {result:.4g})"
for name, other in scores.items():
    is_as_good = metric.gain(result, other) >= 0
    require(is_as_good, f"{claim} was chosen, but {name} has {other:.4g}")
floor = score(baseline(), metric, path("baseline"))
rival = f"the baseline ({floor:.4g})"
require(metric.gain(result, floor) > 0, f"{claim} does not beat {rival}")
print(f"{claim} is the best of {len(scores)}, and beats {rival}")
