// Reads sentences of Python strings or integers straight from their objects.
#pragma once

#include <pybind11/pybind11.h>

#include "text/corpus_builder.hpp"

namespace shallownet {

// A string's bytes in the dictionary are its UTF-8; an integer's are those of an int64.
enum class TokenKind { kUnknown, kString, kInteger };

// Adds the sentences, which are read once, and returns the kind of their tokens. Needs the GIL.
TokenKind add_sentences(CorpusBuilder& builder, const pybind11::iterable& sentences);

}  // namespace shallownet
