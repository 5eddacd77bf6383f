schema: 1
name: stored
pins: [python==3.11, transformers==4.46.2]
waivers:
  - cases: [classification/**]
    causes: [not-divided, times-ranks]
    reason: Known.
