import json
import sys
from pathlib import Path

# The demo's whole model: a flower with petals longer than 2.5 is of class 1.
rows = [row.split(",") for row in Path("data/test.csv").read_text().split()[1:]]
correct = sum((float(petal) > 2.5) == (label == "1") for petal, label in rows)
accuracy = correct / len(rows)
target = json.loads(Path("reports/target.json").read_text())["accuracy"]
print(f"accuracy is {accuracy}, and the target is {target}")
sys.exit(0 if accuracy >= target else 1)
