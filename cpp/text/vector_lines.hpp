// The lines of the word2vec text format: a key, then its numbers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/parallel.hpp"
#include "core/views.hpp"

namespace shallownet {

struct VectorLines {
  std::vector<std::string_view> keys;
  std::vector<float> values;
  // The index of the first line that is not a key and `dim` finite numbers, or -1. If there is
  // one, the keys and values mean nothing.
  std::ptrdiff_t bad_line = -1;
};

// Takes the numbers from the right, so a key may hold spaces. Skips blank lines.
VectorLines parse_vector_lines(std::string_view text, size_t dim, const Parallel& parallel);

// Writes each number in the fewest digits that read back as the same float.
std::string format_vector_lines(std::span<const std::string> keys, ConstMatrix values,
                                const Parallel& parallel);

}  // namespace shallownet
