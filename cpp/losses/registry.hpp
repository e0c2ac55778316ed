// Every loss, by name. The tests that run over all losses read this list.
#pragma once

#include "losses/hinge.hpp"
#include "losses/logistic.hpp"
#include "losses/pairwise_logistic.hpp"
#include "losses/perceptron.hpp"
#include "losses/sampled_softmax.hpp"
#include "losses/softmax.hpp"
#include "losses/squared.hpp"

namespace shallownet::SN_ISA {

template <class... Loss>
struct LossList {
  static constexpr std::array<std::string_view, sizeof...(Loss)> kNames{Loss::kName...};

  // Returns use(Loss{}) for the loss of that name, if it is of a kind that `use` accepts.
  template <class Result = LossTotal, class Use>
  static Result with(std::string_view name, Use&& use) {
    Result result{};
    const auto attempt = [&](auto loss) {
      if constexpr (std::is_invocable_v<Use, decltype(loss)>) {
        if (name != loss.kName) return false;
        result = use(loss);
        return true;
      }
      return false;
    };
    if (!(attempt(Loss{}) || ...)) {
      throw std::invalid_argument("this step has no loss called " + std::string(name));
    }
    return result;
  }
};

// The factor step is compiled whole for each loss, so it takes only those that a model uses.
using FactorLosses = LossList<Squared, Logistic, Softmax, PairwiseLogistic, SampledSoftmax>;

using Losses = LossList<Squared, Logistic, Perceptron, Hinge<false>, Hinge<true>, Softmax,
                        MulticlassPerceptron, WestonWatkins<false>, WestonWatkins<true>,
                        PairwiseLogistic, SampledSoftmax>;

}  // namespace shallownet::SN_ISA
