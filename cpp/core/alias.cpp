#include "core/alias.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace shallownet {

// Vose's construction: each underfull cell is topped up from an overfull one.
void build_alias_table(std::span<const double> weights, std::span<AliasCell> cells) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 ||
      *std::min_element(weights.begin(), weights.end()) < 0) {
    throw std::invalid_argument("weights must be non-negative, with a finite positive sum");
  }
  std::vector<double> mass(weights.size());
  std::vector<uint32_t> underfull, overfull;
  for (uint32_t index = 0; index < weights.size(); ++index) {
    mass[index] = weights[index] / total * static_cast<double>(weights.size());
    (mass[index] < 1 ? underfull : overfull).push_back(index);
    cells[index] = {0, index};
  }
  while (!underfull.empty() && !overfull.empty()) {
    const uint32_t taker = underfull.back(), giver = overfull.back();
    underfull.pop_back();
    cells[taker] = {static_cast<uint32_t>(mass[taker] * 0x1p32), giver};
    mass[giver] -= 1 - mass[taker];
    if (mass[giver] < 1) {
      overfull.pop_back();
      underfull.push_back(giver);
    }
  }
}

}  // namespace shallownet
