#include "graphs/walks.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/shuffle.hpp"

namespace shallownet {
namespace {

constexpr size_t kNoEdge = ~size_t{0};

double uniform(Random& random) { return static_cast<double>(random.next() >> 11) * 0x1p-53; }

// Draws one step of a walk.
class Stepper {
 public:
  explicit Stepper(const Walks& walks)
      : walks_(walks),
        offsets_(walks.graph.offsets.data()),
        columns_(walks.graph.columns.data()),
        weighted_(!walks.graph.values.empty()),
        back_(1 / walks.p),
        far_(1 / walks.q),
        ceiling_(std::max(1.0, far_)) {}

  bool is_biased() const { return back_ != 1 || far_ != 1; }
  size_t degree(uint32_t v) const { return offsets_[v + 1] - offsets_[v]; }
  uint32_t end_of(size_t edge) const { return columns_[edge]; }

  // An edge of v, by its weight alone.
  size_t propose(uint32_t v, Random& random) const {
    return offsets_[v] + (weighted_
                              ? draw_alias(walks_.cells.subspan(offsets_[v], degree(v)), random)
                              : random.below(static_cast<uint32_t>(degree(v))));
  }

  // Rejection sampling, from a first proposal. The way back, if it is likelier than the ceiling,
  // has the excess as a chance of its own (Yang et al. 2019).
  uint32_t next(uint32_t t, uint32_t v, size_t edge, Random& random) const {
    const double excess = back_ > ceiling_ ? (back_ - ceiling_) * weight_back(t, v) / total(v) : 0;
    const double low = std::min(1.0, far_);
    // After about as many tries as an exact draw costs, p or q must be extreme.
    for (size_t tries = 4 + std::min(degree(t), degree(v)) / 2; tries > 0; --tries) {
      const double height = uniform(random) * (ceiling_ + excess);
      if (height >= ceiling_) return t;
      const uint32_t x = end_of(edge);
      if (x == t ? height < back_ : height < low || (find(t, x) != kNoEdge) == (far_ < 1)) return x;
      edge = propose(v, random);
    }
    return next_exactly(t, v, random);
  }

 private:
  double weight(size_t edge) const { return weighted_ ? walks_.graph.values[edge] : 1; }
  double total(uint32_t v) const {
    return weighted_ ? walks_.totals[v] : static_cast<double>(degree(v));
  }

  // A binary search without branches to mispredict.
  size_t find(uint32_t from, uint32_t to) const {
    size_t first = offsets_[from], size = degree(from);
    if (size == 0) return kNoEdge;
    for (; size > 1; size -= size / 2) first += columns_[first + size / 2] <= to ? size / 2 : 0;
    return columns_[first] == to ? first : kNoEdge;
  }

  double weight_back(uint32_t t, uint32_t v) const {
    if (walks_.symmetric && !weighted_) return 1;
    const size_t edge = find(v, t);
    return edge == kNoEdge ? 0 : weight(edge);
  }

  bool is_far(uint32_t t, uint32_t x) const { return x != t && find(t, x) == kNoEdge; }

  // Calls use(edge) for v's edges to t's other neighbours, in time that follows the lower degree.
  template <class Use>
  void for_each_near(uint32_t t, uint32_t v, Use use) const {
    const uint32_t fewer = degree(t) < degree(v) ? t : v;
    for (size_t at = offsets_[fewer]; at < offsets_[fewer + 1]; ++at) {
      const size_t other = columns_[at] == t ? kNoEdge : find(fewer == t ? v : t, columns_[at]);
      if (other != kNoEdge) use(fewer == t ? other : at);
    }
  }

  template <class Use>
  void for_each_far(uint32_t t, uint32_t v, Use use) const {
    for (size_t at = offsets_[v]; at < offsets_[v + 1]; ++at) {
      if (is_far(t, columns_[at])) use(at);
    }
  }

  // Chooses among back, near and far, and then within that kind.
  uint32_t next_exactly(uint32_t t, uint32_t v, Random& random) const {
    const double back = weight_back(t, v);
    double near = 0;
    for_each_near(t, v, [&](size_t edge) { near += weight(edge); });
    double far = total(v) - near - back;
    if (weighted_ && far < 1e-9 * total(v)) {  // it may be nothing but rounding
      far = 0;
      for_each_far(t, v, [&](size_t edge) { far += weight(edge); });
    }
    const double choice = uniform(random) * (near + far * far_ + back * back_);
    if (back > 0 && choice >= near + far * far_) return t;
    const bool is_near = choice < near || far == 0;
    for (size_t tries = is_near ? 0 : degree(v); tries > 0; --tries) {
      if (const uint32_t x = end_of(propose(v, random)); is_far(t, x)) return x;
    }
    double left = uniform(random) * (is_near ? near : far);
    uint32_t x = t;
    const auto pick = [&](size_t edge) {
      if (left >= 0) x = end_of(edge);
      left -= weight(edge);
    };
    is_near ? for_each_near(t, v, pick) : for_each_far(t, v, pick);
    return x;
  }

  const Walks& walks_;
  const uint64_t* offsets_;
  const uint32_t* columns_;
  bool weighted_;
  double back_, far_, ceiling_;
};

}  // namespace

void prepare_walks(SparseRows graph, std::span<AliasCell> cells, std::span<double> totals,
                   const Parallel& parallel) {
  parallel_ranges(parallel, graph.rows(), 256, [&](size_t begin, size_t end) {
    std::vector<double> weights;
    for (size_t node = begin; node < end; ++node) {
      const auto values = graph.values.subspan(graph.offsets[node], graph.length(node));
      weights.assign(values.begin(), values.end());
      totals[node] = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (!weights.empty())
        build_alias_table(weights, cells.subspan(graph.offsets[node], weights.size()));
    }
  });
}

void generate_walks(const Walks& walks, uint64_t seed, size_t first, size_t count,
                    uint32_t* nodes) {
  // Walks advance side by side, so that they wait for memory together.
  constexpr size_t kAbreast = 16;
  const Stepper stepper(walks);
  const size_t n = walks.graph.rows(), length = walks.length;
  std::fill_n(nodes, count * length, kNoNode);
  std::vector<Random> randoms;
  for (size_t done = 0; done < count; done += kAbreast) {
    const size_t abreast = std::min(kAbreast, count - done);
    uint32_t* const group = nodes + done * length;
    randoms.clear();
    for (size_t i = 0; i < abreast; ++i) {
      const size_t index = first + done + i;
      const Shuffle order(n, Random(~seed).peek(index / n));
      size_t start = order[index % n];
      while (start >= n) start = order[start];
      group[i * length] = static_cast<uint32_t>(start);
      randoms.push_back(Random(seed).fork(index));
    }
    for (size_t step = 1, alive = abreast; step < length && alive > 0; ++step) {
      size_t edges[kAbreast];
      alive = 0;
      for (size_t i = 0; i < abreast; ++i) {
        const uint32_t v = group[i * length + step - 1];
        edges[i] =
            v == kNoNode || stepper.degree(v) == 0 ? kNoEdge : stepper.propose(v, randoms[i]);
        if (edges[i] != kNoEdge) __builtin_prefetch(&walks.graph.columns[edges[i]]);
      }
      for (size_t i = 0; i < abreast; ++i) {
        if (edges[i] == kNoEdge) continue;
        uint32_t* const at = group + i * length + step;
        *at = step > 1 && stepper.is_biased() ? stepper.next(at[-2], at[-1], edges[i], randoms[i])
                                              : stepper.end_of(edges[i]);
        __builtin_prefetch(&walks.graph.offsets[*at]);
        ++alive;
      }
    }
  }
}

}  // namespace shallownet
