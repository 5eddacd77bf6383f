// Dettmers et al., "QLoRA": LoRA over weights in NF4, which Checkpoint turns back into numbers.
#include "reference/adapter.h"

namespace tunefork::definitions {

Adapter qlora() {
  Adapter adapter = lora();
  adapter.title = "QLoRA";
  adapter.needs = [](const Job& job) {
    return needs_among(
        {{true, Feature::package("bitsandbytes")}, {job.devices != Devices::cuda, Api::bitsandbytes_on_cpu}});
  };
  adapter.loading = [](const Job&) {
    return Keywords{{"quantization_config", call("transformers.BitsAndBytesConfig", {},
                                                 {{"load_in_4bit", true}, {"bnb_4bit_quant_type", "nf4"}})}};
  };
  return adapter;
}

}  // namespace tunefork::definitions
