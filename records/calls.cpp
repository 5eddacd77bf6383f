#include "records/calls.h"

#include "base/enums.h"

namespace tunefork {

Keywords::Keywords(std::initializer_list<std::pair<const char*, Expression>> keywords) {
  for (const auto& [keyword, value] : keywords) set(keyword, value);
}

void Keywords::set_if(bool needed, const std::string& keyword, const Expression& value) {
  if (needed) set(keyword, value);
}

Expression named(const std::string& name) {
  Expression expression;
  expression.tree["name"] = name;
  return expression;
}

Expression call(const std::string& function, const std::vector<Expression>& arguments,
                const Keywords& keywords) {
  Expression expression;
  expression.tree = {{"call", function}, {"arguments", OrderedJson::array()}, {"keywords", keywords.tree()}};
  for (const Expression& argument : arguments) expression.tree["arguments"].push_back(argument.tree);
  return expression;
}

void Calls::add(Stage stage, const std::string& target, const Expression& value) {
  tree_["stages"][dashed(stage)].push_back(OrderedJson{{"target", target}, {"value", value.tree}});
}

OrderedJson Calls::statements(Stage stage) const {
  return tree_.at("stages").value(dashed(stage), OrderedJson::array());
}

}  // namespace tunefork
