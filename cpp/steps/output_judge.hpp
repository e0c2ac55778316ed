#pragma once

#include "losses/registry.hpp"
#include "steps/judges.hpp"

namespace shallownet::SN_ISA {

// Judges the outputs of one example of a linear model. The loss is chosen when the program runs,
// as one call is nothing beside a row of features, and so each step is compiled only once.
class OutputJudge {
 public:
  OutputJudge(std::string_view loss, size_t outputs, bool implicit)
      : count_(outputs),
        room_(round_up(outputs, kCacheLineFloats) + kCacheLineFloats),
        scratch_(4 * room_),
        judge_(implicit ? Losses::with<Function>(
                              loss, []<HasImplicitStep Loss>(Loss) { return &judge<Loss, true>; })
                        : Losses::with<Function>(
                              loss, []<JudgesTargets Loss>(Loss) { return &judge<Loss, false>; })) {
  }

  float* scores() const { return scratch_.data(); }
  float* changes() const { return scores() + room_; }

  // Returns the loss, and sets the changes to the mistakes or else to the implicit step from
  // `memory`, which is zeros if null.
  SN_INLINE float operator()(const float* labels, const float* memory, float q) const {
    return judge_(*this, labels, memory, q);
  }

 private:
  using Function = float (*)(const OutputJudge&, const float*, const float*, float);

  template <class Loss, bool Implicit>
  static float judge(const OutputJudge& self, const float* labels, const float* memory, float q) {
    const size_t count = self.count_;
    const float* const s = self.scores();
    float *const g = self.changes(), *const a = g + self.room_, *const y = a + self.room_;
    if constexpr (RowWise<Loss>) {
      const auto target = static_cast<size_t>(labels[0]);
      for (size_t at = 0; at < count; at += kLanes) store(g + at, load(s + at));
      if (memory) std::copy_n(memory, count, a);
      const float value = Loss::judge_row(g, count, target);
      if constexpr (Implicit) Loss::implicit_row(s, count, target, g, a, q);
      return value;
    } else {
      const auto judge_lanes = [&](size_t at, Vec scores, Vec own_labels, Vec remembered) {
        Judgement each = Loss::judge(scores, own_labels);
        if constexpr (Implicit) {
          each.mistake =
              Loss::implicit_step(scores, own_labels, each.mistake, remembered, splat(q));
        }
        store(g + at, each.mistake);
        return each.value;
      };
      if (count == 1)
        return judge_lanes(0, splat(s[0]), splat(labels[0]), splat(memory ? *memory : 0))[0];
      std::copy_n(labels, count, y);
      if (memory) std::copy_n(memory, count, a);
      Vec total{};
      for (size_t at = 0; at < count; at += kLanes) {
        total += where(first_lanes(count - at),
                       judge_lanes(at, load(s + at), load(y + at), load(a + at)));
      }
      return sum(total);
    }
  }

  size_t count_;
  size_t room_;
  AlignedFloats scratch_;
  Function judge_;
};

}  // namespace shallownet::SN_ISA
