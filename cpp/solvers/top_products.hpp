#pragma once

#include "simd/product.hpp"
#include "solvers/panels.hpp"

namespace shallownet::SN_ISA {

// Finds the n items of highest dot product with each query, exactly.
//
// A panel of items is scored against a block of queries at a time, so no more scores than that ever
// exist. Where items come longest first, as q . v <= |q| |v|: a query leaves the search once no
// later item can beat its n-th best.
class PanelScan {
 public:
  static constexpr size_t kBlock = 16 * kProductRows;
  // A panel that is made on the way must serve more queries.
  static constexpr size_t kMostQueries = 6 * kBlock;

  explicit PanelScan(const TopSearch& search)
      : search_(search), maker_(search), scores_(kBlock * kPanelItems) {}

  // For `count` queries from `first`, over the panels `shard`, `shard + shards`, and so on. A
  // match's row is the item's position in the panels.
  std::vector<TopMatches> scan(size_t first, size_t count, size_t shard, size_t shards,
                               Worker& worker) {
    const size_t dim = search_.queries.columns;
    std::vector<TopMatches> tops(count, TopMatches(search_.n));
    for (size_t i = 0; i < count; ++i) {
      vectors_[i] = search_.queries.row(first + i);
      double square = 0;
      for (size_t at = 0; at < dim; ++at) square += double{vectors_[i][at]} * vectors_[i][at];
      // The margin covers the rounding of a dot product.
      const double reach = std::sqrt(square) * (1 + 2e-7 * static_cast<double>(dim + 4));
      active_[i] = {&tops[i], excluded_for(first + i), static_cast<float>(reach), vectors_[i], 0};
      if (search_.metric == Metric::kEuclidean) {
        const float own = dot(vectors_[i], vectors_[i], dim - 1);
        active_[i].offset = 0.5f * (1 - maker_.error()) * own;
      }
    }
    const size_t panels = ceil_div(search_.items.size(), kPanelItems);
    for (size_t panel = shard, done = 1; panel < panels && count > 0; panel += shards, ++done) {
      if (done % 16 == 0 && worker.cancelled()) break;
      for (size_t i = search_.longest.empty() ? 0 : count; i-- > 0;) {
        if (active_[i].reach * search_.longest[panel] > active_[i].top->bar()) continue;
        active_[i] = active_[--count];
        vectors_[i] = vectors_[count];
      }
      const float* const cells = search_.panels.empty()
                                     ? maker_.make(panel)
                                     : search_.panels.data() + panel * dim * kPanelItems;
      for (size_t begin = 0; begin < count; begin += kBlock) {
        const size_t size = std::min(kBlock, count - begin);
        std::fill_n(highest_, size, splat(-std::numeric_limits<float>::infinity()));
        multiply({vectors_ + begin, size}, {cells, dim, kPanelItems, kPanelItems},
                 [&](size_t i, size_t j, Vec scores) {
                   store(scores_.data() + i * kPanelItems + j, scores);
                   highest_[i] = max(scores, highest_[i]);
                 });
        for (size_t i = 0; i < size; ++i) {
          const Query& query = active_[begin + i];
          if (any(highest_[i] > query.bar()))
            offer(query, scores_.data() + i * kPanelItems, panel * kPanelItems);
        }
      }
    }
    return tops;
  }

 private:
  struct Query {
    TopMatches* top;
    std::span<const uint32_t> excluded;
    float reach;
    const float* vector;
    float offset;  // of a product with a panel, over the match's score

    SN_INLINE float bar() const { return top->bar() + offset; }
  };

  std::span<const uint32_t> excluded_for(size_t query) const {
    if (search_.excluded_rows.empty()) return {};
    return search_.excluded.columns_of(static_cast<size_t>(search_.excluded_rows[query]));
  }

  void offer(const Query& query, const float* scores, size_t first_position) {
    const size_t count = std::min(kPanelItems, search_.items.size() - first_position);
    for (size_t part = 0; part < count; part += kLanes) {
      for (uint32_t lanes = lane_bits(load(scores + part) > query.bar()); lanes;
           lanes &= lanes - 1) {
        const size_t j = part + static_cast<size_t>(std::countr_zero(lanes));
        if (j >= count) break;
        const uint32_t item = search_.items[first_position + j];
        if (contains(query.excluded, item) || contains(search_.denied, item)) continue;
        const bool rescored = search_.metric == Metric::kEuclidean;
        query.top->offer(
            {first_position + j, rescored ? maker_.closeness(query.vector, j) : scores[j]});
      }
    }
  }

  // A binary search without branches to mispredict.
  static SN_INLINE bool contains(std::span<const uint32_t> sorted, uint32_t item) {
    if (sorted.empty()) return false;
    const uint32_t* first = sorted.data();
    for (size_t size = sorted.size(); size > 1; size -= size / 2) {
      first += first[size / 2] <= item ? size / 2 : 0;
    }
    return *first == item;
  }

  static SN_INLINE bool any(IntVec mask) { return lane_bits(mask) != 0; }

  const TopSearch& search_;
  PanelMaker maker_;
  AlignedFloats scores_;
  Vec highest_[kBlock];
  const float* vectors_[kMostQueries];
  Query active_[kMostQueries];
};

inline void top_products(const TopSearch& search, TopLists lists, const Parallel& parallel) {
  const auto write = [&](size_t query, const std::vector<Match>& matches) {
    lists.lengths[query] = static_cast<uint32_t>(matches.size());
    for (size_t rank = 0; rank < matches.size(); ++rank) {
      lists.items[query * search.n + rank] = search.items[matches[rank].row];
      lists.scores[query * search.n + rank] = matches[rank].score;
    }
  };
  // Threads share out the queries or, if those are few, the panels.
  constexpr size_t kCellsPerShard = 1 << 19;
  const size_t queries = search.queries.rows;
  const size_t block = search.panels.empty()
                           ? std::clamp(round_up(ceil_div(queries, parallel.threads), kProductRows),
                                        PanelScan::kBlock, PanelScan::kMostQueries)
                           : PanelScan::kBlock;
  const size_t blocks = ceil_div(queries, block),
               cells = search.items.size() * search.queries.columns;
  const size_t shards =
      parallel.threads_for(std::min(parallel.threads / std::max<size_t>(blocks, 1),
                                    cells * ceil_div(queries, kProductRows) / kCellsPerShard));
  std::vector<TopMatches> parts(shards > 1 ? queries * shards : 0, TopMatches(0));
  run_workers(parallel, blocks * shards, [&](Worker& worker) {
    PanelScan scan(search);
    while (const auto task = worker.next_task()) {
      const size_t first = *task / shards * block, shard = *task % shards;
      const size_t count = std::min(block, queries - first);
      std::vector<TopMatches> tops = scan.scan(first, count, shard, shards, worker);
      for (size_t i = 0; i < count && !worker.cancelled(); ++i) {
        if (shards == 1) {
          write(first + i, tops[i].take());
        } else {
          parts[(first + i) * shards + shard] = std::move(tops[i]);
        }
      }
    }
  });
  for (size_t query = 0; query < parts.size() / shards; ++query) {
    write(query, TopMatches::merge(std::span(parts).subspan(query * shards, shards)));
  }
}

}  // namespace shallownet::SN_ISA
