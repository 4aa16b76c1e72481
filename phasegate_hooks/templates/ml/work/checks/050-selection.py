"""M4: the chosen run is the best on validation, and beats the baseline, by the first metric."""

from evidence import baseline, metrics, path, records, require, runs, score

metric, file, chosen = metrics()[0], path("runs"), runs().get("chosen")
tried = records(runs().get("runs"), f'{file} needs "runs": [{{"name": ..., "metrics": ...}}]')
scores = {
    str(run.get("name")): score(run, metric, f"run {run.get('name')} in {file}") for run in tried
}
require(len(scores) == len(tried), f'each run in {file} needs a "name" of its own')
require(str(chosen) in scores, f'"chosen" in {file} must be one of: {", ".join(scores)}')

result = scores[str(chosen)]
claim = f"{chosen} ({metric.name} {result:.4g})"
for name, other in scores.items():
    require(metric.gain(result, other) >= 0, f"{claim} was chosen, but {name} has {other:.4g}")
floor = score(baseline(), metric, path("baseline"))
require(metric.gain(result, floor) > 0, f"{claim} does not beat the baseline ({floor:.4g})")
print(f"{claim} is the best of {len(scores)}, and beats the baseline ({floor:.4g})")
