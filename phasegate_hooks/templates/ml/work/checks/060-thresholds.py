"""M5: the chosen run's test metrics meet M0's thresholds."""

from evidence import metrics, path, runs, score, test_results
from reading import require

file, results, chosen = path("testResults"), test_results(), runs().get("chosen")
is_chosen = chosen and results.get("run") == chosen
require(is_chosen, f'"run" in {file} must be the chosen one, {chosen}')
missed = []
for metric in metrics():
    name, value, threshold = metric.name, score(results, metric, file), metric.threshold
    print(f"test {name}: {value:.4g} (threshold {threshold})")
    if metric.gain(value, threshold) < 0:
        missed.append(f"{name} is {value:.4g}, and misses its threshold of {threshold}")
require(not missed, "\n".join(missed))
