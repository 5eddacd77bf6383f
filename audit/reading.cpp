// Runs a step's documents through the reference.
#include "audit/reading.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"

namespace tunefork::audit {
namespace {

using nlohmann::json;

// Eager attention keeps a number for each pair of tokens, in each head of each layer.
constexpr std::size_t longest_for_eager = 512;

template <class Number>
std::vector<Number> part_of(const std::vector<Number>& row, const Document& document) {
  return {row.begin() + static_cast<std::ptrdiff_t>(document.begin),
          row.begin() + static_cast<std::ptrdiff_t>(document.end)};
}

std::vector<std::int64_t> columns_of(const Pass& pass, const Document& document) {
  const std::size_t prompt = virtual_tokens(pass);
  std::vector<std::int64_t> columns(prompt + document.end - document.begin);
  const auto own = columns.begin() + static_cast<std::ptrdiff_t>(prompt);
  std::iota(columns.begin(), own, 0);
  std::iota(own, columns.end(), prompt + document.begin);
  return columns;
}

RowToRun alone(const PassReading& reading, int row, const Document& document) {
  const RowLayout& layout = reading.rows[row];
  const Inputs& given = reading.pass->inputs;
  Tokens mask;
  for (const bool is_padding : part_of(layout.is_padding, document)) mask.push_back(is_padding ? 0 : 1);
  json inputs{
      {"input_ids", part_of(layout.tokens, document)}, {"attention_mask", mask}, {"use_cache", false}};
  if (!given.types.empty()) inputs["token_type_ids"] = part_of(given.types[row], document);
  // Across padding inside a document, the positions are the caller's choice.
  if (!given.positions.empty() && std::ranges::count(mask, 0) > 0)
    inputs["position_ids"] = part_of(given.positions[row], document);
  return {inputs, reading.pass, row, columns_of(*reading.pass, document)};
}

RowToRun as_given(const PassReading& reading, int row) {
  const Inputs& given = reading.pass->inputs;
  json inputs{{"input_ids", given.tokens[row]}, {"use_cache", reading.pass->cached}};
  if (!given.mask.empty()) inputs["attention_mask"] = given.mask[row];
  if (!given.positions.empty()) inputs["position_ids"] = given.positions[row];
  if (!given.types.empty()) inputs["token_type_ids"] = given.types[row];
  return {inputs, reading.pass, row, columns_of(*reading.pass, {0, given.tokens[row].size()})};
}

// Over the positions that are not padding.
double distance_of(const PassReading& reading, const RowToRun& row, const Values& observed,
                   const Stored& answer) {
  const Values expected = answer.read();
  const std::size_t width = reading.pass->output.shape.back();
  const std::size_t first = observed.size() / reading.rows.size() * row.row;
  const std::size_t prompt = virtual_tokens(*reading.pass);
  const bool is_classifier = reading.pass->output.shape.size() == 2;
  if (expected.size() != width * (is_classifier ? 1 : row.columns.size()))
    throw CannotJudge("the stack's own model gives another shape than the program's");
  double squares = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size() / width; ++i) {
    const std::size_t column = is_classifier ? 0 : row.columns[i];
    if (!is_classifier && column >= prompt && reading.rows[row.row].is_padding[column - prompt]) continue;
    for (std::size_t j = 0; j < width; ++j) {
      squares += std::pow(observed[first + column * width + j] - expected[i * width + j], 2);
      size += std::pow(expected[i * width + j], 2);
    }
  }
  // A classifier's few logits can all be near zero by chance.
  return std::sqrt(squares / std::max(size, is_classifier ? 1e-3 : 1e-30));
}

std::vector<RowToRun> documents_of(const PassReading& reading) {
  std::vector<RowToRun> rows;
  for (int row = 0; row < std::ssize(reading.rows); ++row) {
    for (const Document& document : reading.rows[row].documents)
      rows.push_back(alone(reading, row, document));
  }
  return rows;
}

// Whether the documents alone cannot give the pass's gradients.
bool needs_whole_rows(const PassReading& reading) {
  for (const std::vector<double>& row : reading.distances) {
    if (std::ranges::any_of(row, [](double distance) { return !(distance <= forward_tolerance); }))
      return true;
  }
  const auto prompt = static_cast<std::int64_t>(virtual_tokens(*reading.pass));
  return reading.pass->output.shape.size() == 3 &&
         std::ranges::any_of(reading.trained, [&](const Trained& one) {
           return one.position >= prompt && reading.rows[one.row].is_padding[one.position - prompt];
         });
}

std::vector<RowToRun> rows_for_gradients(const PassReading& reading) {
  if (!needs_whole_rows(reading)) return documents_of(reading);
  std::vector<RowToRun> rows;
  rows.reserve(reading.rows.size());
  for (int row = 0; row < std::ssize(reading.rows); ++row) rows.push_back(as_given(reading, row));
  return rows;
}

struct Ran {
  Answer answer;
  std::vector<std::vector<std::pair<int, double>>> distances;  // of each pass: a row, and how far
  double largest = 0;
};

Ran run(const std::vector<PassReading>& passes, std::vector<RowToRun> (*rows_of)(const PassReading&),
        const std::string& attention, OwnModel& model) {
  std::vector<RowToRun> all;
  for (const PassReading& reading : passes) std::ranges::move(rows_of(reading), std::back_inserter(all));
  Ran ran{model.run_rows(all, attention)};
  std::size_t index = 0;
  for (const PassReading& reading : passes) {
    const Values observed = reading.pass->output.read();
    ran.distances.emplace_back();
    for (; index < all.size() && all[index].pass == reading.pass; ++index) {
      const double distance = distance_of(reading, all[index], observed, ran.answer.outputs.at(index));
      ran.distances.back().emplace_back(all[index].row, distance);
      if (!(distance <= ran.largest)) ran.largest = std::isnan(distance) ? INFINITY : distance;
    }
  }
  return ran;
}

std::string attention_for_gradients(const StepReading& step, const Facts& facts) {
  return std::ranges::any_of(step.passes, needs_whole_rows) ? facts.attention : step.attention;
}

void find_trained(PassReading& reading) {
  const Values gradient = reading.pass->gradient.read();
  const std::size_t width = reading.pass->gradient.shape.back();
  const std::size_t positions = gradient.size() / width / reading.rows.size();
  for (std::size_t i = 0; i < gradient.size() / width; ++i) {
    if (std::any_of(&gradient[i * width], &gradient[i * width] + width, [](double own) { return own != 0; }))
      reading.trained.push_back({static_cast<int>(i / positions), static_cast<std::int64_t>(i % positions)});
  }
}

// Only the first are known where the loss is the program's own.
Tensors joined(const StepReading& step, const StoredTensors& body, const StoredTensors& head, double factor) {
  Tensors sum = read_all(body);
  add_scaled(sum, read_all(head), factor);
  if (step.loss == Loss::own || step.loss == Loss::wrong_labels)
    std::erase_if(sum, [&](const auto& entry) { return step.head.contains(entry.first); });
  return sum;
}

}  // namespace

Reading lay_out(const std::vector<const Observation*>& ranks) {
  Reading reading{ranks};
  for (const Step& first : ranks.front()->steps) {
    StepReading step{first.number};
    for (const Observation* rank : ranks) {
      const auto own = std::ranges::find(rank->steps, first.number, &Step::number);
      if (own == rank->steps.end()) break;
      step.ranks.push_back(&*own);
      for (const Pass& pass : own->passes) {
        step.passes.push_back({rank->facts.rank / rank->facts.sharers, &pass,
                               layouts_of(pass, rank->batches, reading.facts())});
        find_trained(step.passes.back());
      }
    }
    if (step.ranks.size() == ranks.size()) reading.steps.push_back(std::move(step));
  }
  return reading;
}

void run_documents(StepReading& step, const Facts& facts, OwnModel& model) {
  const bool is_long = std::ranges::any_of(step.passes, [](const PassReading& reading) {
    return std::ranges::any_of(reading.rows, [](const RowLayout& row) {
      return std::ranges::any_of(row.documents,
                                 [](const Document& own) { return own.end - own.begin > longest_for_eager; });
    });
  });
  step.attention = is_long ? facts.attention : "eager";
  Ran ran = run(step.passes, documents_of, step.attention, model);
  step.without_gradients.clear();
  for (std::size_t i = 0; i < step.passes.size(); ++i) {
    step.passes[i].distances.assign(step.passes[i].rows.size(), {});
    for (const auto& [row, distance] : ran.distances[i]) step.passes[i].distances[row].push_back(distance);
  }
  step.has_documents_as_alone = ran.largest <= forward_tolerance;
  step.outside_body = ran.answer.head;
  if (facts.head != HeadKind::classifier) step.head = ran.answer.head;
  if (std::ranges::any_of(step.passes, needs_whole_rows)) {
    ran = run(step.passes, rows_for_gradients, facts.attention, model);
    if (ran.largest > forward_tolerance)
      step.without_gradients = "the reference cannot repeat the program's forward pass";
  }
  step.body_gradients = ran.answer.gradients;
}

double distance_with(const std::string& attention, const StepReading& step, OwnModel& model) {
  return run(step.passes, documents_of, attention, model).largest;
}

Tensors gradients_of(const StepReading& step, const std::function<bool(const PassReading&)>& counts,
                     const Facts& facts, OwnModel& model) {
  std::vector<PassReading> some;
  std::ranges::copy_if(step.passes, std::back_inserter(some), counts);
  const StoredTensors body =
      run(some, rows_for_gradients, attention_for_gradients(step, facts), model).answer.gradients;
  return joined(step, body,
                step.head_gradients.empty() ? StoredTensors{}
                                            : head_gradients_of(some, step.loss == Loss::bare_head, model),
                1);
}

Tensors expected_gradients(const StepReading& step) {
  return joined(step, step.body_gradients, step.head_gradients, step.head_factor);
}

std::int64_t next_column(const PassReading& pass, const Trained& trained) {
  return trained.position + 1 - static_cast<std::int64_t>(virtual_tokens(*pass.pass));
}

}  // namespace tunefork::audit
