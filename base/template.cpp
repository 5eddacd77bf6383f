#include "base/template.h"

#include <re2/re2.h>

#include <inja/inja.hpp>

namespace tunefork {

std::string render(const fs::path& file, const nlohmann::json& values, Escaping escaping) {
  inja::Environment environment;
  // inja's own trimming also eats the space that follows a statement inside a line.
  const auto parse = [&](const fs::path& path) {
    std::string text = read_text(path);
    RE2::GlobalReplace(&text, R"((?m)^ *(\{%[^%\n]*%\})\n)", "\\1");
    return environment.parse(text);
  };
  environment.set_html_autoescape(escaping == Escaping::html);
  environment.set_search_included_templates_in_files(false);
  environment.set_include_callback(
      [&](const fs::path&, const std::string& name) { return parse(file.parent_path() / name); });
  return environment.render(parse(file), values);
}

}  // namespace tunefork
