#include "suites/space/space.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <ranges>

#include "records/settings.h"
#include "reference/model.h"
#include "reference/optimizer.h"
#include "suites/space/rules.h"
#include "suites/table.h"

namespace tunefork::space {
namespace {

constexpr std::size_t longest_scenario = 220;
constexpr const char* requirement = "combinations";

// Unlike the hand-written cases' plain job, it can show a fault in a divisor or in what a step leaves behind.
Job plain_job() { return {.rows = suites::ragged_steps(2), .layout = {.devices = 2}}; }

Axis model_axis() {
  Axis axis{"model"};
  for (const Architecture architecture : every<Architecture>()) {
    for (const KnownShape& shape : model_of(architecture).shapes) {
      const std::string id = shape.real.id;
      if (shape.real.size != Size::published && why_left_out("model=" + id).empty())
        axis.values.push_back({"model=" + id, [id](Job& job) { job.shape.id = id; }});
    }
  }
  return axis;
}

Axis axis_of(const JobSetting& setting) {
  const nlohmann::json plain = setting.field.get(plain_job());
  std::vector<nlohmann::json> values{plain, setting.field.get(Job{})};
  values.insert(values.end(), setting.values.begin(), setting.values.end());
  Axis axis{setting.name};
  for (const nlohmann::json& value : values) {
    const std::string id = id_of(setting, value);
    if (std::ranges::count(axis.values, id, &Value::id) == 0 && (value == plain || why_left_out(id).empty()))
      axis.values.push_back({id, [&setting, value](Job& job) { setting.field.set(job, value); }});
  }
  return axis;
}

std::vector<Axis> gather_axes() {
  std::vector<Axis> all{model_axis()};
  for (const JobSetting& setting : job_settings()) {
    if (Axis axis = axis_of(setting); axis.values.size() > 1) all.push_back(std::move(axis));
  }
  return all;
}

bool has_own_segment(int axis) {
  const std::string& name = axes()[axis].name;
  return name == "model" || name == "method" || name == "strategy" || name == "devices" ||
         name.ends_with("-ranks");
}

// In the alphabet's order, which a new setting does not disturb.
std::string scenario_of(const Point& point) {
  std::vector<std::string_view> ids;
  for (const Choice& choice : choices_in(point)) {
    if (!has_own_segment(choice.axis)) ids.emplace_back(id_of(choice));
  }
  std::ranges::sort(ids);
  return ids.empty() ? "plain" : fmt::to_string(fmt::join(ids, "+"));
}

// Sets what its choices take for granted.
Job completed(Job job) {
  if (job.layout.strategy == Strategy::single) job.layout.devices = 1;
  if (job.layout.strategy == Strategy::split && job.model.mapping == Mapping::none)
    job.model.mapping = Mapping::in_order;
  if (job.loader.iterable && job.max_steps == 0) job.max_steps = total_steps(job);
  if (resumes(job) && job.save_step == 0) job.save_step = 1;
  if (optimizer_of(job.optimizer).has_moments) job.optimizer.rate /= 10;  // its steps are the rate itself
  if (job.objective.head == Head::regression) job.optimizer.rate /= 10;   // or it diverges
  if (job.alignment.grpo.kl > 0) job.optimizer.rate /= 10;                // or its exponential overflows
  if (job.adapter.start == Start::orthogonal) job.adapter.rank += job.adapter.rank % 2;
  job.numerics.low_loss_scale =
      job.numerics.precision == Precision::fp16_autocast;  // or every step may be skipped
  if (job.driver == Driver::trl && !is_aligning(job)) job.rows.edge_case = RowEdgeCase::ends_with_eos;
  if (is_aligning(job)) job = suites::with_objective(job);
  if (trains_whole_text(job.sft.format)) job.rows.labels = Labels::all;
  return job;
}

std::vector<std::string> layout_choices(const std::string& layout) {
  static const std::map<std::string, std::vector<std::string>> divided{
      {"tp2", {"strategy=sharded-on-loading", "tensor-ranks=2"}},
      {"ep2", {"strategy=sharded-on-loading", "expert-ranks=2"}},
      {"tp2+ep2", {"strategy=sharded-on-loading", "tensor-ranks=2", "expert-ranks=2"}},
      {"cp2", {"strategy=fsdp2", "context-ranks=2"}},
      {"sp2", {"strategy=zero3", "context-ranks=2"}}};
  if (divided.contains(layout)) return divided.at(layout);
  for (const Strategy strategy : every<Strategy>()) {
    std::string devices;
    const std::string prefix(parallelism_of({strategy}).prefix);
    if (strategy != Strategy::single && RE2::FullMatch(layout, prefix + R"((\d+))", &devices))
      return {"strategy=" + dashed(strategy), "devices=" + devices};
  }
  if (layout != "single")
    throw BadInput(fmt::format("'{}' is no layout such as single, ddp2, fsdp2x2 or zero3x2", layout));
  return {};
}

Point point_of(const std::string& id) {
  std::string scenario;
  std::string model;
  std::string method;
  std::string layout;
  if (!RE2::FullMatch(id, "[^/]+/([^/]+)/([^/]+)/([^/]+)/([^/]+)", &scenario, &model, &method, &layout))
    throw BadInput("an id is suite/scenario/model/method/layout");
  std::vector<std::string> ids = layout_choices(layout);
  ids.insert(ids.end(), {"model=" + model, "method=" + method});
  for (const auto part : std::views::split(scenario, '+')) {
    if (scenario != "plain") ids.emplace_back(part.begin(), part.end());
  }
  Point point = plain_point();
  std::vector<bool> given(point.size());
  for (const std::string& own : ids) {
    const auto [axis, value] = choice_named(own);
    if (given[axis]) throw BadInput(fmt::format("it gives '{}' twice", axes()[axis].name));
    given[axis] = true;
    point[axis] = value;
  }
  if (const Rule* rule = broken_rule(point, Crashes::allowed))
    throw BadInput(fmt::format("{}: {}", fmt::join(choices_behind(*rule, point), " with "), rule->why));
  return point;
}

}  // namespace

const std::vector<Axis>& axes() {
  static const std::vector<Axis> all = gather_axes();
  return all;
}

int axis_named(std::string_view name) {
  const auto found = std::ranges::find(axes(), name, &Axis::name);
  return found == axes().end() ? -1 : static_cast<int>(found - axes().begin());
}

const std::string& id_of(const Choice& choice) { return axes()[choice.axis].values[choice.value].id; }

Choice choice_named(const std::string& id) {
  static const auto by_id = [] {
    std::map<std::string, Choice> all;
    for (int axis = 0; axis < std::ssize(axes()); ++axis) {
      for (int value = 0; value < std::ssize(axes()[axis].values); ++value)
        all[id_of({axis, value})] = {axis, value};
    }
    return all;
  }();
  if (const auto found = by_id.find(id); found != by_id.end()) return found->second;
  if (const std::string why = why_left_out(id); !why.empty())
    throw BadInput(fmt::format("'{}' is not combined with other settings: {}", id, why));
  const int axis = axis_named(id.substr(0, id.find('=')));
  if (axis < 0) throw BadInput(fmt::format("'{}' is no setting; docs/exploring.md lists them", id));
  throw BadInput(fmt::format("'{}' is none of {}", id,
                             fmt::join(axes()[axis].values | std::views::transform(&Value::id), ", ")));
}

Point plain_point() { return Point(axes().size()); }

std::vector<Choice> choices_in(const Point& point) {
  std::vector<Choice> choices;
  for (int axis = 0; axis < std::ssize(point); ++axis) {
    if (point[axis] != 0) choices.push_back({axis, point[axis]});
  }
  return choices;
}

Case case_at(const std::string& suite, const Point& point) {
  Job job = plain_job();
  axes().front().values.front().set(job);
  for (const auto [axis, value] : choices_in(point)) axes()[axis].values[value].set(job);
  job = completed(job);
  Case entry =
      suites::cases({{"", requirement, job}}, {job.shape.id}, {job.adapter.method}, {job.layout}).front();
  entry.id = suite + "/" + scenario_of(point) + entry.id.substr(entry.id.find('/'));
  return entry;
}

bool has_short_id(const Point& point) { return scenario_of(point).size() <= longest_scenario; }

bool is_id_of_a_point(const std::string& id) {
  return (id.starts_with("explore/") || id.starts_with("pairs/")) && id.find('*') == std::string::npos;
}

Point point_named(const std::string& id) try { return point_of(id); } catch (const BadInput& error) {
  throw BadInput(fmt::format("there is no case '{}': {}", id, error.what()));
}

}  // namespace tunefork::space
