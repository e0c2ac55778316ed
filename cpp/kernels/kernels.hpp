// What the rest of the program may call in the hot code, and the arguments it passes.
#pragma once

#include <span>
#include <string_view>

#include "core/alias.hpp"
#include "core/parallel.hpp"
#include "core/sparse.hpp"
#include "core/top_matches.hpp"
#include "core/views.hpp"
#include "graphs/walks.hpp"
#include "kernels/dense.hpp"
#include "kernels/linear.hpp"
#include "text/token.hpp"

namespace shallownet {

// The learning rate falls in a straight line over the tasks of one call.
struct Rates {
  double first;
  double last;
};

struct LossTotal {
  double sum = 0;
  uint64_t predictions = 0;

  void operator+=(const LossTotal& other) {
    sum += other.sum;
    predictions += other.predictions;
  }
};

// The leading rows of a table, of which each thread trains a copy of its own.
struct HotRows {
  size_t count = 0;
  float share = 1;  // how much of a copy's change reaches the table
};

// For each column of a table, padding included. Infinite where there is none.
struct ColumnBounds {
  std::span<const float> lowest;
  std::span<const float> highest;
};

// The two tables of the factor step, and how it uses them.
struct FactorModel {
  Table input;
  Table output;
  std::string_view loss;
  HotRows hot_inputs = {};
  HotRows hot_outputs = {};
  bool pool_inputs = false;  // one hidden vector, the inputs' mean, in place of one for each input
  std::span<const bool> frozen_inputs = {};  // for each row, or none

  // With labelled examples only.
  std::span<const float> input_l2 = {};  // for each row
  std::span<const float> output_l2 = {};
  ColumnBounds input_bounds = {};
  ColumnBounds output_bounds = {};
  bool frozen_outputs = false;
};

// What becomes of one corpus word's tokens.
struct WordUse {
  uint32_t row;   // its row in the tables
  uint32_t keep;  // a token takes part with probability keep / 2^31
};

struct WindowOptions {
  std::span<const Token> tokens;
  std::span<const WordUse> words;    // indexed by word_of(token)
  std::span<const AliasCell> noise;  // over the rows
  size_t window;
  size_t max_inputs;  // a wider window becomes several examples
  size_t negatives;   // 0 sets each centre against the whole vocabulary
  uint64_t seed;
  const Walks* walks;  // in place of the tokens, with nodes for words; or null
};

// The most observed entries that an example may have.
inline constexpr size_t kMaxObserved = 32;

struct BlockOptions {
  SparseRows blocks;  // as cut_into_blocks leaves them, with a cache line to spare after the values
  std::span<const uint32_t> rows;
  size_t groups;
  size_t max_observed;
  uint64_t seed;
  std::span<const float> weights;  // of the entries' losses, laid out like the values; or none
};

struct HistoryOptions {
  SparseRows labels;
  std::span<const float> weights;    // how often an epoch takes each entry; none means once
  std::span<const AliasCell> noise;  // over the columns
  size_t max_observed;
  size_t negatives;       // draws for each observed entry
  bool drops_known;       // a draw that the row has
  bool independent_rows;  // a row's examples do not depend on the other rows
  uint64_t seed;
};

struct LeastSquares {
  Table X;  // the rows to solve for
  Table Z;  // the other side, whitened
  Table L;
  Table inverse;  // of L
  SparseRows entries;
  float alpha;
  size_t steps;
};

inline constexpr size_t kPanelItems = 64;

enum class Metric { kDot, kCosine, kEuclidean };

struct TopSearch {
  ConstMatrix queries;
  std::span<const float> panels;    // each is the transpose of kPanelItems items' vectors
  std::span<const float> longest;   // for each panel, a bound on the norms from there on
  std::span<const uint32_t> items;  // the item at each position of the panels
  size_t n;
  std::span<const uint32_t> denied;             // sorted items that no query gets
  SparseRows excluded;                          // with sorted rows
  std::span<const std::int32_t> excluded_rows;  // for each query, or none

  // Without panels, they are made on the way from these rows, and the items are in rising order.
  ConstMatrix rows = {};
  Metric metric = Metric::kDot;
  std::span<const float> centre = {};
};

// Each query has n slots, of which it fills the leading ones, best first.
struct TopLists {
  uint32_t* items;
  float* scores;
  uint32_t* lengths;
};

struct PickedRows {
  ConstMatrix matrix;
  std::span<const std::int32_t> rows;
};

struct Kernels {
  const char* isa;
  std::span<const std::string_view> losses;
  const DenseKernels* dense;

  // These overwrite the scores with the mistakes and return the summed loss. For tests.
  double (*judge_target)(std::string_view loss, Matrix scores, size_t target);
  double (*judge_labels)(std::string_view loss, std::span<float> scores, size_t observed,
                         std::span<const float> labels);

  // One pass of the factor step over a source.
  LossTotal (*train_windows)(const FactorModel&, const WindowOptions&, Rates, const Parallel&);
  LossTotal (*train_blocks)(const FactorModel&, const BlockOptions&, Rates, const Parallel&);
  LossTotal (*train_histories)(const FactorModel&, const HistoryOptions&, Rates, const Parallel&);

  // One pass of the linear step.
  LinearTotals (*train_linear)(const LinearData&, const LinearState&, const LinearOptions&,
                               const Parallel&);

  // Each of these is described in cpp/solvers.
  double (*judge_rows)(const LinearData&, Matrix scores, ConstMatrix memory, float smoothing);
  void (*cholesky)(ConstMatrix G, Matrix L, Matrix inverse, const Parallel&);
  void (*whiten)(Table Y, Table T, Table Z, const Parallel&);
  double (*solve_least_squares)(const LeastSquares&, const Parallel&);
  void (*top_products)(const TopSearch&, TopLists, const Parallel&);
  void (*pair_products)(PickedRows left, PickedRows right, float* products, const Parallel&);
  std::vector<Match> (*nearest)(ConstMatrix rows, const float* direction, size_t n,
                                const Parallel&);
};

}  // namespace shallownet
