# Gates a merge request's change of pins. It expects tunefork as a submodule in tunefork/.
gate-pins:
  image: condaforge/miniforge3
  timeout: 90 minutes
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [requirements.txt]
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: normal
    TUNEFORK_CACHE: $CI_PROJECT_DIR/.tunefork
    TUNEFORK_WAIVERS: ""  # a file, which is read from the target branch
  cache:
    key: tunefork
    when: always
    paths: [.tunefork/baselines, .tunefork/ccache]
  script:
    - tunefork/ci/gate-change "$CI_MERGE_REQUEST_DIFF_BASE_SHA" requirements.txt "$TUNEFORK_WAIVERS" --profile standard --out report
  artifacts:
    when: always
    paths: [report]
    reports:
      junit: report/junit.xml
