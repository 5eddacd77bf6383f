#include "stacks/toml.h"

#include <fmt/format.h>

#include "base/places.h"
#include "stacks/installers.h"

namespace tunefork {

Toml read_toml(const fs::path& file) {
  static const fs::path python = python_with_tomllib();
  const ScratchFolder scratch;
  write_file(scratch.path() / "text", read_text(file));
  const Finished ran =
      run_program({{python, "-I", "-S", "-B", resource("stacks/toml_as_json.py"), scratch.path() / "text"}});
  const Toml answer = Toml::parse(last_lines(ran.output, 1), nullptr, false);
  if (answer.contains("document")) return answer["document"];
  if (answer.contains("error"))
    throw BadInput(fmt::format("{} is not TOML: {}", file.string(), text_at(answer, {"error"})));
  throw CannotJudge(
      fmt::format("{} could not read {}: {}", python.string(), file.string(), last_lines(ran.output, 1)));
}

const Toml& value_at(const Toml& table, std::initializer_list<const char*> keys) {
  static const Toml none;
  const Toml* value = &table;
  for (const char* key : keys) value = value->contains(key) ? &value->at(key) : &none;
  return *value;
}

std::string text_at(const Toml& table, std::initializer_list<const char*> keys) {
  const Toml& value = value_at(table, keys);
  return value.is_null() ? "" : value.get<std::string>();
}

}  // namespace tunefork
