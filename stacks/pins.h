// The pins that would make a stack again.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tunefork {

// "python==3.11", and an exact pin for each of the libraries under test among `packages`.
std::vector<std::string> exact_pins(const std::map<std::string, std::string>& packages);

// A version as the index knows it, without the marks of a build: 2.5.1 for 2.5.1+cu126 or 2.5.1.post108.
std::string release_of(const std::string& package, const std::string& version);

}  // namespace tunefork
