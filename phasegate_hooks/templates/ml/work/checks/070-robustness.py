"""M6: each slice or perturbation stays within its allowed drop from the test result."""

from evidence import (
    SETTINGS,
    is_number,
    metrics,
    path,
    records,
    score,
    setting,
    test_results,
)
from reading import read_json, require

shape = '[{"name": "noisy", "metric": "accuracy", "maxDrop": 0.05}]'
declared = records(setting("slices"), f'{SETTINGS} needs "slices" like this: {shape}')
known = {metric.name: metric for metric in metrics()}
file, shape = path("sliceResults"), '{"noisy": {"metrics": {"accuracy": 0.9}}}'
results = read_json(file, f"{shape}, with a key for each slice")

failures = []
for item in declared:
    name, metric_name = str(item.get("name")), str(item.get("metric"))
    needs = f'slice "{name}" in {SETTINGS} needs'
    require(metric_name in known, f'{needs} a "metric" out of: {", ".join(known)}')
    require(is_number(item.get("maxDrop")), f'{needs} a number as its "maxDrop"')
    metric, allowed = known[metric_name], item["maxDrop"]
    overall = score(test_results(), metric, path("testResults"))
    drop = metric.gain(overall, score(results.get(name), metric, f'"{name}" in {file}'))
    if drop > allowed:
        fall = f"{metric.name} drops by {drop:.4g}"
        failures.append(f"{name}: {fall}, and only {allowed} is allowed")
require(not failures, "\n".join(failures))
print(f"{len(declared)} slice(s) stay within their allowed drop")
