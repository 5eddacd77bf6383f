// Tiny models of the architectures that the reference lacks. The stack builds each once, and then answers the
// judge's questions about it.
#pragma once

#include <functional>
#include <future>
#include <mutex>

#include "records/places.h"
#include "reference/oracle.h"

namespace tunefork {

class Specimen {
 public:
  // Runs one job of one process on the stack.
  using Run = std::function<RankTrace(const Job&)>;

  // For the job's architecture, head and seed. Throws CannotJudge if tunefork's own machinery fails.
  Specimen(const Job& job, const Run& run);

  // Why the job cannot be judged on this model.
  std::optional<std::string> lacks(const Job& job) const;
  // Whether the job's automatic map would not split this model, as when one layer is most of it.
  bool stays_on_one_device(Job job, const Run& run) const;
  // The job with this model's config, parameters, files and LoRA targets.
  Job fitted(Job job) const;
  // An OwnModel for a fitted job. A question that was asked before is not run again.
  Arrays answer(const Job& job, const Question& question, const Run& run);

 private:
  void take_in(const RankTrace& built);

  ScratchFolder folder_;
  std::string problem_;  // why there is no tiny model
  Shape shape_;
  std::vector<std::string> head_;  // the modules that a classifier adds to its base
  bool splits_ = false;
  bool balances_ = false;

  std::mutex asking_;
  std::map<std::string, Arrays> answers_;
};

// Keeps the few specimens that are in use. Any number of threads may share it.
class Specimens {
 public:
  std::shared_ptr<Specimen> of(const Job& job, const Specimen::Run& run);

 private:
  using Kept = std::pair<std::string, std::shared_future<std::shared_ptr<Specimen>>>;
  std::mutex mutex_;
  std::vector<Kept> kept_;  // the newest last
};

}  // namespace tunefork
