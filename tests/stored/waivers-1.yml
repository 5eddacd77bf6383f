schema: 1
waivers:
  - cases: loss/first-label/**
    causes: first-label-counted
    reason: Known.
