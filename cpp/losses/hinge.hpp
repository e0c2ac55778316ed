#pragma once

#include "losses/loss.hpp"

namespace shallownet::SN_ISA {

// For a score s and a label's sign y, with the violation v = max(0, 1 - y s):
//     value = v,      mistake = y where v > 0
//     value = v^2,    mistake = 2 y v             if Squared
template <bool Squared>
struct Hinge {
  static constexpr std::string_view kName = Squared ? "squared_hinge" : "hinge";

  // In the dual, y * mistake lies between 0 and kMost, and costs kStiffness / 2 times its square.
  static constexpr float kMost = Squared ? std::numeric_limits<float>::infinity() : 1;
  static constexpr float kStiffness = Squared ? 0.5f : 0;

  static SN_INLINE Judgement judge(Vec s, Vec label) {
    const Vec y = sign_of(label), v = max(Vec{}, 1 - y * s);
    return Squared ? Judgement{v * v, 2 * y * v} : Judgement{v, where(v > 0, y)};
  }

  static SN_INLINE Vec implicit_step(Vec s, Vec label, Vec, Vec a, Vec q) {
    const Vec y = sign_of(label), pull = y * a;
    const Vec wanted = pull + (1 - y * s - kStiffness * pull) / (q + kStiffness);
    return y * min(splat(kMost), max(Vec{}, wanted)) - a;
  }
};

// Weston and Watkins's multiclass SVM: for the right index t, the sum over the other indices j of
// the hinge of s[t] - s[j].
template <bool Squared>
struct WestonWatkins {
  using Pair = Hinge<Squared>;
  static constexpr std::string_view kName = Squared ? "squared_weston_watkins" : "weston_watkins";

  static float judge_row(float* s, size_t count, size_t t) {
    const float right = s[t];
    s[t] = -std::numeric_limits<float>::infinity();
    Vec value{}, pull{};
    for (size_t at = 0; at < count; at += kLanes) {
      const IntVec inside = first_lanes(count - at);
      const Judgement each = Pair::judge(right - load(s + at), splat(1));
      value += where(inside, each.value);
      pull += where(inside, each.mistake);
      store(s + at, inside ? -each.mistake : load(s + at));
    }
    s[t] = sum(pull);
    return sum(value);
  }

  // The pairs interact only through the change D at t, which moves s[t] by q D. So this finds
  // the root of a falling, piecewise linear function of D, by Newton's method in a bracket.
  static void implicit_row(const float* s, size_t count, size_t t, float* g, const float* a,
                           float q) {
    float D = 0, low = -a[t], high = std::numeric_limits<float>::infinity();
    for (int attempt = 0; attempt < 30; ++attempt) {
      Vec total{}, free{};
      for (size_t at = 0; at < count; at += kLanes) {
        const IntVec rivals = first_lanes(count - at) & ~is_lane(t - at);
        const Vec pull = -load(a + at), gap = s[t] + q * D - load(s + at);
        const Vec change = where(rivals, Pair::implicit_step(gap, splat(1), Vec{}, pull, splat(q)));
        total += where(rivals, pull + change);
        free += where(rivals & (pull + change > 0) & (pull + change < Pair::kMost), splat(1));
        store(g + at, -change);
      }
      g[t] = sum(total) - a[t];
      const float excess = g[t] - D;
      if (std::abs(excess) <= 1e-6f * (1 + std::abs(D))) return;
      (excess > 0 ? low : high) = D;
      const float next = D + excess / (1 + sum(free) * q / (q + Pair::kStiffness));
      D = attempt == 0 || (low < next && next < high) ? next : (low + high) / 2;
    }
  }

 private:
  static SN_INLINE IntVec is_lane(size_t lane) {
    return lane < kLanes ? first_lanes(lane + 1) & ~first_lanes(lane) : IntVec{};
  }
};

}  // namespace shallownet::SN_ISA
