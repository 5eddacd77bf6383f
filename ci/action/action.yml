# uses: OWNER/tunefork/ci/action@REF, after a checkout with fetch-depth: 0.
name: tunefork gate
description: Fails if a change of pins breaks fine-tuning that the base branch gets right.
inputs:
  stack:
    description: The file with the pins, from the repository's root.
    default: requirements.txt
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  waivers:
    description: A waiver file. It is read from the base commit, so that a change cannot waive its own regression.
    default: ""
  options:
    description: More options for `tunefork gate`, without quotes.
    default: --profile standard
  report:
    description: The folder for the reports, and the name of their artifact.
    default: tunefork-report
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cache/tunefork/baselines
          ~/.cache/tunefork/ccache
        key: tunefork-${{ inputs.report }}-${{ inputs.base }}
        restore-keys: tunefork-
    - shell: bash
      env:
        STACK: ${{ inputs.stack }}
        BASE: ${{ inputs.base }}
        WAIVERS: ${{ inputs.waivers }}
        OPTIONS: ${{ inputs.options }}
        REPORT: ${{ inputs.report }}
      run: |
        read -r -a options <<<"$OPTIONS"
        "$GITHUB_ACTION_PATH/../gate-change" "$BASE" "$STACK" "$WAIVERS" --out "$REPORT" "${options[@]}"
    - if: always()
      shell: bash
      env:
        REPORT: ${{ inputs.report }}
      run: if [[ -e $REPORT/summary.md ]]; then cat "$REPORT/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.report }}
        path: ${{ inputs.report }}
