// What a job's model should compute: one unpadded row at a time, in float64, on one device.
#pragma once

#include <compare>
#include <memory>
#include <vector>

#include "reference/values.h"

namespace tunefork {

enum class Pooling { last_token, before_first_pad, last_position };

// Known wrong ways to read a row. The default is the right way, on which padding has no effect.
struct Misreading {
  Pooling pooling = Pooling::last_token;
  bool documents_attend = false;          // to earlier ones in a packed row
  bool padding_shifts_positions = false;  // left padding lies between virtual and real tokens
  bool labels_not_shifted = false;

  auto operator<=>(const Misreading&) const = default;
};

struct Score {
  double loss = 0;    // summed over the labels
  double labels = 0;  // how many count
  Tensors gradients;  // of that sum
};

class Checkpoint;

class Oracle {
 public:
  // Reads the job's checkpoint and seeded weights. Under QLoRA, `loaded` supplies the 4-bit codes.
  explicit Oracle(const Job& job, const Arrays& loaded = {});
  ~Oracle();

  bool stores(const std::string& name) const;
  // Every `stride`th element of a stored tensor.
  Values stored(const std::string& name, std::int64_t stride = 1) const;
  // The first values of a prompt that starts from the job's text.
  Values embedded_text() const;
  // A 4-bit weight as the model uses it.
  Values dequantised(const std::string& name) const;

  // In both, `trainable` takes the place of the stored tensors of the same names.
  // [virtual tokens + tokens, vocabulary] for a causal head, and [classes] for the others.
  Values logits(const Tensors& trainable, const Row& row) const;
  // `width` is that of the padded batch, and matters only to a misreading.
  Score score(const Tensors& trainable, const std::vector<Row>& rows, std::int64_t width = 0,
              const Misreading& misreading = {}) const;

 private:
  Job job_;
  std::unique_ptr<Checkpoint> checkpoint_;
};

// For the calling thread's tensor maths.
void set_reference_threads(int threads);

}  // namespace tunefork
