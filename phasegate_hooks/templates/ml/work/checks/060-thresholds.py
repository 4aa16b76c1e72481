"""M5: the chosen run's test metrics meet M0's thresholds."""

from evidence import metrics, path, require, runs, score, test_results

file, results, chosen = path("testResults"), test_results(), runs().get("chosen")
require(
    chosen and results.get("run") == chosen, f'"run" in {file} must be the chosen one, {chosen}'
)
missed = []
for metric in metrics():
    value = score(results, metric, file)
    print(f"test {metric.name}: {value:.4g} (threshold {metric.threshold})")
    if metric.gain(value, metric.threshold) < 0:
        missed.append(
            f"{metric.name} is {value:.4g}, and misses its threshold of {metric.threshold}"
        )
require(not missed, "\n".join(missed))
