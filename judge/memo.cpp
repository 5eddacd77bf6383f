#include "judge/memo.h"

#include <fmt/ranges.h>

#include <deque>
#include <mutex>
#include <tuple>

#include "base/random.h"

namespace tunefork {
namespace {

// Two unrelated hashes of the bytes, which makes 128 bits.
using Digest = std::pair<std::uint64_t, std::size_t>;
using Key = std::tuple<Digest, std::int64_t, Misreading>;

Digest digest_of(const Tensors& weights, const std::vector<Row>& rows) {
  std::string bytes;
  for (const Row& row : rows) bytes += fmt::format("{}", row.tokens);
  for (const auto& [name, values] : weights)
    bytes.append(name).append(reinterpret_cast<const char*>(std::begin(values)),
                              values.size() * sizeof(double));
  return {stable_hash(bytes), std::hash<std::string>()(bytes)};
}

std::size_t bytes_of(const Score& score) {
  std::size_t bytes = sizeof(Job);
  for (const auto& [name, values] : score.gradients) bytes += values.size() * sizeof(double);
  return bytes;
}

class Memo {
 public:
  explicit Memo(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  std::optional<Score> find(const Key& key, const Job& asked) {
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = scores_.equal_range(key); entry != end; ++entry) {
      if (entry->second.asked == asked) return entry->second.score;
    }
    return std::nullopt;
  }

  void keep(const Key& key, const Job& asked, const Score& score) {
    const std::scoped_lock lock(mutex_);
    if (bytes_of(score) > most_bytes_) return;
    order_.push_back(scores_.emplace(key, Answer{asked, score}));
    for (bytes_ += bytes_of(score); bytes_ > most_bytes_; order_.pop_front())
      bytes_ -= bytes_of(scores_.extract(order_.front()).mapped().score);
  }

 private:
  struct Answer {
    Job asked;
    Score score;
  };
  using Scores = std::multimap<Key, Answer>;

  std::size_t most_bytes_;
  std::mutex mutex_;
  Scores scores_;
  std::deque<Scores::iterator> order_;  // the oldest first
  std::size_t bytes_ = 0;
};

}  // namespace

// Each field is named on its own, never a struct, and the compiler compares the rest. So a new one can cost a
// reuse, and cannot cause a wrong one.
Job without_how_it_runs(Job job) {
  const auto clear = [](auto&... fields) { ((fields = {}), ...); };
  clear(job.rows.count, job.rows.steps, job.batch, job.accumulation, job.epochs, job.max_steps, job.save_step,
        job.resume_devices, job.numerics.precision, job.model.attention, job.model.checkpointing,
        job.model.mapping, job.driver, job.watch, job.follow_up, job.workaround, job.layout.strategy,
        job.layout.devices, job.layout.division.context, job.layout.division.tensors,
        job.layout.division.experts, job.layout.division.shards, job.layout.division.replicas, job.devices,
        job.materials.device_map);
  Loader& loader = job.loader;
  clear(loader.iterable, loader.drop_last, loader.split_batches, loader.even_batches, loader.dispatch);
  OptimizerSettings& optimizer = job.optimizer;
  clear(optimizer.algorithm, optimizer.rate, optimizer.weight_decay, optimizer.beta1, optimizer.beta2,
        optimizer.epsilon, optimizer.clip, optimizer.schedule, optimizer.warmup, optimizer.floor,
        optimizer.power, optimizer.decay_steps);
  clear(job.sharding.shard, job.sharding.wrap, job.sharding.offload, job.sharding.bucket,
        job.sharding.sharded_checkpoint);
  // The files follow from the seed and the shape.
  clear(job.paths.checkpoint, job.paths.seeded, job.paths.tokenizer, job.paths.output, job.paths.restore);
  return job;
}

Score remembered_score(const Job& job, const Oracle& oracle, const Tensors& weights,
                       const std::vector<Row>& rows, std::int64_t width, const Misreading& misreading) {
  // These depend on what the stack supplies: its own model, or its 4-bit codes.
  if (has_own_oracle(job) || job.adapter.method == Method::qlora)
    return oracle.score(weights, rows, width, misreading);
  // Apart, so that a thousand cheap scores do not push out one that took seconds.
  static Memo of_tiny_models(8 << 20);
  static Memo of_real_shapes(128 << 20);
  Memo& memo = job.shape.size == Size::tiny ? of_tiny_models : of_real_shapes;
  Job asked = without_how_it_runs(job);
  asked.materials.data = rows;
  const Key key{digest_of(weights, rows), width, misreading};
  if (std::optional<Score> known = memo.find(key, asked)) return *std::move(known);
  Score score = oracle.score(weights, rows, width, misreading);
  memo.keep(key, asked, score);
  return score;
}

}  // namespace tunefork
