#pragma once

#include "simd/transpose.hpp"

namespace shallownet::SN_ISA {

// Lays out the rows of some items as one panel, whose product with a query is their score:
//     dot: v,    cosine: v / |v|,    Euclidean: (v - centre, -|v - centre|^2 / 2)
// A Euclidean query is (q - centre, 1).
class PanelMaker {
 public:
  explicit PanelMaker(const TopSearch& search)
      : search_(search),
        dim_(search.rows.columns),
        picked_(kPanelItems * dim_),
        panel_(kPanelItems * (dim_ + 1)) {}

  const float* make(size_t panel) const {
    const auto rest = search_.items.subspan(panel * kPanelItems);
    const auto items = rest.first(std::min(rest.size(), kPanelItems));
    ConstMatrix rows{search_.rows.row(items[0]), items.size(), dim_, search_.rows.stride};
    if (items.back() - items[0] + 1 != items.size()) {
      for (size_t i = 0; i < items.size(); ++i)
        std::copy_n(search_.rows.row(items[i]), dim_, picked_.data() + i * dim_);
      rows = {picked_.data(), items.size(), dim_, dim_};
    }
    std::fill_n(panel_.data(), items.size() < kPanelItems ? kPanelItems * dim_ : 0, 0.0f);
    transpose(rows, panel_.data(), kPanelItems);
    if (search_.metric == Metric::kDot) return panel_.data();

    float* const squares = panel_.data() + dim_ * kPanelItems;
    std::fill_n(squares, kPanelItems, 0.0f);
    for_each_vector([&](size_t k, size_t j, float* cells) {
      if (search_.metric == Metric::kEuclidean) store(cells, load(cells) - search_.centre[k]);
      add_to(squares + j, load(cells) * load(cells));
    });
    if (search_.metric == Metric::kEuclidean) {
      for (size_t i = 0; i < kPanelItems; ++i) squares[i] *= -0.5f * (1 - error());
    } else {
      for (size_t i = 0; i < rows.rows; ++i) squares[i] = inverse_length(rows.row(i), squares[i]);
      for_each_vector(
          [&](size_t, size_t j, float* cells) { store(cells, load(cells) * load(squares + j)); });
    }
    return panel_.data();
  }

  // A bound on the rounding of a Euclidean score, as a share of its squares. It is allowed for, so
  // that a score is never too low.
  float error() const { return 2.4e-7f * (4 + std::sqrt(static_cast<float>(dim_))); }

  // -|q - v|^2 / 2 from the differences, for an item of the last panel.
  float closeness(const float* query, size_t item) const {
    float square = 0;
    for (size_t k = 0; k < dim_; ++k) {
      const float gap = query[k] - panel_.data()[k * kPanelItems + item];
      square += gap * gap;
    }
    return -0.5f * square;
  }

 private:
  template <class Use>
  SN_INLINE void for_each_vector(Use use) const {
    for (size_t k = 0; k < dim_; ++k) {
      SN_UNROLL
      for (size_t j = 0; j < kPanelItems; j += kLanes)
        use(k, j, panel_.data() + k * kPanelItems + j);
    }
  }

  // 0 for a zero row.
  float inverse_length(const float* row, float square) const {
    if (square > 1e-25f && square < 1e35f) return 1 / std::sqrt(square);
    double precise = 0;
    for (size_t k = 0; k < dim_; ++k) precise += double{row[k]} * row[k];
    return precise > 1e-76 ? static_cast<float>(1 / std::sqrt(precise)) : 0;
  }

  const TopSearch& search_;
  size_t dim_;
  AlignedFloats picked_;
  AlignedFloats panel_;
};

}  // namespace shallownet::SN_ISA
