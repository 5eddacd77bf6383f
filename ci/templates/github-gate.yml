# Gates a change of pins. Replace OWNER and REF with where your copy of tunefork is.
name: pins
on:
  pull_request:
    paths: [requirements.txt]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: OWNER/tunefork/ci/action@REF
        with:
          stack: requirements.txt
