# case: explore/dispatch+pad-to=24/llama-2-7b/full/ddp2
# cause: setting-ignored
import accelerate.accelerator
from patching import around


@around(accelerate.accelerator, "prepare_data_loader")
def _(prepare, *arguments, **options):
    return prepare(*arguments, **{**options, "dispatch_batches": False})
