// Holds the classes of labelled rows against the model's.
#pragma once

#include "judge/causes/causes.h"
#include "rehearse/data/findings.h"
#include "rehearse/scaled_down/model.h"

namespace tunefork {

class ClassCheck {
 public:
  // `classes` is 0 if unknown.
  ClassCheck(const UserModel& model, std::int64_t classes) : model_(model), classes_(classes) {}

  void add(const Example& example);
  // False if the `rows` rows that were added since the last call are a test set that withholds its classes.
  bool end_data_set(std::int64_t rows, bool needs_classes);
  const Tally& out_of_range() const { return out_of_range_; }
  // Why there is no range to hold them against; empty if there is one.
  std::string why_no_range() const;

 private:
  std::string fault_of(std::string label, bool multi_label);
  std::string fault_of_name(const std::string& label);

  const UserModel& model_;
  std::int64_t classes_;
  bool has_numbers_ = false;
  bool has_fractions_ = false;
  bool has_free_names_ = false;  // which the job's own code must number
  Tally withheld_;               // the rows of this data set whose class is -1 or empty
  Tally out_of_range_{Cause::class_out_of_range};
};

}  // namespace tunefork
