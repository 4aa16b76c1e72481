version: 1
phases:
  - id: "M0"
    name: "Acceptance metrics"
    exit:
      checks: []
      artifacts:
        - "reports/target.json"
  - id: "M1"
    name: "Data split"
    exit:
      checks:
        - "020"
      artifacts: []
  - id: "M2"
    name: "Evaluation"
    exit:
      checks:
        - "030"
      artifacts: []
