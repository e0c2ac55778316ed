#include "text/corpus_builder.hpp"

#include <algorithm>
#include <utility>

namespace shallownet {

void PieceEncoder::look_up_pending() {
  const size_t start = tokens_.size();
  tokens_.resize(start + n_pending_);
  std::array<Dictionary::Key, kMaxPending> keys;
  for (size_t i = 0; i < n_pending_; ++i) {
    keys[i] = Dictionary::key_of({pending_[i].bytes, pending_[i].size});
    dictionary_->prefetch(keys[i]);
  }
  for (size_t i = 0; i < n_pending_; ++i) {
    const std::string_view word(pending_[i].bytes, pending_[i].size);
    const Dictionary::Key key = keys[i];
    const uint32_t id = dictionary_->find(key, word);
    tokens_[start + i] = id | pending_[i].boundary;
    if (id == Dictionary::kAbsent) {
      unknown_bytes_.append(word);
      unknown_.push_back({key, start + i, unknown_bytes_.size()});
    }
  }
  n_pending_ = 0;
}

void PieceEncoder::clear() {
  n_pending_ = 0;
  boundary_ = 0;
  tokens_.clear();
  unknown_.clear();
  unknown_bytes_.clear();
}

size_t CorpusBuilder::batch_tokens() const {
  return std::clamp<size_t>(size() / 2, 1 << 14, 1 << 18);
}

void CorpusBuilder::add_batch(size_t pieces,
                              const std::function<void(size_t, PieceEncoder&)>& read) {
  const Parallel unpolled{parallel_.threads, {}};
  while (encoders_.size() < pieces) encoders_.emplace_back(dictionary_);
  parallel_ranges(unpolled, pieces, 1, [&](size_t piece, size_t) {
    encoders_[piece].clear();
    read(piece, encoders_[piece]);
    encoders_[piece].look_up_pending();
  });

  std::vector<size_t> starts{size_};
  for (PieceEncoder& piece : std::span(encoders_).first(pieces)) {
    add_unknown_words(piece);
    if (!piece.tokens_.empty()) piece.tokens_[0] |= std::exchange(boundary_, 0);
    boundary_ |= piece.boundary_;
    starts.push_back(starts.back() + piece.tokens_.size());
  }

  reserve(starts.back());
  parallel_ranges(unpolled, pieces, 1, [&](size_t piece, size_t) {
    std::ranges::copy(encoders_[piece].tokens_, tokens_.get() + starts[piece]);
  });
  size_ = starts.back();
  if (size_ > most_held_) {
    spill_({tokens_.get(), size_});
    spilled_ += std::exchange(size_, 0);
  }
}

void CorpusBuilder::add_unknown_words(PieceEncoder& piece) {
  size_t begin = 0;
  for (const auto& [key, position, end] : piece.unknown_) {
    const auto word = std::string_view(piece.unknown_bytes_).substr(begin, end - begin);
    Token& token = piece.tokens_[position];
    token = (token & kStartsSentence) | dictionary_.add(key, word);
    begin = end;
  }
}

// realloc moves a large block by remapping its pages, where a vector would hold two copies.
void CorpusBuilder::reserve(size_t size) {
  if (size <= capacity_) return;
  const size_t capacity = size + size / 4;
  auto* const moved = static_cast<Token*>(std::realloc(tokens_.get(), capacity * sizeof(Token)));
  if (!moved) throw std::bad_alloc();
  static_cast<void>(tokens_.release());
  tokens_.reset(moved);
  capacity_ = capacity;
}

void count_words(std::span<const Token> tokens, std::span<std::int64_t> counts,
                 const Parallel& parallel) {
  // Each thread counts the early words, among which are the frequent ones, on its own. The rest
  // seldom collide, and are added in place.
  constexpr size_t kGrain = 1 << 16;
  const size_t early_words = std::min<size_t>(counts.size(), 1 << 18);
  const auto add = [&](size_t word, std::int64_t count) {
    __atomic_fetch_add(&counts[word], count, __ATOMIC_RELAXED);
  };
  std::ranges::fill(counts, 0);
  run_workers(parallel, ceil_div(tokens.size(), kGrain), [&](Worker& worker) {
    std::vector<std::int64_t> own(early_words);
    while (const auto task = worker.next_task()) {
      const size_t begin = *task * kGrain;
      for (const Token token : tokens.subspan(begin, std::min(kGrain, tokens.size() - begin))) {
        if (word_of(token) < early_words) {
          ++own[word_of(token)];
        } else {
          add(word_of(token), 1);
        }
      }
    }
    for (size_t word = 0; word < early_words; ++word) add(word, own[word]);
  });
}

Token* CorpusBuilder::release_tokens() {
  size_ = capacity_ = 0;
  return tokens_.release();
}

}  // namespace shallownet
