#include "engine/shards.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/errors.h"

namespace tunefork {

Shards shard_named(const std::string& text, std::size_t cases) {
  if (text.empty()) return {};
  int index = 0;
  int count = 0;
  if (!RE2::FullMatch(text, R"((\d+)/(\d+))", &index, &count) || index < 1 || index > count)
    throw BadInput(fmt::format("--shard is '{}', which is not I/N with I from 1 to N, as in 2/4", text));
  return count == 1 ? Shards{} : Shards{count, {index}, cases};
}

std::vector<Case> cases_in(const Shards& shards, const std::vector<Case>& cases) {
  std::map<std::string, int> turns;
  std::vector<Case> own;
  for (const Case& entry : cases) {
    const std::string& group = has_own_oracle(entry.job) ? entry.job.shape.id : entry.id;
    const int turn = turns.try_emplace(group, static_cast<int>(turns.size())).first->second;
    if (shards.held.contains(turn % shards.of + 1)) own.push_back(entry);
  }
  return own;
}

}  // namespace tunefork
