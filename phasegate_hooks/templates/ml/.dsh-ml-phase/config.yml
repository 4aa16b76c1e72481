# yaml-language-server: $schema=schemas/config.json
# A check that has passed is skipped until its inputs, or a file in work/checks, change.
# Paths are set in work/checks/settings.json. If one moves out of its check's inputs, that
# check fails and says so.
checks:
  "010":
    inputs:
      - "work/checks/settings.json"
  "020":
    inputs:
      - "data/raw"
      - "data/manifest.json"
  "030":
    inputs:
      - "data/splits"
  "040":
    inputs:
      - "reports/baseline.json"
  "050":
    inputs:
      - "reports/runs.json"
      - "reports/baseline.json"
  "060":
    inputs:
      - "reports/test.json"
      - "reports/runs.json"
  "070":
    inputs:
      - "reports/slices.json"
      - "reports/test.json"
  "080":
    inputs:
      - "requirements.txt"
      - "models"
      - "reports/test.json"
  "090":
    inputs:
      - "MODEL_CARD.md"
      - "reports/test.json"
