// Shazeer and Stern, "Adafactor: Adaptive Learning Rates with Sublinear Memory Cost", algorithms 4 and 5.
// As under Trainer, the step size is the learning rate itself, and not relative to the weights.
#include "reference/optimizer.h"

namespace tunefork::definitions {
namespace {

constexpr double least_square = 1e-30;  // the paper's first epsilon

double mean_of(const Values& values) { return values.sum() / static_cast<double>(values.size()); }

Values running_mean(OptimizerState& state, const std::string& name, const Values& latest) {
  const double kept = 1 - std::pow(state.updates, -0.8);
  Values& mean = state.moments.try_emplace(name, latest.size()).first->second;
  return mean = kept * mean + (1 - kept) * latest;
}

// Of a matrix, only the means of the rows and of the columns are kept.
Values factored_squares(const Values& squares, OptimizerState& state) {
  const std::size_t height = state.shape[0];
  const std::size_t width = state.shape[1];
  Values by_row(height);
  Values by_column(width);
  for (std::size_t i = 0; i < height; ++i) by_row[i] = mean_of(squares[std::slice(i * width, width, 1)]);
  for (std::size_t j = 0; j < width; ++j) by_column[j] = mean_of(squares[std::slice(j, height, width)]);
  const Values rows = running_mean(state, "rows", by_row);
  const Values columns = running_mean(state, "columns", by_column);
  const double whole = mean_of(rows);
  Values estimate(squares.size());
  for (std::size_t i = 0; i < height; ++i)
    estimate[std::slice(i * width, width, 1)] = rows[i] / whole * columns;
  return estimate;
}

Values adafactor_direction(const OptimizerSettings&, const Values& gradient, OptimizerState& state) {
  const Values squares = gradient * gradient + least_square;
  state.divisor = std::sqrt(state.shape.size() == 2 ? factored_squares(squares, state)
                                                    : running_mean(state, "all", squares));
  // An update whose root mean square is above 1 is scaled down to that.
  state.divisor *= std::max(1.0, std::sqrt(mean_of(std::pow(gradient / state.divisor, 2.0))));
  // In a matrix a zero is a row that nothing used. In a bias of keys it is a sum that cancels, where fp32
  // leaves noise.
  if (state.shape.size() == 2) state.divisor[gradient == 0.0] = INFINITY;
  return gradient / state.divisor;
}

}  // namespace

Optimizer adafactor() {
  return {.name = "adafactor",
          .plain_class = "transformers.Adafactor",
          .has_moments = true,
          .needs = [](const Job&) { return Needs{Feature::optimizer("adafactor")}; },
          .plain_arguments =
              [](const OptimizerSettings&) {
                return Keywords{{"scale_parameter", false}, {"relative_step", false}};
              },
          .direction = adafactor_direction};
}

}  // namespace tunefork::definitions
