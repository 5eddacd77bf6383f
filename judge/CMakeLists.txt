tunefork_library(judge
  SOURCES causes.cpp claims.cpp clipping.cpp comparison.cpp deepspeed_rate.cpp endings.cpp evaluation.cpp fabric.cpp
          final_weights.cpp findings.cpp gpu_errors.cpp gradients.cpp judge.cpp kernels.cpp ledger.cpp memo.cpp plans.cpp
          refusals.cpp replay.cpp resuming.cpp rules.cpp schedule.cpp sequels.cpp settings.cpp strategy.cpp updates.cpp weights.cpp
  PUBLIC tunefork_reference
  PRIVATE nlohmann_json::nlohmann_json re2::re2)
