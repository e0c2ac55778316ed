// Walker's alias method: draws from any discrete distribution with one table look-up.
#pragma once

#include <span>

#include "core/random.hpp"

namespace shallownet {

struct AliasCell {
  uint32_t threshold;  // the cell stands for its own index with probability threshold / 2^32
  uint32_t alias;      // and for this one otherwise
};

// Fills one cell for each weight. The weights are non-negative and have a positive sum.
void build_alias_table(std::span<const double> weights, std::span<AliasCell> cells);

inline uint32_t draw_alias(std::span<const AliasCell> cells, Random& random) {
  // The high half of the product picks a cell; the low half is uniform within that cell.
  const auto product = static_cast<__uint128_t>(random.next()) * cells.size();
  const auto index = static_cast<uint32_t>(product >> 64);
  const AliasCell cell = cells[index];
  // A mask, because a branch on a coin flip is mispredicted.
  const uint32_t keep =
      -static_cast<uint32_t>(static_cast<uint32_t>(product >> 32) < cell.threshold);
  return (index & keep) | (cell.alias & ~keep);
}

}  // namespace shallownet
