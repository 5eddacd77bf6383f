tunefork_library(judge
  SOURCES causes.cpp clipping.cpp comparison.cpp endings.cpp engagement.cpp evaluation.cpp fabric.cpp
          final_weights.cpp findings.cpp gradients.cpp judge.cpp ledger.cpp memo.cpp plans.cpp replay.cpp rules.cpp
          sequels.cpp updates.cpp weights.cpp
  PUBLIC tunefork_reference)
