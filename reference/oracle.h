// What a job's model should compute: one unpadded row at a time, in float64, on one device.
#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "reference/alignment.h"

namespace tunefork {

enum class Pooling { last_token, before_first_pad, last_position };
enum class RouterOutput { logits, probabilities, shares_of_chosen };

// Known wrong ways to compute a loss. The default is the right way, on which padding has no effect.
struct Misreading {
  Pooling pooling = Pooling::last_token;
  bool documents_attend = false;          // to earlier ones in a packed row
  bool padding_shifts_positions = false;  // left padding lies between virtual and real tokens
  bool labels_not_shifted = false;
  bool masks_end = false;            // the end token is taken for padding
  bool ignores_mask = false;         // every token is a label
  double load_balancing_factor = 1;  // on the routers' load-balancing loss
  bool routes_padding = false;
  RouterOutput router_output = RouterOutput::logits;  // of which the load-balancing loss takes the softmax
  bool labels_shifted_twice = false;                  // for a decoder, whose inputs are shifted already
  bool batched = false;            // the stack's own model gets the rows padded and together
  bool default_attention = false;  // the model runs its default kernel, not the eager one
  bool trains_header = false;      // the header of the assistant's turn counts as part of the answer
  bool raw_logits = false;         // what the model does to its head's output is left out
  bool unties = false;             // the head keeps the pretrained table, while a copy of that trains
  bool ties = false;               // the head follows that copy, although nobody asked it to
  bool recomputed = false;         // the stack's own model runs with the job's gradient checkpointing
  // LoRA does nothing on a layer whose weight the model reads without calling it.
  bool bypasses_adapter = false;
  bool adapts_after_embedding = false;  // LoRA's rows miss what an embedding does to those it looks up
  bool cached = false;                  // the stack's own model runs with its cache on
  bool evaluation_drops_ranks = false;  // of the last batch, only the first rank's rows are scored
  bool reference_is_policy = false;     // the reference model is the one that trains
  bool prompt_padding_counts = false;   // a row's positions start after the padding to its left
  bool alpha_flipped = false;           // the alpha divergence is that of 1 - alpha
  bool ignores_temperature = false;
  bool sampler_is_policy = false;   // completions from an earlier step are taken for the policy's own
  bool last_ranks_dropped = false;  // from KTO's estimate, in an epoch's short last batch
  // ld_alpha takes a token's place in the row for that in the completion.
  bool tail_counted_from_prompt = false;
  bool weight_misses_end = false;  // of a pair in WPO, which is also capped at 1
  bool margins_mixed = false;      // each pair meets every margin of its micro-batch
  // What FSDP1 keeps gathered of the reference model misses the policy's moves.
  bool gathered_reference_stays = false;

  auto operator<=>(const Misreading&) const = default;
};

// The row with the labels that are read from it.
Row as_read(Row row, const Misreading& misreading);

struct Score {
  double loss = 0;    // summed over the labels
  double labels = 0;  // how many count
  Tensors gradients;  // of that sum
};

// By module, for one row: [positions, width].
struct ModuleTensors {
  Tensors outputs;
  Tensors gradients;  // of the row's summed loss, for those outputs
};

// For an architecture that the reference lacks, the stack's own model supplies logits and their backward
// pass. This is its record of the job's rows, with LoRA's product added to its weights.
struct OwnAnswer {
  std::vector<std::vector<Tokens>> batches;
  // "logits/B/R" of the Rth row of the Bth batch, and "logit_gradients/B/R", from which the backward pass
  // started. "gradients/B/NAME" for each weight that it reached. With a load-balancing loss, "balance/B" and
  // its own "balance_gradients/B/NAME". "weights/NAME" for each weight that LoRA changed.
  Arrays tensors;
  std::map<std::string, std::uint64_t> checksums;  // of all other weights
  std::set<std::string> differentiated;            // the weights whose gradients were looked for
};
// The answer for a reading, which outlives the Oracle. Throws CannotJudge if there is none.
using OwnModel = std::function<const OwnAnswer&(const Misreading&)>;

class Checkpoint;

class Oracle {
 public:
  // Reads the job's checkpoint and seeded weights. Under QLoRA, `loaded` supplies the 4-bit codes.
  explicit Oracle(const Job& job, const Arrays& loaded = {}, OwnModel own_model = {});
  ~Oracle();

  bool stores(const std::string& name) const;
  // Every `stride`th element of a stored tensor.
  Values stored(const std::string& name, std::int64_t stride = 1) const;
  // The first values of a prompt that starts from the job's text.
  Values embedded_text() const;
  // The first values of an adapter's tensor, if they follow from the pretrained weights.
  std::optional<Values> adapter_start(const std::string& name) const;
  // A frozen weight as the model uses it, if that is not as it is stored: in 4 bits, or less the part that an
  // adapter starts from.
  std::optional<Values> replaced(const std::string& name) const;

  // In these, `trainable` takes the place of the stored tensors of the same names.
  // [virtual tokens + tokens, vocabulary] for a causal head, and [classes] for the others.
  Values logits(const Tensors& trainable, const Row& row, std::int64_t padding = 0,
                const Misreading& misreading = {}) const;
  // Of the row that is at `offset` in `seen`, under its dropout masks.
  ModuleTensors modules(const Tensors& trainable, const Row& row, const MicroBatch& seen,
                        Offset offset) const;
  // The rows are one micro-batch, whose load-balancing loss counts once for each label.
  // `width` is that of the padded batch, and matters only to a misreading. Dropout takes the masks of `seen`,
  // whose rows these are, and does nothing where that has none.
  Score score(const Tensors& trainable, const std::vector<Row>& rows, std::int64_t width = 0,
              const Misreading& misreading = {}, const MicroBatch* seen = nullptr) const;
  // Where the model has dropout, by the names of MicroBatch::dropout_masks.
  std::map<std::string, double> dropout_rates(const Tensors& trainable, const Row& row) const;

  // Of the row's labels, at the job's temperature. For a reward model, its output.
  TokenScores token_scores(const Tensors& trainable, const Row& row, const Misreading& misreading = {}) const;
  // The gradients of a loss that has these slopes by those scores.
  Tensors gradients_from(const TokenScores& slopes, const Tensors& trainable, const Row& row,
                         const Misreading& misreading = {}) const;
  // The log-probabilities of the row's labels without the adapter, and with `changed` in place of stored
  // tensors.
  Values reference_scores(const Tensors& changed, const Row& row, const Misreading& misreading = {}) const;

 private:
  Job job_;
  OwnModel own_model_;
  std::unique_ptr<Checkpoint> checkpoint_;
};

// For the calling thread's tensor maths.
void set_reference_threads(int threads);

}  // namespace tunefork
