// Random walks on a graph, in memory that is linear in its edges.
#pragma once

#include <span>

#include "core/alias.hpp"
#include "core/parallel.hpp"
#include "core/sparse.hpp"

namespace shallownet {

inline constexpr uint32_t kNoNode = ~uint32_t{0};

struct Walks {
  SparseRows graph;                  // with sorted rows; no values means that all weights are 1
  std::span<const AliasCell> cells;  // for each edge of a weighted graph: a table for each node
  std::span<const double> totals;    // of each node's weights
  bool symmetric;
  double p;
  double q;
  size_t length;  // in nodes
  size_t rounds;  // each starts a walk at every node

  size_t count() const { return rounds * graph.rows(); }
};

// Fills the cells and the totals of a weighted graph.
void prepare_walks(SparseRows graph, std::span<AliasCell> cells, std::span<double> totals,
                   const Parallel& parallel);

// Writes the walks first .. first + count - 1, each padded with kNoNode after a dead end.
//
// From v, having come from t, a walk takes the edge to x with a chance in proportion to its weight
// times 1 / p if x is t, 1 if t has an edge to x, and 1 / q otherwise (Grover and Leskovec 2016).
// A walk depends only on the seed and its index.
void generate_walks(const Walks& walks, uint64_t seed, size_t first, size_t count, uint32_t* nodes);

}  // namespace shallownet
