#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "text/cooccurrence.hpp"
#include "text/python_tokens.hpp"
#include "text/tokenizer.hpp"

namespace shallownet {

void register_corpus(py::module_& module) {
  module.attr("STARTS_SENTENCE") = kStartsSentence;

  py::class_<CorpusBuilder>(module, "CorpusBuilder")
      .def(py::init([](Parallel parallel, size_t most_held, py::function spill) {
        return std::make_unique<CorpusBuilder>(
            std::move(parallel), most_held, [spill](std::span<const Token> tokens) {
              const py::gil_scoped_acquire gil;
              // A view: with a base, the array makes no copy.
              spill(py::array_t<Token>(std::ssize(tokens), tokens.data(), py::none()));
            });
      }))
      .def("__len__", &CorpusBuilder::size)
      .def("add_sentences",
           [](CorpusBuilder& builder, const py::iterable& sentences) {
             return add_sentences(builder, sentences) == TokenKind::kInteger;
           })
      .def("finish", [](CorpusBuilder& builder) {
        const Dictionary& words = builder.dictionary();
        require(builder.size() > 0, "the corpus has no tokens");
        const auto size = static_cast<py::ssize_t>(builder.held());
        Token* const tokens = builder.release_tokens();
        return py::make_tuple(
            py::array_t<Token>(size, tokens,
                               py::capsule(tokens, [](void* data) { std::free(data); })),
            py::bytes(words.bytes()),
            py::array_t<uint64_t>(std::ssize(words.offsets()), words.offsets().data()));
      });

  module.def("count_words", [](py::array tokens, py::ssize_t words, const Parallel& parallel) {
    py::array_t<std::int64_t> counts(words);
    const auto token_view = span_of<const Token>(tokens);
    const auto count_view = span_of<std::int64_t>(counts);
    without_gil([&] { count_words(token_view, count_view, parallel); });
    return counts;
  });

  py::class_<Tokenizer>(module, "Tokenizer")
      .def(py::init<CorpusBuilder&>(), py::keep_alive<1, 2>())
      .def("add_block", &Tokenizer::add_block, py::call_guard<WithoutGil>())
      .def("end_text", &Tokenizer::end_text);

  module.def("count_cooccurrences", [](py::array tokens, py::array rows, size_t size,
                                       py::array weights, const Parallel& parallel) {
    const auto token_view = span_of<const Token>(tokens);
    const auto row_view = span_of<const std::int64_t>(rows);
    const auto weight_view = span_of<const double>(weights);
    auto counts = without_gil(
        [&] { return CooccurrenceCounts(token_view, row_view, size, weight_view, parallel); });
    const auto cells = static_cast<py::ssize_t>(counts.cells());
    const py::tuple arrays =
        py::make_tuple(py::array_t<std::int64_t>(static_cast<py::ssize_t>(size + 1)),
                       py::array_t<std::int32_t>(cells), py::array_t<float>(cells));
    span_of<std::int64_t>(arrays[0]).back() = cells;
    const auto out = sparse_of<MutableSparseRows>(arrays);
    without_gil([&] { counts.move_to(out, parallel); });
    return arrays;
  });
}

}  // namespace shallownet
