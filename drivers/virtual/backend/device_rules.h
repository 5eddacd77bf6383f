// CUDA's rules on which devices the arguments of an operator may be on.
// docs/devices.md lists them, and tests/virtual/test_device_rules.py gives the source of each.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <string>

namespace tunefork::virtual_gpus {

// Notes an operator, such as "aten::addmm.out", for which torch generates a device check on CUDA.
// That check refuses even a 0-dim CPU tensor. Not thread-safe: call it before any kernel runs.
void refuse_cpu_scalars(std::string operator_name);

// The device that a call runs on and leaves its new tensors on. Throws where CUDA would refuse the call.
c10::Device check_devices(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments);

}  // namespace tunefork::virtual_gpus
