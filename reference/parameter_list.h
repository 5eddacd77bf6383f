// The words in which an architecture lists its parameters.
#pragma once

#include "records/shape.h"

namespace tunefork {

class ParameterList {
 public:
  explicit ParameterList(const Shape& shape) : hidden_(shape.hidden) {}

  void table(const std::string& module, std::int64_t rows) {
    parameters.push_back({module + ".weight", {rows, hidden_}, Role::embedding});
  }
  void linear(const std::string& module, std::int64_t in, std::int64_t out, bool bias = false) {
    parameters.push_back({module + ".weight", {out, in}, Role::linear});
    if (bias) parameters.push_back({module + ".bias", {out}, Role::bias});
  }
  void transposed_linear(const std::string& module, std::int64_t in, std::int64_t out) {
    parameters.push_back({module + ".weight", {in, out}, Role::transposed_linear});
    parameters.push_back({module + ".bias", {out}, Role::bias});
  }
  void rms_norm(const std::string& module, std::int64_t width) {
    parameters.push_back({module + ".weight", {width}, Role::norm});
  }
  void layer_norm(const std::string& module) {
    rms_norm(module, hidden_);
    parameters.push_back({module + ".bias", {hidden_}, Role::bias});
  }
  void tensor(const std::string& name, std::vector<std::int64_t> shape, Role role) {
    parameters.push_back({name, std::move(shape), role});
  }

  std::vector<Parameter> parameters;

 private:
  std::int64_t hidden_;
};

// "model.layers.3." for "model.layers" and 3.
inline std::string numbered(const std::string& modules, int index) {
  return modules + "." + std::to_string(index) + ".";
}

}  // namespace tunefork
