// A folder of files that describe stacks.
#pragma once

#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/places.h"
#include "stacks/recipe.h"

namespace tunefork {

inline std::vector<std::string> texts_of(const Lines& lines) {
  std::vector<std::string> texts;
  for (const Line& line : lines) texts.push_back(line.text);
  return texts;
}

class StackFiles : public testing::Test {
 protected:
  fs::path file(const std::string& name, const std::string& text) const {
    write_file(folder.path() / name, text);
    return folder.path() / name;
  }
  Requirements read(const std::string& text) const { return flattened(text, file("requirements.txt", text)); }
  Recipe recipe_of(const std::string& argument) const {
    return write_recipe(parse_stack_argument(argument), false, scratch.path());
  }
  std::vector<std::string> wanted_by(const std::string& argument) const {
    return texts_of(recipe_of(argument).read.wanted);
  }
  std::string refusal_of(const std::string& argument) const try {
    parse_stack_argument(argument);
    return "";
  } catch (const BadInput& error) {
    return error.what();
  }

  ScratchFolder folder;
  ScratchFolder scratch;
};

}  // namespace tunefork
