// Every loss, by name. The tests that run over all losses read this list.
#pragma once

#include "losses/logistic.hpp"
#include "losses/softmax.hpp"

namespace shallownet::SN_ISA {

template <class... Loss>
struct LossList {
  static constexpr std::array<std::string_view, sizeof...(Loss)> kNames{Loss::kName...};

  // Calls use(Loss{}) for the loss of that name.
  template <class Use>
  static void with(std::string_view name, Use&& use) {
    if (!((name == Loss::kName && (use(Loss{}), true)) || ...)) {
      throw std::invalid_argument("unknown loss: " + std::string(name));
    }
  }
};

using Losses = LossList<Logistic, Softmax>;

}  // namespace shallownet::SN_ISA
