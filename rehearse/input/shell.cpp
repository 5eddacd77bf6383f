#include "rehearse/input/shell.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "rehearse/input/arithmetic.h"
#include "rehearse/input/limits.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

// Whether the shell would run what is being read. Ordered, so that the least of nested blocks holds.
enum class Runs { never, perhaps, surely };

Runs opposite(Runs runs) {
  return runs == Runs::perhaps ? runs : runs == Runs::never ? Runs::surely : Runs::never;
}

// The result of `[ ... ]`, `[[ ... ]]` or `test ...`. Any other command is taken to succeed if `lenient`.
Runs result_of(Words words, bool lenient) {
  if (words.empty()) return Runs::surely;
  if (words[0] != "test" && words[0] != "[" && words[0] != "[[")
    return lenient ? Runs::surely : Runs::perhaps;
  if (words[0] != "test") words.pop_back();
  if (words.size() < 2) return Runs::perhaps;
  for (std::string& word : words) {
    if (RE2::FullMatch(word, "\x01[0-9a-f]*\x02") && why_unknown(word)->ends_with(" is not set"))
      word.clear();
    if (why_unknown(word)) return Runs::perhaps;
  }
  const auto is = [](bool holds) { return holds ? Runs::surely : Runs::never; };
  if (words.size() == 3 && (words[1] == "-z" || words[1] == "-n"))
    return is(words[2].empty() == (words[1] == "-z"));
  if (words.size() != 4 || words[3].find('*') != std::string::npos) return Runs::perhaps;
  if (words[2] == "=" || words[2] == "==" || words[2] == "!=")
    return is((words[1] == words[3]) == (words[2] != "!="));
  const std::map<std::string, const char*> comparisons{{"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"},
                                                       {"-le", "<="}, {"-gt", ">"},  {"-ge", ">="}};
  if (!comparisons.contains(words[2])) return Runs::perhaps;
  const auto value = evaluate(words[1] + comparisons.at(words[2]) + words[3],
                              [](const std::string&) { return std::nullopt; });
  return value ? is(*value != 0) : Runs::perhaps;
}

struct Statement {
  std::vector<std::string_view> words;  // as written
  std::string_view ended_by;            // "&&", "||", or anything else
  int line = 0;
  std::vector<std::string_view> outputs;
  std::string_view document;
};

// Cuts a script into statements, and drops comments.
class Statements {
 public:
  explicit Statements(std::string_view text) : text_(text) {}

  int line() const { return line_; }

  std::optional<Statement> next() {
    if (at_ >= text_.size()) return std::nullopt;
    Statement statement;
    while (skip(R"((?:[ \t]|\\[ \t]*\n)*(?:#[^\n]*)?)"), at_ < text_.size()) {
      if (std::string end; skip(R"(<<-?[ \t]*['"\\]?(\w+)['"]?)", &end)) {
        document_end_ = end;
      } else if (std::string sign; skip(R"(\d*(&>>?|[<>]&|<<<|>>|>\||[<>])[ \t]*)", &sign)) {
        const std::size_t target = at_;
        advance_to(end_of_word(text_, at_));
        if (sign[0] != '<' && sign != ">&") statement.outputs.push_back(text_.substr(target, at_ - target));
      } else if (const std::size_t start = at_; skip(R"((?:&&|\|\|)\s*|[;&|()\n])")) {
        statement.ended_by = text_.substr(start, 2);
        if (text_[start] == '\n' && !document_end_.empty())
          skip(fmt::format(R"((?s)((?:.*?\n)??)[ \t]*{}(?:\n|$))", std::exchange(document_end_, {})),
               &statement.document);
        break;
      } else {
        if (statement.words.empty()) statement.line = line_;
        advance_to(end_of_word(text_, start));
        statement.words.push_back(text_.substr(start, at_ - start));
      }
    }
    return statement;
  }

 private:
  template <class... Captures>
  bool skip(const std::string& pattern, Captures*... captures) {
    // As bytes, since a comment may be in any encoding.
    const RE2& compiled = patterns_.try_emplace(pattern, pattern, RE2::Latin1).first->second;
    std::string_view rest = text_.substr(at_);
    const bool found = RE2::Consume(&rest, compiled, captures...);
    advance_to(text_.size() - rest.size());
    return found;
  }

  void advance_to(std::size_t end) {
    line_ += static_cast<int>(std::count(text_.begin() + at_, text_.begin() + end, '\n'));
    at_ = end;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int line_ = 1;
  std::string document_end_;
  std::map<std::string, RE2> patterns_;
};

class Reader {
 public:
  Reader(std::string_view script, Variables variables, const SourcedVariables& sourced)
      : script_(script), variables_(std::move(variables)), sourced_(sourced) {}

  void read(std::string_view script, int depth) {
    if (depth > deepest_nesting)
      throw BadInput(fmt::format("commands nest more than {} deep", deepest_nesting));
    Statements statements(script);
    Runs chained = Runs::surely;
    Runs succeeded = Runs::surely;  // the list of && and || so far
    bool after_either = false;
    try {
      while (std::optional<Statement> statement = statements.next()) {
        if (statement->words.empty() && statement->outputs.empty()) continue;
        if (++statements_ > most_settings)
          throw BadInput(fmt::format("there are more than {} commands", most_settings));
        if (depth == 0) line_ = statement->words.empty() ? statements.line() : statement->line;
        const Runs result = run(*statement, chained, depth);
        const bool both = statement->ended_by == "&&";
        const bool either = statement->ended_by == "||";
        if (in_condition_)
          blocks_.back().runs =
              both || either || chained != Runs::surely || compound_ ? Runs::perhaps : result;
        compound_ = in_condition_ && (both || either);
        succeeded = after_either ? std::max(succeeded, result) : std::min(chained, result);
        after_either = either;
        chained = both ? succeeded : either ? opposite(succeeded) : Runs::surely;
      }
    } catch (const BadInput& error) {
      throw depth > 0 ? error : BadInput(fmt::format("line {}: {}", statements.line(), error.what()));
    }
  }

  std::vector<ShellCommand> commands;

 private:
  struct Block {
    Runs runs = Runs::surely;
    Runs earlier = Runs::never;  // whether an earlier branch of the same `if` ran
  };

  Runs runs_here() const {
    Runs runs = Runs::surely;
    for (const Block& block : blocks_) runs = std::min({runs, block.runs, opposite(block.earlier)});
    return runs;
  }

  // Takes the keywords off the front of a statement.
  void follow_blocks(std::vector<std::string_view>& words) {
    for (; !words.empty(); words.erase(words.begin())) {
      const std::string_view word = words.front();
      if (word == "if") {
        blocks_.emplace_back();
        in_condition_ = true;
      } else if ((word == "elif" || word == "else") && !blocks_.empty()) {
        blocks_.back() = {.earlier = std::max(blocks_.back().earlier, blocks_.back().runs)};
        in_condition_ = word == "elif";
      } else if ((word == "fi" || word == "done" || word == "esac") && !blocks_.empty()) {
        blocks_.pop_back();
        in_condition_ = false;
      } else if (word == "while" || word == "until" || word == "case" || word == "for") {
        open_loop(words);
        return words.clear();
      } else if (word == "then") {
        in_condition_ = false;
      } else if (word != "do" && word != "{" && word != "}") {
        return;
      }
      if (std::ssize(blocks_) > deepest_nesting)
        throw BadInput(fmt::format("blocks nest more than {} deep", deepest_nesting));
    }
  }

  void open_loop(const std::vector<std::string_view>& words) {
    Runs runs = words[0] == "while" && variables_["@"].empty() ? Runs::never : Runs::perhaps;
    if (words[0] == "for" && words.size() > 3) {
      const Words values = expand(words[3], variables_, true);
      runs = values.empty() ? Runs::never : Runs::surely;
      if (!values.empty()) variables_[std::string(words[1])] = {values.front()};
    }
    blocks_.push_back({runs});
  }

  bool assign(std::string_view word, Runs runs) {
    std::string name;
    std::string operation;
    std::string_view value;
    static const RE2 assignment(R"((?s)([A-Za-z_]\w*)(\+?=)(.*))", RE2::Latin1);
    if (!RE2::FullMatch(word, assignment, &name, &operation, &value)) return false;
    const bool is_list = value.starts_with('(') && value.ends_with(')');
    Words values = is_list ? Words{} : expand(value, variables_, false);
    for (Statements items(is_list ? value.substr(1, value.size() - 2) : "");
         const auto item = items.next();) {
      for (const std::string_view part : item->words)
        std::ranges::copy(expand(part, variables_, true), std::back_inserter(values));
    }
    hide_if_secret(name, joined(values));
    Words& held = variables_[name];
    if (runs == Runs::perhaps && values != held) {
      const std::string mark = unknown(
          fmt::format("${} is set on line {}, under a condition that tunefork cannot decide", name, line_));
      values = {operation == "+=" ? " " + mark : mark};
    }
    if (operation == "=") held.clear();
    if (!is_list && !held.empty()) {
      held[0] += values[0];
    } else {
      std::ranges::copy(values, std::back_inserter(held));
    }
    count_size(values);
    return true;
  }

  // A few lines that double a variable would otherwise fill the memory.
  void count_size(const Words& values) {
    for (const std::string& value : values) size_ += value.size() + 1;
    if (size_ > 16 * longest_input)
      throw BadInput(fmt::format("the script expands to more than {} bytes", 16 * longest_input));
  }

  // All that the script has or asks for, but for what says where it runs.
  std::set<std::string> variables_in_use() const {
    static const RE2 use(R"(\$\{?([A-Za-z_]\w*))", RE2::Latin1);
    std::set<std::string> names;
    for (const auto& [name, values] : variables_) names.insert(name);
    std::string_view rest = script_;
    for (std::string name; RE2::FindAndConsume(&rest, use, &name);) names.insert(name);
    std::erase_if(names, [](const std::string& name) {
      return name == "@" || name.starts_with("SLURM_") || name == "CUDA_VISIBLE_DEVICES";
    });
    return names;
  }

  void forget_what_is_set_by(const std::string& file) {
    if (!sourced_) return;
    const std::optional<std::set<std::string>> known = sourced_(file, commands);
    for (const std::string& name : known ? *known : variables_in_use()) {
      if (!variables_.contains(name) && std::getenv(name.c_str()) != nullptr) continue;
      count_size(variables_[name] = {unknown(fmt::format(
                     "${} may be set by {} on line {}, which tunefork does not follow", name, file, line_))});
    }
  }

  void record_outputs(const std::vector<std::string_view>& outputs) {
    if (outputs.empty()) return;
    Words files;
    for (const std::string_view output : outputs) files.push_back(expand(output, variables_, false).front());
    count_size(files);
    commands.push_back({.words = {":"}, .line = line_, .outputs = std::move(files)});
  }

  Runs run(const Statement& statement, Runs chained, int depth) {
    std::vector<std::string_view> written = statement.words;
    follow_blocks(written);
    const Runs runs = std::min(runs_here(), chained);
    if (runs != Runs::never) record_outputs(statement.outputs);
    if (written.empty() || runs == Runs::never) return Runs::surely;
    const bool declares = RE2::FullMatch(written[0], "export|local|declare|readonly|typeset");
    Words words;
    std::map<std::string, std::optional<Words>> before;  // NAME=value before a command holds only for it
    for (const std::string_view word : written) {
      if (std::string name; !declares && words.empty() && RE2::PartialMatch(word, R"(^(\w+)\+?=)", &name))
        before.try_emplace(name, variables_.contains(name) ? std::optional(variables_[name]) : std::nullopt);
      if ((declares || words.empty()) && assign(word, runs)) continue;
      // export $(grep -v '^#' .env | xargs)
      if (std::string file;
          declares && RE2::PartialMatch(word, R"(^"?(?:\$\(|`)(?:.*?([^\s<("']*\.env\b[\w.]*))?)", &file))
        forget_what_is_set_by(file.empty() ? "a command" : expand(file, variables_, false).front());
      if (!declares) std::ranges::copy(expand(word, variables_, true), std::back_inserter(words));
    }
    count_size(words);
    if (words.empty()) return Runs::surely;
    record(words, statement.document, runs, depth);
    for (const auto& [name, values] : before) {
      variables_.erase(name);
      if (values) variables_[name] = *values;
    }
    return result_of(words, !in_condition_);
  }

  void record(const Words& words, std::string_view document, Runs runs, int depth) {
    if ((words[0] == "source" || words[0] == ".") && words.size() > 1) forget_what_is_set_by(words[1]);
    Words& parameters = variables_["@"];
    if (words[0] == "shift" && runs == Runs::surely && !parameters.empty())
      parameters.erase(parameters.begin());
    if (words[0] == "eval")
      return read(fmt::to_string(fmt::join(words.begin() + 1, words.end(), " ")), depth + 1);
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
      if (RE2::FullMatch(words[i], "(.*/)?(ba|z)?sh") && RE2::FullMatch(words[i + 1], "-[a-z]*c"))
        return read(words[i + 2], depth + 1);
    }
    ShellCommand& command = commands.emplace_back(words, line_);
    command.document = document;
    if (const auto gpus = variables_.find("CUDA_VISIBLE_DEVICES");
        gpus != variables_.end() && !gpus->second.empty())
      command.visible_gpus = gpus->second.front();
    for (const char* name : {"HF_HOME", "XDG_CACHE_HOME"}) {
      if (const auto folder = variables_.find(name); folder != variables_.end())
        command.cache_folders[name] = folder->second.empty() ? "" : folder->second.front();
    }
  }

  std::string_view script_;
  Variables variables_;
  const SourcedVariables& sourced_;
  std::vector<Block> blocks_;
  bool in_condition_ = false;
  bool compound_ = false;  // the condition so far ends in && or ||
  int line_ = 0;
  int statements_ = 0;
  std::size_t size_ = 0;
};

}  // namespace

std::vector<ShellCommand> read_commands(std::string_view script, Variables variables,
                                        const SourcedVariables& sourced) {
  Reader reader(script, std::move(variables), sourced);
  reader.read(script, 0);
  return std::move(reader.commands);
}

}  // namespace tunefork
