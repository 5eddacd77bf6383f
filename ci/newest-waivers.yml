# What the newest releases have beyond fixtures/stacks/default-waivers.yml. `ci/nightly wheel` appends it to that list.
  - causes: [sharded-meets-whole]
    reason: Under FSDP2, sync_ref_model crashes. See tests/confirmations/newest/synchronised_reference.py.
    cases:
      - objectives/dpo-synchronised-reference/llama-2-7b/full/fsdp2x2
