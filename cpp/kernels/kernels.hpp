// What the rest of the program may call in the hot code, and the arguments it passes.
#pragma once

#include <span>
#include <string_view>

#include "core/alias.hpp"
#include "core/parallel.hpp"
#include "core/top_matches.hpp"
#include "core/views.hpp"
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
  size_t count;
  float share;  // how much of a copy's change reaches the table
};

// The two tables of the factor step, and how it uses them.
struct FactorModel {
  Table input;
  Table output;
  HotRows hot;
  std::string_view loss;
  bool pool_inputs;  // one hidden vector, the inputs' mean, in place of one for each input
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
};

struct Kernels {
  const char* isa;
  std::span<const std::string_view> losses;

  // Overwrites the scores with the mistakes and returns the summed loss. For tests.
  float (*judge)(std::string_view loss, Matrix scores, size_t target);

  // One pass of the factor step over a corpus.
  LossTotal (*train_windows)(const FactorModel&, const WindowOptions&, Rates, const Parallel&);

  // The n rows of highest cosine with a unit direction.
  std::vector<Match> (*nearest)(ConstMatrix rows, const float* direction, size_t n,
                                const Parallel&);
};

}  // namespace shallownet
