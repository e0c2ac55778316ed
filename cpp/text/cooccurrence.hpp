// How often each word occurs near each other.
#pragma once

#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "core/sparse.hpp"
#include "text/token.hpp"

namespace shallownet {

class CooccurrenceCounts {
 public:
  // `rows` has each word's row, or -1 to drop it and close the gap. A pair at the distance d within
  // a sentence adds weights[d - 1] to its two cells. The result does not depend on the threads.
  CooccurrenceCounts(std::span<const Token> tokens, std::span<const std::int64_t> rows, size_t size,
                     std::span<const double> weights, const Parallel& parallel);

  size_t cells() const;

  // With sorted rows. It frees its own copy on the way.
  void move_to(MutableSparseRows out, const Parallel& parallel);

 private:
  // Some neighbouring rows.
  struct Band {
    size_t first_row;
    std::vector<uint64_t> lengths;
    std::vector<uint32_t> columns;
    std::vector<float> values;
  };

  std::vector<Band> bands_;
};

}  // namespace shallownet
