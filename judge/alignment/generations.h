// What GRPO generates, and whether it trains on just that.
#pragma once

#include "judge/row_log.h"
#include "reference/oracle.h"

namespace tunefork {

// A job whose model samples its completions gets those as its rows, after the scripted ones.
Job with_sampled_rows(Job job, const Trace& trace);

// Adds them to the log, and gives each batch its own. Throws Misfed.
void read_generations(const Job& job, const Trace& trace, RowLog& row_log);

double tokens_in(const Job& job, const Generation& generation, bool masked_too);

// Each prompt gets one whole group an epoch, and each completion is trained on as often as asked, in steps of
// the right size.
void check_generations(const Job& job, RowLog& row_log, bool finished, Findings& findings);

// Each sampled token is among the likeliest of the policy as it then was, and not each is the likeliest.
void check_sampling(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                    Findings& findings);

}  // namespace tunefork
