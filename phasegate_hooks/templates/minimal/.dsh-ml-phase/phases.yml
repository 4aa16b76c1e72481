# yaml-language-server: $schema=schemas/phases.json
version: 1
phases:
  - id: "M0"
    name: "Problem and acceptance metrics"
    exit:
      checks:
        - "010"
      artifacts: []
    commonPitfalls:
      - "Building the model before saying what good enough means"
  - id: "M1"
    name: "Results"
    exit:
      checks:
        - "020"
      artifacts: []
