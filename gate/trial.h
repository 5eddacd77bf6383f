// What the gate and the searches share: a way to try a stack, and exact pins for one that ran.
#pragma once

#include <functional>

#include "records/results.h"
#include "runners/stacks/request.h"

namespace tunefork {

// Runs the chosen cases on a stack. Throws CannotJudge if the run is interrupted.
using Trial = std::function<StackResult(const StackRequest&)>;

// Why the result says nothing about its stack's training; empty if it does.
std::string unjudged(const StackResult& result);

// "python==3.11", and an exact pin for each of the libraries under test among `packages`.
std::vector<std::string> exact_pins(const std::map<std::string, std::string>& packages);

// A version as the index knows it, without the marks of a build: 2.5.1 for 2.5.1+cu126 or 2.5.1.post108.
std::string release_of(const std::string& package, const std::string& version);

}  // namespace tunefork
