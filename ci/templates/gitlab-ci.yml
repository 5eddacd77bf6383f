# Judges a repository's requirements.txt on a runner with GPUs and micromamba.
# It expects tunefork as a submodule in tunefork/.
tunefork:
  tags: [gpu]
  timeout: 90 minutes
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - tunefork/tunefork run --stack requirements.txt --profile standard --devices cuda --expect-gpus 2 --out report
  artifacts:
    when: always
    paths: [report]
    reports:
      junit: report/junit.xml
