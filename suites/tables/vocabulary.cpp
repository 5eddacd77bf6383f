#include "suites/table.h"

namespace tunefork::suites {

// An id beyond the table never trains in silence, and a table that is resized for it does train.
Suite vocabulary() {
  const Scenarios beyond{
      {"token-beyond-table", "bad-ids", {.rows = {.steps = 1, .edge_case = RowEdgeCase::token_beyond_table}}},
      {"label-beyond-table",
       "bad-ids",
       {.rows = {.steps = 1, .edge_case = RowEdgeCase::label_beyond_table}}}};
  const Scenario resized{
      "resized", "resizing", {.model = {.added_tokens = 3}, .follow_up = FollowUp::reload}};
  const Scenario adapted{"resized",
                         "resizing",
                         {.adapter = {.also_train = {"embed_tokens", "lm_head"}},
                          .model = {.added_tokens = 3},
                          .follow_up = FollowUp::reload}};
  return {"vocabulary",
          {cases(beyond, llama, {full, lora, prompt}, {single}), cases(beyond, llama, {full}, {ddp(2)}),
           // Falcon, Granite and GPT-2 tie their tables.
           cases({resized}, families, {full}, {single}),
           cases({resized}, {"llama-2-7b", "falcon-7b"}, {full}, {ddp(2)}),
           cases({{"resized-then-initialised",
                   "resizing",
                   {.model = {.added_tokens = 3, .initialised_again = true}}}},
                 {"llama-2-7b", "falcon-7b"}, {full}, {single}),
           cases({adapted}, llama, {lora}, {single})},
          {{"bad-ids", "A token id beyond the vocabulary raises an error"},
           {"resizing", "Resized embeddings keep their rows and train"}}};
}

}  // namespace tunefork::suites
