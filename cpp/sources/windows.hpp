#pragma once

#include "sources/corpus.hpp"
#include "sources/example.hpp"

namespace shallownet::SN_ISA {

// The source of word2vec. Each token is a centre in turn. The inputs are the tokens within a
// reach of it, drawn from 1 .. window, in its sentence. The outputs are the centre, which is the
// target, and either a few negatives from the noise distribution or all other rows.
//
// The inputs share their negatives, which turns a window into three small matrix products
// (Ji et al. 2016).
class WindowSource {
 public:
  using Options = WindowOptions;

  static size_t count_tasks(const Options& options) { return CorpusStretches::count(options); }

  WindowSource(const Options& options, bool pooled)
      : options_(options),
        stretches_(options),
        max_inputs_(pooled ? 2 * options.window : kMaxSharingInputs) {}

  Example blank_example() const {
    Example example;
    example.inputs.resize(max_inputs_);
    example.n_outputs = options_.negatives > 0 ? 1 + options_.negatives : options_.noise.size();
    example.outputs.resize(example.n_outputs);
    std::iota(example.outputs.begin(), example.outputs.end(), 0);
    return example;
  }

  void start(size_t task) {
    stretches_.read(task, stretch_);
    random_ = Random(options_.seed).fork(2 + task);
    next_centre_ = stretch_.first_centre;
    left_ = right_ = sentence_begin_ = sentence_end_ = 0;
  }

  bool next(Example& example) {
    while (left_ == right_) {
      if (next_centre_ == stretch_.end_centre) return false;
      open_window(next_centre_++);
    }
    const Token* const tokens = stretch_.tokens.data();
    example.n_inputs = std::min(right_ - left_, max_inputs_);
    for (size_t i = 0; i < example.n_inputs; ++i, ++left_) {
      example.inputs[i] = word_of(tokens[left_ + (left_ >= centre_)]);
    }
    choose_outputs(word_of(tokens[centre_]), example);
    return true;
  }

 private:
  // The changes from all of an example's inputs land on an output row at once, and too many
  // would overshoot. A wider window becomes several examples, each with negatives of its own.
  static constexpr size_t kMaxSharingInputs = 10;

  void open_window(size_t centre) {
    if (centre >= sentence_end_) {
      sentence_begin_ = centre;
      while (!starts_sentence(stretch_.tokens[sentence_begin_])) --sentence_begin_;
      sentence_end_ = centre + 1;
      while (!starts_sentence(stretch_.tokens[sentence_end_])) ++sentence_end_;
    }
    const size_t reach = 1 + random_.below(static_cast<uint32_t>(options_.window));
    centre_ = centre;
    left_ = centre - std::min(reach, centre - sentence_begin_);
    right_ = std::min(centre + reach, sentence_end_ - 1);
  }

  void choose_outputs(uint32_t centre, Example& example) {
    if (options_.negatives == 0) {
      example.target = centre;
      return;
    }
    uint32_t* const outputs = example.outputs.data();
    outputs[0] = centre;
    size_t count = 1;
    for (size_t draw = 0; draw < options_.negatives; ++draw) {
      outputs[count] = draw_alias(options_.noise, random_);
      if (outputs[count] != centre) [[likely]]
        ++count;
    }
    example.n_outputs = count;
  }

  const Options& options_;
  CorpusStretches stretches_;
  size_t max_inputs_;
  Stretch stretch_;
  Random random_{0};
  size_t next_centre_ = 0;
  size_t centre_ = 0;
  size_t sentence_begin_ = 0;
  size_t sentence_end_ = 0;
  // The context still to be yielded, in positions that leave the centre out.
  size_t left_ = 0;
  size_t right_ = 0;
};

}  // namespace shallownet::SN_ISA
