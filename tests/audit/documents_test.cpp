// Documents and padding are found by all that the collator and the model were told.
#include "audit/documents.h"

#include <gmock/gmock.h>

namespace tunefork::audit {
namespace {

using testing::ElementsAre;

const Facts with_pad{.tokens = {.start = {1}, .end = {2}, .pad = {0}}};
const Facts padded_by_end{.tokens = {.start = {1}, .end = {2}, .pad = {2}}};

std::vector<Tokens> documents(const Inputs& inputs, const Facts& facts = with_pad,
                              const std::vector<Batch>& batches = {}) {
  const RowLayout row = layouts_of({.inputs = inputs}, batches, facts).at(0);
  std::vector<Tokens> all;
  all.reserve(row.documents.size());
  for (const Document& document : row.documents) all.push_back(row.tokens_of(document));
  return all;
}

TEST(AuditDocuments, StartWherePositionsRestartOrTheMasksNumberChanges) {
  const Rows pack{{5, 6, 7, 8, 9, 0}};
  EXPECT_THAT(documents({.tokens = pack, .positions = {{0, 1, 0, 1, 2, 0}}}),
              ElementsAre(Tokens{5, 6}, Tokens{7, 8, 9}));
  EXPECT_THAT(documents({.tokens = pack, .mask = {{1, 1, 1, 2, 2, 0}}}),
              ElementsAre(Tokens{5, 6, 7}, Tokens{8, 9}));
}

TEST(AuditDocuments, GoOnAcrossPaddingInside) {
  EXPECT_THAT(documents({.tokens = {{5, 2, 6, 7}}, .mask = {{1, 0, 1, 1}}}), ElementsAre(Tokens{5, 6, 7}));
}

TEST(AuditDocuments, HeedAMaskThatOnlyTheLoaderGave) {
  const Batch batch{.inputs = {.tokens = {{3, 4, 4}, {5, 6, 7}}, .mask = {{1, 1, 1}, {0, 1, 1}}}};
  EXPECT_THAT(documents({.tokens = {{5, 6, 7}}}, with_pad, {batch}), ElementsAre(Tokens{6, 7}));
}

TEST(AuditDocuments, KeepTheirOwnEndWhereItAlsoPads) {
  EXPECT_THAT(documents({.tokens = {{5, 2, 2, 2}}}, padded_by_end), ElementsAre(Tokens{5, 2}));
  EXPECT_THAT(documents({.tokens = {{2, 5, 2, 2}}}, padded_by_end), ElementsAre(Tokens{2, 5, 2, 2}));
  EXPECT_THAT(documents({.tokens = {{5, 2, 0}}}), ElementsAre(Tokens{5, 2}));
}

}  // namespace
}  // namespace tunefork::audit
