// Calls of the libraries under test, as plain data. A driver makes them, its Trace records them, and `repro`
// prints them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace tunefork {

// Order matters in a device map, and to whoever reads a reproducer.
using OrderedJson = nlohmann::ordered_json;

// {"value": DATA}, {"name": "torch.float32"}, or {"call": "len", "arguments": [...], "keywords": {...}}.
// Data is never read as a name or a call, whatever it holds.
struct Expression {
  Expression() = default;
  template <std::convertible_to<OrderedJson> Data>
  Expression(const Data& data) {  // NOLINT(google-explicit-constructor)
    tree["value"] = data;
  }

  OrderedJson tree;
};

class Keywords {
 public:
  Keywords() = default;
  Keywords(std::initializer_list<std::pair<const char*, Expression>> keywords);

  void set(const std::string& keyword, const Expression& value) { tree_[keyword] = value.tree; }
  void set_if(bool needed, const std::string& keyword, const Expression& value);
  void update(const Keywords& others) { tree_.update(others.tree_); }
  const OrderedJson& tree() const { return tree_; }

 private:
  OrderedJson tree_ = OrderedJson::object();
};

// A dotted name. It starts with a library, or with what a statement or the driver has named.
Expression named(const std::string& name);
Expression call(const std::string& function, const std::vector<Expression>& arguments = {},
                const Keywords& keywords = {});

// What a driver does in one go. Between stages, it attaches its observers.
enum class Stage {
  devices,  // shims and switches of torch
  kernel,   // names `kernel`, a context in which the job runs
  data,     // names `rows`, their `collator`, and the class `Model`
  setup,    // what must come before the model
  model,    // names `model`
  adapter,  // wraps it
  trainer,  // names `trainer`
  run,      // trains, or gives the predictions or metrics
  save,
  merge,  // names `model` again
};

class Calls {
 public:
  Calls() = default;
  // From the text of tree().
  explicit Calls(const std::string& text) : tree_(OrderedJson::parse(text)) {}

  // Set before any stage, where a launcher would have.
  void set_variable(const std::string& name, const std::string& value) { tree_["variables"][name] = value; }
  // `target` is a dotted name, or empty if the value is not kept.
  void add(Stage stage, const std::string& target, const Expression& value);

  const OrderedJson& variables() const { return tree_.at("variables"); }
  // Each is {"target": "model", "value": EXPRESSION}.
  OrderedJson statements(Stage stage) const;
  const OrderedJson& tree() const { return tree_; }

 private:
  OrderedJson tree_{{"variables", OrderedJson::object()}, {"stages", OrderedJson::object()}};
};

}  // namespace tunefork
