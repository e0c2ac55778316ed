#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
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
}

}  // namespace shallownet
