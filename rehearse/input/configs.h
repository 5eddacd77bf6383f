// YAML and JSON configs: those of Trainer, TRL, axolotl, LLaMA-Factory, accelerate, FSDP and DeepSpeed.
#pragma once

#include "rehearse/input/settings.h"

namespace tunefork {

// Adds every value, named by the path of keys to it after `prefix`. Throws BadInput, naming the file and
// line.
void read_config(const fs::path& file, const std::string& prefix, Settings& settings);

// Sets one setting. If it is one that holds JSON or names a config file, what that says is added too.
void add_setting(const std::string& name, const Words& values, Settings& settings);

// Whether the text is YAML or JSON with keys at its top, and so no script.
bool is_config(const std::string& text);

}  // namespace tunefork
