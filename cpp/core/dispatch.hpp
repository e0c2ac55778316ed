// Chooses the instruction set whose kernels run.
#pragma once

#include <string>
#include <vector>

#include "kernels/kernels.hpp"

namespace shallownet {

// Those that this build has and this CPU runs, narrowest first.
std::vector<std::string> supported_isas();

void use_isa(const std::string& name);
std::string active_isa();

// The active set's kernels: the widest, unless use_isa chose another.
const Kernels& kernels();

}  // namespace shallownet
