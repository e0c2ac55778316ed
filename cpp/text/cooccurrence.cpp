// The tokens' positions are sorted by word. A row is then summed in a dense array, by one thread,
// so there is no hash table, no lock and no merging.
#include "text/cooccurrence.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/counting_sort.hpp"

namespace shallownet {
namespace {

constexpr size_t kTokensAtOnce = 1 << 16;

// The tokens that stay, as rows, and a last one that ends the last sentence.
std::vector<Token> kept_tokens(std::span<const Token> tokens, std::span<const std::int64_t> rows,
                               const Parallel& parallel) {
  std::vector<Token> kept;
  kept.reserve(tokens.size() + 1);
  Token boundary = kStartsSentence;
  parallel_ranges({1, parallel.poll}, tokens.size(), kTokensAtOnce, [&](size_t begin, size_t end) {
    for (const Token token : tokens.subspan(begin, end - begin)) {
      boundary |= token & kStartsSentence;
      const std::int64_t row = rows[word_of(token)];
      if (row >= 0) kept.push_back(static_cast<Token>(row) | std::exchange(boundary, 0));
    }
  });
  kept.push_back(kStartsSentence);
  return kept;
}

// One row's sums.
class RowSums {
 public:
  explicit RowSums(size_t size) : sums_(size), used_(size + 1) {}

  void add_window(const Token* centre, std::span<const double> weights) {
    for (size_t d = 1; d <= weights.size() && !starts_sentence(centre[d]); ++d)
      add(centre[d], weights[d - 1]);
    for (size_t d = 1; d <= weights.size() && !starts_sentence(*centre); ++d)
      add(word_of(*--centre), weights[d - 1]);
  }

  // Appends the row, returns its length, and starts the next.
  size_t take(std::vector<uint32_t>& columns, std::vector<float>& values) {
    if (count_ < sums_.size() / 48) {
      std::sort(used_.begin(), used_.begin() + static_cast<std::ptrdiff_t>(count_));
    } else {
      for (uint32_t column = 0, found = 0; column < sums_.size(); ++column) {
        used_[found] = column;
        found += sums_[column] != 0;
      }
    }
    for (const uint32_t column : std::span(used_).first(count_)) {
      columns.push_back(column);
      values.push_back(static_cast<float>(std::exchange(sums_[column], 0)));
    }
    return std::exchange(count_, 0);
  }

 private:
  void add(uint32_t column, double weight) {
    used_[count_] = column;
    count_ += sums_[column] == 0;
    sums_[column] += weight;
  }

  std::vector<double> sums_;
  std::vector<uint32_t> used_;
  size_t count_ = 0;
};

}  // namespace

CooccurrenceCounts::CooccurrenceCounts(std::span<const Token> all,
                                       std::span<const std::int64_t> rows, size_t size,
                                       std::span<const double> weights, const Parallel& parallel) {
  const std::vector<Token> tokens = kept_tokens(all, rows, parallel);
  const size_t n = tokens.size() - 1;
  std::vector<uint64_t> offsets(size + 1);
  const auto positions = std::make_unique_for_overwrite<uint64_t[]>(n);
  counting_sort(
      n, n, offsets, parallel,
      [&](size_t begin, size_t end, auto emit) {
        for (size_t at = begin; at < end; ++at) emit(word_of(tokens[at]), at);
      },
      [&](uint64_t place, size_t at) { positions[place] = at; });

  for (size_t row = 0; row < size; ++row) {
    if (row == 0 || offsets[row] - offsets[bands_.back().first_row] > kTokensAtOnce)
      bands_.push_back({row, {}, {}, {}});
  }
  run_workers(parallel, bands_.size(), [&](Worker& worker) {
    constexpr size_t kLookAhead = 12;
    RowSums sums(size);
    Band found;
    while (const auto task = worker.next_task()) {
      found.first_row = bands_[*task].first_row;
      const size_t end = *task + 1 < bands_.size() ? bands_[*task + 1].first_row : size;
      for (size_t row = found.first_row; row < end; ++row) {
        for (size_t at = offsets[row]; at < offsets[row + 1]; ++at) {
          if (at % 1024 == 0 && worker.cancelled()) return;
          const size_t coming = positions[std::min(at + kLookAhead, n - 1)];
          __builtin_prefetch(&tokens[coming - std::min(coming, weights.size())]);
          __builtin_prefetch(&tokens[std::min(coming + weights.size(), n)]);
          sums.add_window(&tokens[positions[at]], weights);
        }
        found.lengths.push_back(sums.take(found.columns, found.values));
      }
      // Copies have no room to spare.
      Band& band = bands_[*task];
      band.lengths = found.lengths, band.columns = found.columns, band.values = found.values;
      found.lengths.clear(), found.columns.clear(), found.values.clear();
    }
  });
}

size_t CooccurrenceCounts::cells() const {
  size_t total = 0;
  for (const Band& band : bands_) total += band.columns.size();
  return total;
}

void CooccurrenceCounts::move_to(MutableSparseRows out, const Parallel& parallel) {
  size_t row = 0;
  out.offsets[0] = 0;
  for (const Band& band : bands_) {
    for (const uint64_t length : band.lengths)
      out.offsets[row + 1] = out.offsets[row] + length, ++row;
  }
  parallel_ranges(parallel, bands_.size(), 1, [&](size_t index, size_t) {
    const Band band = std::move(bands_[index]);
    std::ranges::copy(band.columns, out.columns.data() + out.offsets[band.first_row]);
    std::ranges::copy(band.values, out.values.data() + out.offsets[band.first_row]);
  });
}

}  // namespace shallownet
