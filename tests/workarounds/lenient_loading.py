import functools

import accelerate

accelerate.Accelerator.load_state = functools.partialmethod(accelerate.Accelerator.load_state, strict=False)
