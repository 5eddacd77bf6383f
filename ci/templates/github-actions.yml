# Judges a repository's requirements.txt on a self-hosted runner with GPUs and micromamba.
# It expects tunefork as a submodule in tunefork/.
name: tunefork
on: [pull_request, workflow_dispatch]
jobs:
  conformance:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: tunefork/tunefork run --stack requirements.txt --profile standard --devices cuda --expect-gpus 2 --out report
      - if: always()
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: tunefork-report
          path: report
