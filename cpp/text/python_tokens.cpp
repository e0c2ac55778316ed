#include "text/python_tokens.hpp"

#include <algorithm>

#include "bindings/gil.hpp"

namespace py = pybind11;

namespace shallownet {
namespace {

constexpr size_t kPieceTokens = 1 << 12;
constexpr size_t kSentencesPerPause = 1 << 16;

std::string type_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

bool is_list_or_tuple(py::handle object) {
  return PyList_CheckExact(object.ptr()) || PyTuple_CheckExact(object.ptr());
}

py::object checked(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// Python's own UTF-8 call needs the GIL, and would leave a copy attached to each of the user's
// strings.
std::string_view utf8(PyObject* string, std::string& scratch) {
  const void* const data = PyUnicode_DATA(string);
  const auto length = static_cast<size_t>(PyUnicode_GET_LENGTH(string));
  if (PyUnicode_IS_ASCII(string)) return {static_cast<const char*>(data), length};
  if (scratch.size() < 4 * length) scratch.resize(4 * length);
  char* out = scratch.data();
  for (size_t i = 0; i < length; ++i) {
    const Py_UCS4 code = PyUnicode_READ(PyUnicode_KIND(string), data, i);
    const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    constexpr unsigned kLeads[] = {0, 0xc0, 0xe0, 0xf0};
    *out++ = static_cast<char>(kLeads[trailing] | code >> 6 * trailing);
    for (int k = trailing; k-- > 0;) *out++ = static_cast<char>(0x80 | (code >> 6 * k & 0x3f));
  }
  return {scratch.data(), out};
}

// Collects sentences into batches. The workers read the objects while the calling thread holds
// the GIL and runs no Python code, so nothing can change under them.
class SentenceReader {
 public:
  explicit SentenceReader(CorpusBuilder& builder) : builder_(builder) {}

  TokenKind kind() const { return kind_; }

  // `tokens` is a list or a tuple.
  void add(const py::object& tokens) {
    const size_t size = py::len(tokens);
    if (kind_ == TokenKind::kUnknown && size > 0) {
      const bool string = PyUnicode_Check(PySequence_Fast_GET_ITEM(tokens.ptr(), 0));
      kind_ = string ? TokenKind::kString : TokenKind::kInteger;
    }
    for (size_t begin = 0; begin < size;) {
      if (batch_tokens_ % kPieceTokens == 0) pieces_.emplace_back();
      const size_t end = std::min(size, begin + kPieceTokens - batch_tokens_ % kPieceTokens);
      pieces_.back().push_back({tokens, begin, end, begin == 0, sentences_});
      batch_tokens_ += end - begin;
      begin = end;
      if (batch_tokens_ >= builder_.batch_tokens()) flush();
    }
    if (++sentences_ % kSentencesPerPause == 0) pause();
  }

  void flush() {
    const auto encode_batch = [&] {
      builder_.add_batch(pieces_.size(), [&](size_t piece, PieceEncoder& encoder) {
        for (const Part& part : pieces_[piece]) encode(part, encoder);
      });
    };
    try {
      encode_batch();
    } catch (const NotPlain&) {
      for (std::vector<Part>& piece : pieces_) {
        for (Part& part : piece) make_plain(part);
      }
      encode_batch();
    }
    pieces_.clear();
    batch_tokens_ = 0;
    pause();
  }

 private:
  struct Part {
    py::object tokens;
    size_t begin;
    size_t end;
    bool starts_sentence;
    size_t sentence;
  };

  // A worker met something that takes the interpreter to convert or to report.
  struct NotPlain {};

  // Gives other Python threads and Ctrl-C their turn.
  void pause() const {
    const WithoutGil released;
    if (builder_.parallel().poll) builder_.parallel().poll(0);
  }

  void encode(const Part& part, PieceEncoder& encoder) const {
    if (part.end > static_cast<size_t>(PySequence_Fast_GET_SIZE(part.tokens.ptr())))
      throw NotPlain{};
    PyObject* const* const tokens = PySequence_Fast_ITEMS(part.tokens.ptr());
    if (part.starts_sentence) encoder.end_sentence();
    for (size_t i = part.begin; i < part.end; ++i) {
      __builtin_prefetch(tokens[std::min(i + 16, part.end - 1)]);
      encoder.add_word(bytes_of(tokens[i], encoder.scratch()));
    }
  }

  std::string_view bytes_of(PyObject* token, std::string& scratch) const {
    if (kind_ == TokenKind::kString) {
      if (!PyUnicode_Check(token)) throw NotPlain{};
      return utf8(token, scratch);
    }
    if (!PyLong_CheckExact(token)) throw NotPlain{};
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(token, &overflow);
    if (overflow) throw NotPlain{};
    scratch.resize(sizeof value);
    std::memcpy(scratch.data(), &value, sizeof value);
    return scratch;
  }

  void make_plain(Part& part) const {
    py::list plain;
    for (const py::handle token :
         checked(PySequence_GetSlice(part.tokens.ptr(), static_cast<Py_ssize_t>(part.begin),
                                     static_cast<Py_ssize_t>(part.end)))) {
      plain.append(plain_token(token, part.sentence));
    }
    part = {plain, 0, plain.size(), part.starts_sentence, part.sentence};
  }

  py::object plain_token(py::handle token, size_t sentence) const {
    const auto culprit = [&] {
      return "sentence " + std::to_string(sentence) + " holds " +
             std::string(py::str("{!a:.60}").format(token)) + " (" + type_name(token) + "): ";
    };
    const bool string = PyUnicode_Check(token.ptr());
    if (!string && (!PyIndex_Check(token.ptr()) || PyBool_Check(token.ptr()))) {
      throw py::type_error(culprit() + "a token must be a string or an integer");
    }
    if (string != (kind_ == TokenKind::kString)) {
      throw py::type_error(culprit() + "tokens must be all strings or all integers");
    }
    if (string) return py::reinterpret_borrow<py::object>(token);
    py::object integer = checked(PyNumber_Index(token.ptr()));
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
    if (overflow) throw py::value_error(culprit() + "an integer token must fit in 64 signed bits");
    return integer;
  }

  CorpusBuilder& builder_;
  TokenKind kind_ = TokenKind::kUnknown;
  std::vector<std::vector<Part>> pieces_;
  size_t batch_tokens_ = 0;
  size_t sentences_ = 0;
};

py::object tokens_of(py::handle sentence, size_t index) {
  if (PyUnicode_Check(sentence.ptr()) || PyBytes_Check(sentence.ptr())) {
    throw py::type_error("sentence " + std::to_string(index) +
                         " is a plain string: split each one into a list of tokens, as with "
                         "[line.split() for line in lines]");
  }
  if (PyDict_Check(sentence.ptr()) ||
      (!is_list_or_tuple(sentence) && !py::isinstance<py::iterable>(sentence))) {
    throw py::type_error("sentence " + std::to_string(index) + " is of type " +
                         type_name(sentence) + ", where a list of tokens is expected");
  }
  // Arrays and series make plain objects faster in one go.
  if (!is_list_or_tuple(sentence) && py::hasattr(sentence, "tolist")) {
    return checked(PySequence_Tuple(sentence.attr("tolist")().ptr()));
  }
  return checked(PySequence_Tuple(sentence.ptr()));
}

}  // namespace

TokenKind add_sentences(CorpusBuilder& builder, const py::iterable& sentences) {
  SentenceReader reader(builder);
  // A generator may refill the list that it yielded, so only a stored sentence goes uncopied.
  const bool stored = is_list_or_tuple(sentences);
  size_t index = 0;
  for (const py::handle sentence : sentences) {
    const bool in_place = stored && is_list_or_tuple(sentence);
    reader.add(in_place ? py::reinterpret_borrow<py::object>(sentence)
                        : tokens_of(sentence, index));
    ++index;
  }
  reader.flush();
  return reader.kind();
}

}  // namespace shallownet
