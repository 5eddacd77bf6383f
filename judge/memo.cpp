#include "judge/memo.h"

#include <deque>
#include <mutex>
#include <tuple>

#include "fixtures/random.h"

namespace tunefork {
namespace {

// Two unrelated hashes of the bytes, which makes 128 bits.
using Digest = std::pair<std::uint64_t, std::size_t>;
using Key = std::tuple<Digest, std::int64_t, Misreading>;

// A field stays in unless it is named here, so a new one can cost a reuse but never cause a wrong one.
Job without_how_it_runs(Job job) {
  job.rows = {.count = 1};
  job.batch = job.accumulation = job.epochs = 1;
  job.max_steps = job.save_step = job.resume_devices = 0;
  job.loader = {};
  job.optimizer = {};
  job.precision = {};
  job.attention = {};
  job.checkpointing = {};
  job.sharding = {};
  job.mapping = {};
  job.driver = {};
  job.watch = {};
  job.sequel = {};
  job.workaround = {};
  job.layout = {};
  job.devices = {};
  job.device_map = {};
  job.paths = {};
  return job;
}

Digest digest_of(const Job& job, const Tensors& weights, const std::vector<Row>& rows) {
  Job asked = without_how_it_runs(job);
  asked.data = rows;
  std::string bytes = to_json_text(asked);
  for (const auto& [name, values] : weights)
    bytes.append(name).append(reinterpret_cast<const char*>(std::begin(values)),
                              values.size() * sizeof(double));
  return {stable_hash(bytes), std::hash<std::string>()(bytes)};
}

std::size_t bytes_of(const Score& score) {
  std::size_t bytes = 0;
  for (const auto& [name, values] : score.gradients) bytes += values.size() * sizeof(double);
  return bytes;
}

class Memo {
 public:
  explicit Memo(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  std::optional<Score> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return scores_.contains(key) ? std::optional(scores_.at(key)) : std::nullopt;
  }

  void keep(const Key& key, const Score& score) {
    const std::scoped_lock lock(mutex_);
    if (bytes_of(score) > most_bytes_ || !scores_.try_emplace(key, score).second) return;
    order_.push_back(key);
    for (bytes_ += bytes_of(score); bytes_ > most_bytes_; order_.pop_front())
      bytes_ -= bytes_of(scores_.extract(order_.front()).mapped());
  }

 private:
  std::size_t most_bytes_;
  std::mutex mutex_;
  std::map<Key, Score> scores_;
  std::deque<Key> order_;  // the oldest first
  std::size_t bytes_ = 0;
};

}  // namespace

Score remembered_score(const Job& job, const Oracle& oracle, const Tensors& weights,
                       const std::vector<Row>& rows, std::int64_t width, const Misreading& misreading) {
  // These depend on what the stack supplies: its own model, or its 4-bit codes.
  if (has_own_oracle(job) || job.adapter.method == Method::qlora)
    return oracle.score(weights, rows, width, misreading);
  // Apart, so that a thousand cheap scores do not push out one that took seconds.
  static Memo of_tiny_models(8 << 20);
  static Memo of_real_shapes(128 << 20);
  Memo& memo = job.shape.size == Size::tiny ? of_tiny_models : of_real_shapes;
  const Key key{digest_of(job, weights, rows), width, misreading};
  if (std::optional<Score> known = memo.find(key)) return *std::move(known);
  Score score = oracle.score(weights, rows, width, misreading);
  memo.keep(key, score);
  return score;
}

}  // namespace tunefork
