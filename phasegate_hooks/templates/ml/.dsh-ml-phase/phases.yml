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
      - "Choosing the metric after seeing the results"
      - "A target that no program can check"
  - id: "M1"
    name: "Data intake and provenance"
    exit:
      checks:
        - "020"
      artifacts: []
    commonPitfalls:
      - "Data whose source or licence nobody wrote down"
      - "Editing raw files in place"
  - id: "M2"
    name: "Data validation and split"
    exit:
      checks:
        - "030"
      artifacts: []
    commonPitfalls:
      - "The same row, user or patient on both sides of a split"
      - "Fitting a scaler or a vocabulary before splitting"
  - id: "M3"
    name: "Reference and baseline"
    exit:
      checks:
        - "040"
      artifacts: []
    commonPitfalls:
      - "No trivial baseline, so that any score looks good"
      - "Scoring the baseline on another split than the models"
  - id: "M4"
    name: "Training and model selection"
    exit:
      checks:
        - "050"
      artifacts: []
    commonPitfalls:
      - "Choosing the model on the test set"
      - "Reporting the luckiest seed"
  - id: "M5"
    name: "Evaluation and error analysis"
    exit:
      checks:
        - "060"
      artifacts: []
    commonPitfalls:
      - "Going back to tune after looking at the test set"
      - "Lowering the threshold to meet the result"
  - id: "M6"
    name: "Robustness and contamination"
    exit:
      checks:
        - "070"
      artifacts: []
    commonPitfalls:
      - "An average that hides a failing group"
      - "Slices too small to mean anything"
  - id: "M7"
    name: "Reproducible packaging"
    exit:
      checks:
        - "080"
      artifacts: []
    commonPitfalls:
      - "Shipping a retrained model in place of the evaluated one"
      - "Dependencies that float"
  - id: "M8"
    name: "Delivery and sign-off"
    exit:
      checks:
        - "090"
      artifacts: []
    commonPitfalls:
      - "A model card copied from the last model"
      - "Limitations left for later"
