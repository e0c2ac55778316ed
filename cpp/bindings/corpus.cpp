#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "text/cooccurrence.hpp"
#include "text/python_tokens.hpp"
#include "text/tokenizer.hpp"

namespace shallownet {

void register_corpus(py::module_& module) {
  module.attr("STARTS_SENTENCE") = kStartsSentence;

  py::class_<CorpusBuilder>(module, "CorpusBuilder")
      .def(py::init<Parallel>())
      .def("__len__", &CorpusBuilder::size)
      .def("add_sentences",
           [](CorpusBuilder& builder, const py::iterable& sentences) {
             return add_sentences(builder, sentences) == TokenKind::kInteger;
           })
      .def("finish", [](CorpusBuilder& builder) {
        const Dictionary& words = builder.dictionary();
        py::array_t<std::int64_t> counts(static_cast<py::ssize_t>(words.size()));
        const auto view = span_of<std::int64_t>(counts);
        without_gil([&] { builder.count_words(view); });

        const auto size = static_cast<py::ssize_t>(builder.size());
        require(size > 0, "the corpus has no tokens");
        Token* const tokens = builder.release_tokens();
        return py::make_tuple(
            py::array_t<Token>(size, tokens,
                               py::capsule(tokens, [](void* data) { std::free(data); })),
            counts, py::bytes(words.bytes()),
            py::array_t<uint64_t>(static_cast<py::ssize_t>(words.offsets().size()),
                                  words.offsets().data()));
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
