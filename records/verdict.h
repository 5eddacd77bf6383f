// A Verdict: the outcome of one case, its evidence and, for a failure, its causes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tunefork {

enum class Outcome {
  pass,
  fail,  // a wrong result
  crash,
  hang,
  unsupported,
  error,  // tunefork could not judge
};

inline constexpr const char* unexplained = "unexplained";

// The comparison that came nearest to its tolerance, or went furthest beyond it.
struct Evidence {
  std::int64_t comparisons = 0;
  std::string quantity;  // "gradient", "update", "logits", ...
  std::string tensor;
  int step = 0;  // from 1; 0 is before training
  int rank = 0;
  double error = 0;  // both relative to the expected tensor
  double tolerance = 0;
};

struct PlottedStep {
  std::optional<double> logged_loss;
  std::optional<double> expected_loss;
  std::optional<int> rows;  // over all ranks; unset for a step that was never taken
  std::optional<int> expected_rows;
};

struct PlottedTensor {
  std::string name;
  double error = 0;
  double tolerance = 0;
};

// Expected beside observed, for a reader. No outcome depends on these.
struct Plots {
  static constexpr std::size_t most_steps = 64;
  static constexpr std::size_t most_tensors = 12;

  std::vector<PlottedStep> steps;
  std::vector<PlottedTensor> tensors;  // of the evidence's comparison, the worst first
};

// How one of a case's claims came out. docs/method.md lists the claims.
struct JudgedClaim {
  std::string id;                    // "precision", "gradients", ...
  Outcome outcome = Outcome::error;  // `error` if its evidence is missing
  std::string summary;               // empty if it holds
  std::vector<std::string> causes;
  double error = 0;  // of a failure, relative to the expected values; 0 if it has no size

  bool operator==(const JudgedClaim&) const = default;
};

struct Verdict {
  Outcome outcome = Outcome::error;
  std::string summary;  // one line
  std::vector<std::string> causes;
  std::vector<std::string> notes;
  std::string passes_with;  // a workaround with which the same job passed
  std::string traceback;
  Evidence evidence;
  Plots plots;
  std::vector<JudgedClaim> claims;  // none in results of release 0.1.0
  std::string remedy;               // what would make an unsupported case run
  std::string plugin;               // the user's file, if the case does not fail this way without it
};

inline bool has_run(Outcome outcome) { return outcome != Outcome::unsupported; }

// Whether the stack is at fault: fail, crash or hang.
inline bool is_failure(Outcome outcome) {
  return outcome == Outcome::fail || outcome == Outcome::crash || outcome == Outcome::hang;
}

}  // namespace tunefork
