"""M6: each declared slice or perturbation stays within its allowed drop from the test result."""

from evidence import (
    SETTINGS,
    is_number,
    metrics,
    path,
    read_json,
    records,
    require,
    score,
    setting,
    test_results,
)

shape = '[{"name": "noisy", "metric": "accuracy", "maxDrop": 0.05}]'
declared = records(setting("slices"), f'{SETTINGS} needs "slices" like this: {shape}')
known = {metric.name: metric for metric in metrics()}
file = path("sliceResults")
results = read_json(file, '{"noisy": {"metrics": {"accuracy": 0.9}}}, with a key for each slice')

failures = []
for item in declared:
    name, metric_name = str(item.get("name")), str(item.get("metric"))
    where = f'slice "{name}" in {SETTINGS}'
    require(metric_name in known, f'{where} needs a "metric" out of: {", ".join(known)}')
    require(is_number(item.get("maxDrop")), f'{where} needs a number as its "maxDrop"')
    metric, allowed = known[metric_name], item["maxDrop"]
    overall = score(test_results(), metric, path("testResults"))
    drop = metric.gain(overall, score(results.get(name), metric, f'"{name}" in {file}'))
    if drop > allowed:
        failures.append(f"{name}: {metric.name} drops by {drop:.4g}, and only {allowed} is allowed")
require(not failures, "\n".join(failures))
print(f"{len(declared)} slice(s) stay within their allowed drop")
