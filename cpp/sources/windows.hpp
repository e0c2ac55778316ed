#pragma once

#include "sources/corpus.hpp"
#include "sources/example.hpp"
#include "sources/negatives.hpp"
#include "sources/walk_stretches.hpp"

namespace shallownet::SN_ISA {

// The source of word2vec and node2vec. Each token is a centre in turn. The inputs are the tokens
// within a reach of it, drawn from 1 .. window, in its sentence. The outputs are the centre, which
// is the target, and either a few negatives from the noise distribution or all other rows.
//
// The inputs share their negatives, which turns a window into three small matrix products.
class WindowSource {
 public:
  using Options = WindowOptions;

  static size_t count_tasks(const Options& options) {
    return options.walks ? WalkStretches::count(*options.walks) : CorpusStretches::count(options);
  }

  explicit WindowSource(const Options& options)
      : options_(options),
        corpus_(options),
        walks_(options),
        negatives_(options.noise, options.negatives),
        context_(2 * options.window),
        outputs_(options.negatives > 0 ? 1 + options.negatives : options.noise.size()) {
    std::iota(outputs_.begin(), outputs_.end(), 0);
  }

  ExampleSize largest() const {
    return {std::min(context_.size(), options_.max_inputs), outputs_.size()};
  }

  template <class Sink>
  void feed(size_t task, Sink& sink) {
    options_.walks ? walks_.read(task, stretch_) : corpus_.read(task, stretch_);
    Random random = Random(options_.seed).fork(2 + task);
    negatives_.restart(Random(random.next()));
    const Token* const tokens = stretch_.tokens.data();
    const auto row_at = [&](size_t at) {
      return word_of(tokens[std::min(at, stretch_.end_centre - 1)]);
    };

    size_t sentence_begin = 0, sentence_end = 0;
    for (size_t centre = stretch_.first_centre; centre < stretch_.end_centre; ++centre) {
      if (centre >= sentence_end) {
        for (sentence_begin = centre; !starts_sentence(tokens[sentence_begin]);) --sentence_begin;
        for (sentence_end = centre + 1; !starts_sentence(tokens[sentence_end]);) ++sentence_end;
      }
      sink.expect_input(row_at(centre + options_.window + kLookAhead), options_.window + 1);
      sink.expect_output(row_at(centre + kLookAhead), 1);

      const size_t reach = 1 + random.below(static_cast<uint32_t>(options_.window));
      const size_t left = centre - std::min(reach, centre - sentence_begin);
      const size_t size = std::min(centre + reach, sentence_end - 1) - left;
      for (size_t i = 0; i < size; ++i)
        context_[i] = word_of(tokens[left + i + (left + i >= centre)]);

      for (size_t done = 0; done < size; done += options_.max_inputs) {
        TargetExample example{{context_.data() + done, std::min(size - done, options_.max_inputs)},
                              outputs_,
                              word_of(tokens[centre])};
        if (options_.negatives > 0) {
          outputs_[0] = static_cast<uint32_t>(std::exchange(example.target, 0));
          const auto is_target = [target = outputs_[0]](uint32_t row) { return row == target; };
          example.outputs = {outputs_.data(),
                             negatives_.take(options_.negatives, is_target, &outputs_[1], sink)};
        } else {
          announce_some_rows(sink);
        }
        if (!sink.train(example)) return;
      }
    }
  }

 private:
  static constexpr size_t kLookAhead = 4;

  // When every example uses every output row, the rows are announced in turns.
  template <class Sink>
  void announce_some_rows(Sink& sink) {
    constexpr size_t kTurns = 16;
    turn_ = (turn_ + 1) % kTurns;
    for (size_t row = turn_; row < outputs_.size(); row += kTurns)
      sink.expect_output(outputs_[row], kTurns);
  }

  const Options& options_;
  CorpusStretches corpus_;
  WalkStretches walks_;
  NegativeRing negatives_;
  Stretch stretch_;
  std::vector<uint32_t> context_;
  std::vector<uint32_t> outputs_;
  size_t turn_ = 0;
};

}  // namespace shallownet::SN_ISA
