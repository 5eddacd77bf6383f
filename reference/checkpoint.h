// A job's stored weights, which stay in their files and their dtype until they are used.
#pragma once

#include <map>
#include <string>

#include "records/safetensors.h"
#include "records/trace.h"
#include "reference/tensor.h"

namespace tunefork {

class Checkpoint {
 public:
  // A weight that `loaded` holds as NF4 codes, beside its "absmax", is used in that form. So is what
  // an adapter's start has left of one, since an SVD in fp32 is less exact than a gradient.
  Checkpoint(const Job& job, const Arrays& loaded);

  bool has(const std::string& name) const { return stored_.contains(name); }
  // As the file has it. A tied head has the embedding's.
  const Tensor& stored(const std::string& name) const;
  // As the model uses it.
  const Tensor& frozen(const std::string& name) const;
  // What a weight should be replaced by. Undefined if it is used as it is stored.
  Tensor replacement(const std::string& name) const;

 private:
  StoredTensors files_;
  std::map<std::string, Tensor> stored_;
  std::map<std::string, Tensor> replaced_;   // by their 4-bit form, or by what an adapter left of them
  std::map<std::string, Tensor> residuals_;  // what it should have left
};

// x times the transpose of a frozen weight, which is widened to float64 a few rows at a time.
Tensor times_frozen(const Tensor& x, const Tensor& weight);

}  // namespace tunefork
