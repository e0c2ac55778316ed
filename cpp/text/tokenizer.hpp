#pragma once

#include <string>
#include <string_view>

#include "text/corpus_builder.hpp"

namespace shallownet {

// Splits valid UTF-8 text into words as Python's str.split does. A sentence ends at "\n" or "\r".
class Tokenizer {
 public:
  explicit Tokenizer(CorpusBuilder& builder) : builder_(builder) {}

  // A block may end inside a word, but not inside a character.
  void add_block(std::string_view text);

  void end_text();

 private:
  void add_whole_words(std::string_view text);

  CorpusBuilder& builder_;
  std::string unfinished_word_;
};

}  // namespace shallownet
