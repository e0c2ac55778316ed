#pragma once

namespace shallownet::SN_ISA {

// A stretch of sequences, as tokens whose ids are table rows. Those from `first_centre` up to
// `end_centre` belong to the task; the ones around them are only context.
struct Stretch {
  std::vector<Token> tokens;
  size_t first_centre = 0;
  size_t end_centre = 0;
};

// Cuts a corpus into stretches and subsamples them.
//
// Whether a token is kept depends only on the seed and its position. So neighbouring stretches
// agree on the context that they share, and a sentence of any length is spread over all threads
// without losing a pair.
class CorpusStretches {
 public:
  static size_t count(const WindowOptions& options) {
    return round_up(ceil_div(options.tokens.size(), kTokensPerTask), run_length(options));
  }

  explicit CorpusStretches(const WindowOptions& options)
      : options_(options),
        subsampling_(Random(options.seed).fork(0)),
        order_(count(options) / run_length(options), Random(options.seed).peek(1)) {}

  void read(size_t task, Stretch& stretch) const {
    const size_t run = run_length(options_);
    const size_t begin = (order_[task / run] * run + task % run) * kTokensPerTask;
    const size_t end = std::min(begin + kTokensPerTask, options_.tokens.size());
    stretch.tokens.resize(kTokensPerTask + 2 * options_.window + 1);
    Token* const first = stretch.tokens.data() + options_.window;

    Token boundary = 0;
    Token* last = first;
    for (size_t at = begin; at < end; ++at) last += keep(at, boundary, *last);
    stretch.first_centre = options_.window;
    stretch.end_centre = options_.window + static_cast<size_t>(last - first);
    if (last == first) return;

    for (size_t at = end, room = options_.window;
         at < options_.tokens.size() && room > 0 && !boundary; ++at) {
      if (keep(at, boundary, *last)) ++last, --room;
    }
    *last = kStartsSentence;
    read_context_before(begin, first);
  }

 private:
  static constexpr size_t kTokensPerTask = 1024;

  // So many neighbouring stretches come in a row. A long corpus may lie on a disk, which is slow
  // to read in small pieces.
  static size_t run_length(const WindowOptions& options) {
    return options.tokens.size() >> 26 ? 256 : 1;
  }

  // Writes the token's row to `out` and says whether to keep it. A dropped token hands its
  // sentence boundary on to the next. No branch: the choice is a coin flip.
  SN_INLINE bool keep(size_t at, Token& boundary, Token& out) const {
    const Token token = options_.tokens[at];
    const WordUse use = options_.words[word_of(token)];
    const bool kept = (subsampling_.peek(at) >> 33) < use.keep;
    boundary |= token & kStartsSentence;
    out = use.row | boundary;
    boundary &= static_cast<Token>(kept) - 1;
    return kept;
  }

  // Prepends up to a window of kept tokens to `first`, and marks where they begin.
  void read_context_before(size_t at, Token* first) const {
    for (size_t room = options_.window; at > 0 && room > 0 && !starts_sentence(*first);) {
      if (starts_sentence(options_.tokens[at--])) break;
      Token boundary = 0;
      if (keep(at, boundary, first[-1])) --first, --room;
    }
    *first |= kStartsSentence;
  }

  const WindowOptions& options_;
  Random subsampling_;
  Hops order_;
};

}  // namespace shallownet::SN_ISA
