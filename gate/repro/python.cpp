#include "gate/repro/python.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <set>

#include "base/places.h"

namespace tunefork {
namespace {

constexpr int columns = 100;

// As many items a line as fit, each with its comma.
std::string filled(const std::vector<std::string>& items, int indent) {
  std::string text;
  std::size_t column = columns;
  for (const std::string& item : items) {
    const bool has_lines = item.find('\n') != std::string::npos;
    const bool fits = !has_lines && column + item.size() + 2 <= columns;
    text += (fits ? " " : "\n" + std::string(indent, ' ')) + item + ",";
    column = has_lines ? columns : (fits ? column + 1 : indent) + item.size() + 1;
  }
  return text;
}

// `opening` holds all that comes before the items on its line.
std::string enclosed(const std::string& opening, const std::vector<std::string>& items, char closing,
                     int indent) {
  std::string line = fmt::format("{}{}{}", opening, fmt::join(items, ", "), closing);
  if (indent + line.size() < columns && line.find('\n') == std::string::npos) return line;
  return opening + filled(items, indent + 4) + "\n" + std::string(indent, ' ') + closing;
}

std::string literal(const std::string& before, const OrderedJson& value, int indent) {
  if (value.is_null()) return before + "None";
  if (value.is_boolean()) return before + (value ? "True" : "False");
  if (!value.is_structured()) return before + value.dump();
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back(literal(value.is_object() ? OrderedJson(key).dump() + ": " : "", item, indent + 4));
  return value.is_object() ? enclosed(before + "{", items, '}', indent)
                           : enclosed(before + "[", items, ']', indent);
}

std::string source(const std::string& before, const OrderedJson& tree, int indent) {
  if (tree.contains("value")) return literal(before, tree.at("value"), indent);
  if (tree.contains("name")) return before + tree.at("name").get<std::string>();
  std::vector<std::string> items;
  for (const OrderedJson& argument : tree.at("arguments")) items.push_back(source("", argument, indent + 4));
  for (const auto& [keyword, value] : tree.at("keywords").items())
    items.push_back(source(keyword + "=", value, indent + 4));
  return enclosed(before + tree.at("call").get<std::string>() + "(", items, ')', indent);
}

std::string statement(const std::string& target, const OrderedJson& tree, int indent) {
  return std::string(indent, ' ') + source(target.empty() ? "" : target + " = ", tree, indent) + "\n";
}

std::vector<std::string> matches(std::string_view text, const RE2& pattern) {
  std::vector<std::string> found;
  absl::string_view rest(text.data(), text.size());
  for (std::string match; RE2::FindAndConsume(&rest, pattern, &match);) found.push_back(match);
  return found;
}

std::string imports_of(const std::string& code, std::initializer_list<const char*> modules) {
  std::string lines;
  for (const char* module : modules) {
    if (RE2::PartialMatch(code, R"([\s(\[{=*@])" + RE2::QuoteMeta(module) + R"(\.\w)"))
      lines += fmt::format("import {}\n", module);
  }
  return lines;
}

}  // namespace

std::string python_source(const Expression& expression, int indent) {
  return source("", expression.tree, indent);
}

std::string python_statement(const std::string& target, const Expression& value, int indent) {
  return statement(target, value.tree, indent);
}

std::string python_statements(const Calls& calls, std::initializer_list<Stage> stages, int indent) {
  std::string lines;
  for (const Stage stage : stages) {
    for (const OrderedJson& own : calls.statements(stage))
      lines += statement(own.at("target"), own.at("value"), indent);
  }
  return lines;
}

Prelude prelude_for(const std::string& script) {
  static const RE2 defined(R"((?m)^(?:def|class) (\w+))");
  static const RE2 named_import(R"((?m)^from ([a-z][a-z.]*) import )");
  Prelude prelude;
  std::map<std::string, std::set<std::string>> names;  // by the module that they come from
  for (const fs::path& file :
       std::set<fs::path>(fs::directory_iterator(resource("drivers/tunefork_drivers/user_code")), {})) {
    if (file.extension() != ".py") continue;
    const std::string text = read_file(file);
    const auto is_called = [&](const std::string& name) {
      return RE2::PartialMatch(script, R"(\b)" + name + R"(\()");
    };
    if (std::ranges::none_of(matches(text, defined), is_called)) continue;
    prelude.definitions += text.substr(text.find("\n\n\n") + 1);
    for (const std::string& module : matches(text, named_import)) {
      const std::string listed = matches(text, "(?m)^from " + module + " import (.*)").at(0);
      for (const std::string& name : matches(listed, R"((\w+))")) names[module].insert(name);
    }
  }
  const std::string code = prelude.definitions + script;
  prelude.standard_imports =
      imports_of(code, {"collections", "copy", "dataclasses", "faulthandler", "importlib", "itertools",
                        "math", "operator", "os", "re", "sys", "tempfile", "traceback"});
  for (const auto& [module, own] : names)
    prelude.standard_imports += fmt::format("from {} import {}\n", module, fmt::join(own, ", "));
  prelude.library_imports = imports_of(
      code, {"accelerate", "bitsandbytes", "datasets", "deepspeed", "kernels", "peft", "tokenizers", "torch",
             "torch.distributed.fsdp", "torch.nn.attention", "transformers", "trl"});
  return prelude;
}

}  // namespace tunefork
