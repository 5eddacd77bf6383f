#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "base/process.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

using Texts = std::map<std::string, std::string>;  // as printed, and as shown

// In a new process, since the variables are read once.
void expect_shown(const Environment& variables, const Texts& texts) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto compare = [&] {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    int wrong = 0;
    for (const auto& [text, shown] : texts) {
      const std::string expected = shown.empty() ? text : shown;
      if (without_secrets(text) == expected && without_secrets(expected) == expected) continue;
      std::cerr << text << " became " << without_secrets(text) << "\n";
      ++wrong;
    }
    std::_Exit(wrong);
  };
  EXPECT_EXIT(compare(), testing::ExitedWithCode(0), "");
}

TEST(Secrets, AreKnownByTheNamesOfTheirVariables) {
  Environment variables;
  Texts texts;
  for (const std::string name :
       {"PGPASSWORD", "MYSQL_PWD", "GITHUBTOKEN", "APIKEY", "SSHPASS", "GPG_PASSPHRASE", "MYCREDENTIALS",
        "REDISCLI_AUTH", "npm_config__authToken", "AZURE_PAT", "DB_PASSWORD2"}) {
    const std::string value = "v" + std::to_string(std::hash<std::string>()(name));
    variables[name] = value;
    texts["cannot log in with " + value + "."] = "cannot log in with [secret].";
  }
  expect_shown(variables, texts);
}

TEST(Secrets, AreFoundInAnySpelling) {
  expect_shown(
      {{"PGPASSWORD", "a/b@c'd\"e\\f g\xC3\xA9"},
       {"DB_PASS", "hunter2"},
       {"AWS_SECRET_ACCESS_KEY", "/k7MDENG+bPxRfi"},
       {"OLD_PASSWORD", "secret"},
       {"UV_INDEX", "one=https://me:p%40ss/w0rd@one.example/simple https://0123456789abcdefgh@two.example"}},
      {{"1 a/b@c'd\"e\\f g\xC3\xA9", "1 [secret]"},
       {"2 'a/b@c\\'d\"e\\\\f g\xC3\xA9'", "2 '[secret]'"},
       {R"(3 "a\/b@c'd\"e\\f g\u00e9")", "3 \"[secret]\""},
       {"4 a%2Fb%40c%27d%22e%5cf+g%C3%A9", "4 [secret]"},
       {"hunter2, not hunter22", "[secret], not hunter22"},
       {"signed with /k7MDENG+bPxRfi", "signed with [secret]"},
       {"401 for p@ss/w0rd and 0123456789abcdefgh", "401 for [secret] and [secret]"}});
}

TEST(Secrets, AreTakenOutOfAddressesWhateverTheyHold) {
  Texts texts;
  for (const std::string credentials : {"me:pa/ss", "me:p@s:s#w?o%r/d", "me:it's\"", "me:123/456", "me:/pass",
                                        "me@corp.example:pa/ss", "t0ken", "to/ken", ":pass"})
    texts["`https://" + credentials + "@index.example/simple`"] = "`https://[secret]@index.example/simple`";
  texts["http://me:pa/ss@nexus/simple"] = "http://[secret]@nexus/simple";
  texts["https://me:pa/ss@${HOST}/simple"] = "https://[secret]@${HOST}/simple";
  texts["http://t0ken@nexus/simple"] = "http://[secret]@nexus/simple";
  texts["a@git+https://me:pa/ss@git.example/a.git@v1.2"] = "a@git+https://[secret]@git.example/a.git@v1.2";
  texts["['http://a:b/c@x.example','http://d:e@y.example']"] =
      "['http://[secret]@x.example','http://[secret]@y.example']";
  texts["{'password': 'it\\'s', 'user': 'me'} dbname=x password=s3cr3t"] =
      "{'password': '[secret]', 'user': 'me'} dbname=x password=[secret]";
  expect_shown({}, texts);
}

TEST(Secrets, AreTakenOutOfAMessageThatWasCutInThem) {
  expect_shown({{"PGPASSWORD", "c0rrect-horse"}}, {{"login with c0rrect-hor...", "login with [secret]..."},
                                                   {"GET https://me:pa/ssw...", "GET https://[secret]..."},
                                                   {"GET https://index.example:8443/sim...", ""}});
}

TEST(Secrets, LeaveOrdinaryTextAlone) {
  expect_shown({{"OLDPWD", "/gone/projects"},
                {"TOKENIZERS_PARALLELISM", "sometimes"},
                {"MAX_TOKENS", "four-thousand"},
                {"PAD_TOKEN", "<|endoftext|>"},
                {"HF_TOKEN_PATH", "/gone/token-file"},
                {"USE_PASSWORD", "true"},
                {"HAS_KEY", "1"}},
               {{"/gone/projects sometimes four-thousand <|endoftext|> /gone/token-file true 1", ""},
                {"git+https://github.com/huggingface/peft.git@v0.15.2", ""},
                {"git+https://git.example:8443/peft@main git+https://gitea/peft@main", ""},
                {"git+ssh://git@github.com/huggingface/peft@main file:///a/b@c.de", ""},
                {"max_tokens=512, login(password=password, hub_token=None), hub_token='<HUB_TOKEN>'", ""}});
}

TEST(Secrets, AreTakenOutOfEveryTextOfTheResults) {
  const std::string text = "https://me:pa/ss@index.example";
  const Verdict verdict{.summary = text,
                        .notes = {text},
                        .passes_with = text,
                        .traceback = text,
                        .claims = {{.summary = text}},
                        .remedy = text,
                        .plugin = text};
  const Results results{.stacks = {{.name = text,
                                    .argument = text,
                                    .problem = text,
                                    .notes = {text},
                                    .cases = {{.verdict = verdict}},
                                    .rehearsal = Rehearsal{{text}, {{"hub_token", "pa/ss"}}}}}};
  EXPECT_THAT(to_json_text(redacted(results)), testing::Not(testing::HasSubstr("pa/ss")));
}

}  // namespace
}  // namespace tunefork
