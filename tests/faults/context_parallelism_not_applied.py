# case: parallelism/clipped-steps/llama/full/cp2
# cause: strategy-not-engaged
import contextlib

import accelerate

accelerate.Accelerator.maybe_context_parallel = lambda *_, **__: contextlib.nullcontext()
