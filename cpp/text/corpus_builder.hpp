// Turns words into tokens, in parallel, with ids that do not depend on the number of threads.
//
// Input comes in batches, cut into pieces. Threads look the pieces' words up in one shared
// dictionary and set aside those that it lacks. Only these are then added one by one.
#pragma once

#include <array>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>

#include "core/parallel.hpp"
#include "text/dictionary.hpp"

namespace shallownet {

// Receives the words of one piece.
class alignas(kCacheLineBytes) PieceEncoder {
 public:
  explicit PieceEncoder(const Dictionary& dictionary) : dictionary_(&dictionary) {}

  // The bytes must stay in place until the piece is done.
  void add_word(std::string_view word) {
    Pending& pending = pending_[n_pending_];
    pending.bytes = word.data();
    pending.size = word.size();
    pending.boundary = boundary_;
    boundary_ = 0;
    if (++n_pending_ == kMaxPending) look_up_pending();
  }

  // Room for the bytes of the next word, if it has none of its own.
  std::string& scratch() { return scratch_[n_pending_]; }

  void end_sentence() { boundary_ = kStartsSentence; }

 private:
  friend class CorpusBuilder;

  // Look-ups wait in line while their slots are fetched.
  static constexpr size_t kMaxPending = 64;

  struct Pending {
    const char* bytes;
    size_t size;
    Token boundary;
  };

  struct Unknown {
    Dictionary::Key key;
    size_t position;   // in tokens_
    size_t bytes_end;  // in unknown_bytes_
  };

  void look_up_pending();
  void clear();

  const Dictionary* dictionary_;
  std::array<Pending, kMaxPending> pending_;
  std::array<std::string, kMaxPending> scratch_;
  size_t n_pending_ = 0;
  Token boundary_ = 0;
  std::vector<Token> tokens_;
  std::vector<Unknown> unknown_;
  std::string unknown_bytes_;
};

class CorpusBuilder {
 public:
  using Spill = std::function<void(std::span<const Token>)>;

  // Once it holds more than `most_held` tokens, it passes them to `spill` and forgets them.
  CorpusBuilder(Parallel parallel, size_t most_held, Spill spill)
      : parallel_(std::move(parallel)), most_held_(most_held), spill_(std::move(spill)) {}
  CorpusBuilder(const CorpusBuilder&) = delete;

  // How many tokens, or so, the next batch should hold. Early words are mostly new, which is
  // serial work, so batches start small.
  size_t batch_tokens() const;

  // Calls read(piece, encoder) for each piece, in parallel, and appends the pieces in order. If
  // that throws, nothing is appended. It does not poll, so no Python code runs while it reads.
  void add_batch(size_t pieces, const std::function<void(size_t, PieceEncoder&)>& read);

  void end_sentence() { boundary_ = kStartsSentence; }

  const Parallel& parallel() const { return parallel_; }
  const Dictionary& dictionary() const { return dictionary_; }
  size_t size() const { return spilled_ + size_; }
  size_t held() const { return size_; }

  // Hands over the held tokens, which the caller frees with std::free, and starts again with none.
  Token* release_tokens();

 private:
  void add_unknown_words(PieceEncoder& piece);
  void reserve(size_t size);

  struct Free {
    void operator()(Token* tokens) const { std::free(tokens); }
  };

  Parallel parallel_;
  size_t most_held_;
  Spill spill_;
  size_t spilled_ = 0;
  Dictionary dictionary_;
  std::vector<PieceEncoder> encoders_;
  std::unique_ptr<Token, Free> tokens_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Token boundary_ = kStartsSentence;
};

// Writes how often each word occurs.
void count_words(std::span<const Token> tokens, std::span<std::int64_t> counts,
                 const Parallel& parallel);

}  // namespace shallownet
