#include <fmt/format.h>

#include "base/places.h"
#include "base/template.h"
#include "reports/page/views.h"
#include "reports/reports.h"

namespace tunefork {
namespace {

// With no "<" in it, nothing can close its element.
std::string inert(const nlohmann::json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text;
}

}  // namespace

std::string to_html(const Results& results) {
  const fs::path folder = resource("reports/page");
  std::string scripts;
  for (const auto& [id, json] : data_of(results))
    scripts += fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id, inert(json));
  scripts += "<script type=\"module\">\n";
  for (const char* file :
       {"elements.js", "plots.js", "case.js", "choice.js", "versions.js", "releases.js", "matrix.js"})
    scripts += read_file(folder / file);
  scripts += "</script>\n";

  // These two must escape the template's escaping. No value can forge their marks, since its "<" is escaped.
  std::string page = render(folder / "page.html", answer_of(results), Escaping::html);
  const auto put = [&](std::string_view mark, const std::string& text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  put("<!-- style -->", "<style>\n" + read_file(folder / "page.css") + "</style>");
  put("<!-- scripts -->", scripts);
  return page;
}

}  // namespace tunefork
