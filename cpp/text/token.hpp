// A corpus is one flat array of tokens: a word's id, and a flag on the first word of a sentence.
#pragma once

#include "core/views.hpp"

namespace shallownet {

using Token = uint32_t;

inline constexpr Token kStartsSentence = Token{1} << 31;
inline constexpr uint32_t kMaxWords = kStartsSentence - 1;

constexpr uint32_t word_of(Token token) { return token & ~kStartsSentence; }
constexpr bool starts_sentence(Token token) { return (token & kStartsSentence) != 0; }

}  // namespace shallownet
