// Reads a causal model's loss from the gradient at its hidden states.
#include <algorithm>

#include "audit/reading.h"

namespace tunefork::audit {
namespace {

// How much of a gradient may lie across the direction that is fitted to it. A wrong label leaves most of it.
constexpr double fit_tolerance = 1e-3;
constexpr std::size_t searched_positions = 8;

Values row_of(const Values& matrix, std::size_t index, std::size_t width) {
  return matrix[std::slice(index * width, width, 1)];
}

std::int64_t flat_position(const PassReading& reading, const Trained& one) {
  return one.row * reading.pass->output.shape[1] + one.position;
}

std::optional<std::int64_t> label_for(Target target, const PassReading& reading, const Trained& one) {
  const RowLayout& row = reading.rows[one.row];
  const std::int64_t column = next_column(reading, one) + (target == Target::own          ? -1
                                                           : target == Target::after_next ? 1
                                                                                          : 0);
  if (column < 0 || column >= std::ssize(row.tokens)) return std::nullopt;
  if (target != Target::loaders_label) return row.tokens[column];
  if (row.labels.size() != row.tokens.size() || !(row.labels[column] >= 0)) return std::nullopt;
  return static_cast<std::int64_t>(row.labels[column]);
}

// Positions whose target is not known yet, each with a label to try.
struct Attempt {
  std::vector<HeadPart> parts;
  std::vector<std::vector<Trained*>> positions;

  void add(const PassReading& reading, Trained& one, std::int64_t label) {
    if (parts.empty() || parts.back().pass != reading.pass) {
      parts.push_back({reading.pass});
      positions.emplace_back();
    }
    parts.back().positions.push_back(flat_position(reading, one));
    parts.back().labels.push_back(label);
    parts.back().weights.push_back(1);
    positions.back().push_back(&one);
  }
};

Attempt attempt_at(Target target, StepReading& step) {
  Attempt attempt;
  for (PassReading& reading : step.passes) {
    for (Trained& one : reading.trained) {
      const std::optional<std::int64_t> label = label_for(target, reading, one);
      if (one.target == Target::unknown && label) attempt.add(reading, one, *label);
    }
  }
  return attempt;
}

// Least squares for gradient = a * direction + b * spread, where `spread` may be empty.
bool fit(const Values& gradient, const Values& direction, const Values& spread, Trained& one) {
  double a = dot(gradient, direction) / dot(direction, direction);
  double b = 0;
  if (spread.size() > 0) {
    const double overlap = dot(direction, spread) / dot(direction, direction);
    const Values across = spread - overlap * direction;
    b = dot(gradient, across) / dot(across, across);
    a -= b * overlap;
  }
  Values rest = gradient - a * direction;
  if (spread.size() > 0) rest -= b * spread;
  if (!(norm(rest) <= fit_tolerance * norm(gradient))) return false;
  one.weight = a + b;
  one.smoothing = b / (a + b);
  return true;
}

// Returns how many positions fit.
std::size_t fit_all(Target target, const Attempt& attempt, const Answer& directions,
                    const Answer* spreads = nullptr) {
  std::size_t fitting = 0;
  for (std::size_t i = 0; i < attempt.parts.size(); ++i) {
    const HeadPart& part = attempt.parts[i];
    const std::size_t width = part.pass->gradient.shape.back();
    const Values gradients = part.pass->gradient.read();
    const Values own = directions.outputs.at(i).read();
    const Values spread = spreads == nullptr ? Values() : spreads->outputs.at(i).read();
    for (std::size_t j = 0; j < part.positions.size(); ++j) {
      Trained& one = *attempt.positions[i][j];
      if (one.target != Target::unknown) continue;
      if (!fit(row_of(gradients, part.positions[j], width), row_of(own, j, width),
               spreads == nullptr ? Values() : row_of(spread, j, width), one))
        continue;
      one.target = target;
      one.label = part.labels[j];
      ++fitting;
    }
  }
  return fitting;
}

bool all_are_known(const StepReading& step) {
  return std::ranges::all_of(step.passes, [](const PassReading& reading) {
    return std::ranges::count(reading.trained, Target::unknown, &Trained::target) == 0;
  });
}

// The first few of the first pass, which tell whether the rest are worth the time.
Attempt sample_of(Attempt attempt) {
  attempt.parts.resize(std::min<std::size_t>(attempt.parts.size(), 1));
  for (HeadPart& part : attempt.parts) {
    const std::size_t count = std::min(part.positions.size(), searched_positions);
    part.positions.resize(count);
    part.labels.resize(count);
    part.weights.resize(count);
  }
  return attempt;
}

// Returns whether any position fits.
bool try_target(Target target, StepReading& step, OwnModel& model, bool bare = false, bool smoothed = false) {
  for (const bool is_sample : {true, false}) {
    const Attempt attempt = is_sample ? sample_of(attempt_at(target, step)) : attempt_at(target, step);
    if (attempt.parts.empty()) return !is_sample;
    std::vector<HeadPart> to_all = attempt.parts;
    for (HeadPart& part : to_all) std::ranges::fill(part.labels, every_token);
    const Answer spreads = smoothed ? model.run_head(to_all, bare) : Answer{};
    if (fit_all(target, attempt, model.run_head(attempt.parts, bare), smoothed ? &spreads : nullptr) == 0)
      return !is_sample;
  }
  return true;
}

// The direction for a label is the mean row of the head, less that label's row.
std::int64_t likeliest_label(const Values& gradient, const Values& mean_row, const Values& head) {
  const std::size_t width = gradient.size();
  std::pair<double, std::int64_t> best{-1, 0};
  for (std::size_t label = 0; label < head.size() / width; ++label) {
    const Values direction = mean_row - row_of(head, label, width);
    best = std::max(best, {std::abs(dot(gradient, direction)) / norm(direction), label});
  }
  return best.second;
}

const Stored* head_weight(const StepReading& step, const Facts& facts) {
  const StoredTensors& weights = step.ranks.front()->updates.front().before;
  for (auto table = facts.tables.rbegin(); table != facts.tables.rend(); ++table) {
    for (const char* name : {"weight", "base_layer.weight"}) {
      if (weights.contains(*table + name)) return &weights.at(*table + name);
    }
  }
  return nullptr;
}

// Returns whether a sample of the positions is trained on other tokens altogether.
bool search_vocabulary(StepReading& step, const Facts& facts, OwnModel& model) {
  Attempt attempt = sample_of(attempt_at(Target::own, step));
  const Stored* weight = head_weight(step, facts);
  if (attempt.parts.empty() || weight == nullptr) return false;
  HeadPart& part = attempt.parts.front();
  const std::size_t width = weight->shape.back();
  const Values head = weight->read();
  const Values directions = model.run_head(attempt.parts).outputs.at(0).read();
  const Values gradients = part.pass->gradient.read();
  for (std::size_t i = 0; i < part.labels.size(); ++i) {
    const Values mean_row = row_of(directions, i, width) + row_of(head, part.labels[i], width);
    part.labels[i] = likeliest_label(row_of(gradients, part.positions[i], width), mean_row, head);
  }
  return fit_all(Target::other, attempt, model.run_head(attempt.parts)) > 0;
}

// The weight that all positions share, if they do.
std::optional<double> common_weight(const StepReading& step) {
  double sum = 0;
  double count = 0;
  for (const PassReading& reading : step.passes) {
    for (const Trained& one : reading.trained) {
      if (count > 0 && std::abs(one.weight * count / sum - 1) > fp32_tolerances.relative / 4)
        return std::nullopt;
      sum += one.weight;
      ++count;
    }
  }
  return sum / count;
}

}  // namespace

StoredTensors head_gradients_of(const std::vector<PassReading>& passes, bool bare, OwnModel& model) {
  std::vector<HeadPart> parts;
  for (const PassReading& reading : passes) {
    HeadPart labelled{reading.pass};
    HeadPart spread{reading.pass};
    for (const Trained& one : reading.trained) {
      for (const auto& [part, label, share] :
           {std::tuple{&labelled, one.label, 1 - one.smoothing}, {&spread, every_token, one.smoothing}}) {
        if (share == 0) continue;
        part->positions.push_back(flat_position(reading, one));
        part->labels.push_back(label);
        part->weights.push_back(one.weight * share);
      }
    }
    parts.insert(parts.end(), {labelled, spread});
  }
  std::erase_if(parts, [](const HeadPart& part) { return part.positions.empty(); });
  return model.run_head(parts, bare).gradients;
}

void read_loss(StepReading& step, const Facts& facts, OwnModel& model) {
  step.loss = Loss::usual;
  step.loss_name = "the cross-entropy of each next token";
  const Attempt next = attempt_at(Target::next, step);
  const Answer directions = model.run_head(next.parts);
  const bool some_fit = fit_all(Target::next, next, directions) > 0;
  if (all_are_known(step) && (directions.gradients.empty() || common_weight(step))) {
    step.head_gradients = directions.gradients;
    step.head_factor = common_weight(step).value_or(1);
    return;
  }
  if (!all_are_known(step) && try_target(Target::next, step, model, false, true)) {
    step.loss_name += ", with label smoothing";
  } else if (!all_are_known(step) && !some_fit && try_target(Target::next, step, model, true)) {
    step.loss = Loss::bare_head;
  }
  for (const Target target : {Target::own, Target::after_next, Target::loaders_label}) {
    for (const bool smoothed : {false, true}) {
      if (!all_are_known(step)) try_target(target, step, model, false, smoothed);
    }
  }
  if (all_are_known(step)) {
    step.head_gradients = head_gradients_of(step.passes, step.loss == Loss::bare_head, model);
    return;
  }
  search_vocabulary(step, facts, model);
  const bool has_wrong_label = std::ranges::any_of(step.passes, [](const PassReading& reading) {
    return std::ranges::any_of(reading.trained, [](const Trained& one) {
      return one.target != Target::next && one.target != Target::unknown;
    });
  });
  step.loss = has_wrong_label ? Loss::wrong_labels : Loss::own;
}

}  // namespace tunefork::audit
