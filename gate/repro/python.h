// Calls as Python source.
#pragma once

#include "records/calls.h"

namespace tunefork {

// Each breaks its lines where they would be too long. `indent` is that of the line on which it starts.
std::string python_source(const Expression& expression, int indent = 0);
// Whole lines.
std::string python_statement(const std::string& target, const Expression& value, int indent = 0);
std::string python_statements(const Calls& calls, std::initializer_list<Stage> stages, int indent = 0);

// The definitions from the drivers' user_code that a script calls, and the imports that both need.
struct Prelude {
  std::string standard_imports;
  std::string library_imports;
  std::string definitions;
};
Prelude prelude_for(const std::string& script);

}  // namespace tunefork
