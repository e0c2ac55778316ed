#include "text/tokenizer.hpp"

#include <algorithm>
#include <bit>

namespace shallownet {
namespace {

constexpr size_t kPieceBytes = 1 << 15;
constexpr size_t kBytesPerToken = 6;

constexpr bool is_ascii_space(unsigned byte) {
  return (byte >= '\t' && byte <= '\r') || (byte >= 0x1c && byte <= ' ');
}

constexpr auto kMayStartSpace = [] {
  std::array<bool, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    table[byte] = is_ascii_space(byte) || byte == 0xc2 || (byte >= 0xe1 && byte <= 0xe3);
  }
  return table;
}();

// The length in bytes of the white-space character at `at`, or 0 if there is none.
inline size_t space_length(std::string_view text, size_t at) {
  const auto byte = [&](size_t i) -> unsigned { return static_cast<unsigned char>(text[at + i]); };
  if (!kMayStartSpace[byte(0)]) return 0;
  if (byte(0) < 0x80) return 1;
  if (byte(0) == 0xc2) return at + 1 < text.size() && (byte(1) == 0x85 || byte(1) == 0xa0) ? 2 : 0;
  if (at + 2 >= text.size()) return 0;
  const unsigned code = (byte(0) & 0xf) << 12 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f);
  const bool space = code == 0x1680 || (code >= 0x2000 && code <= 0x200a) || code == 0x2028 ||
                     code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
  return space ? 3 : 0;
}

inline size_t next_space(std::string_view text, size_t at) {
  while (at < text.size() && space_length(text, at) == 0) ++at;
  return at;
}

// A bit for each of up to 64 bytes that may start white space: all but printable ASCII. A word
// then costs no mispredicted loop over its letters.
inline uint64_t unprintable_bytes(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEachByte = 0x0101010101010101;
  std::array<uint64_t, 8> chunks;
  if (text.size() >= sizeof chunks) {
    std::memcpy(chunks.data(), text.data(), sizeof chunks);
  } else {
    chunks.fill('x' * kEachByte);
    std::memcpy(chunks.data(), text.data(), text.size());
  }
  uint64_t mask = 0;
  for (size_t i = 0; i < chunks.size(); ++i) {
    const uint64_t above_space = (chunks[i] & 0x7f * kEachByte) + (0x7f - ' ') * kEachByte;
    const uint64_t flags = ((chunks[i] | ~above_space) >> 7) & kEachByte;
    mask |= (flags * 0x0102040810204080 >> 56) << 8 * i;  // gathers the eight flags in one byte
  }
  return mask;
}

void split_words(std::string_view text, PieceEncoder& encoder) {
  size_t begin = 0;
  for (size_t block = 0; block < text.size(); block += 64) {
    for (uint64_t mask = unprintable_bytes(text.substr(block)); mask != 0; mask &= mask - 1) {
      const size_t end = block + static_cast<size_t>(std::countr_zero(mask));
      const size_t space = text[end] == ' ' ? 1 : space_length(text, end);
      if (space == 0) continue;
      if (end > begin) encoder.add_word({text.data() + begin, end - begin});
      if (text[end] == '\n' || text[end] == '\r') encoder.end_sentence();
      begin = end + space;
    }
  }
  if (begin < text.size()) encoder.add_word(text.substr(begin));
}

// Just past the last white space, or 0.
size_t start_of_last_word(std::string_view text) {
  for (size_t at = text.size(); at-- > 0;) {
    if (const size_t length = space_length(text, at)) return at + length;
  }
  return 0;
}

}  // namespace

void Tokenizer::add_block(std::string_view text) {
  const size_t first_space = next_space(text, 0);
  unfinished_word_ += text.substr(0, first_space);
  text.remove_prefix(first_space);
  if (text.empty()) return;
  add_whole_words(unfinished_word_);
  const size_t last_word = start_of_last_word(text);
  add_whole_words(text.substr(0, last_word));
  unfinished_word_ = text.substr(last_word);
}

void Tokenizer::end_text() {
  add_whole_words(unfinished_word_);
  unfinished_word_.clear();
  builder_.end_sentence();
}

void Tokenizer::add_whole_words(std::string_view text) {
  while (!text.empty()) {
    std::vector<std::string_view> pieces;
    while (!text.empty() &&
           pieces.size() * kPieceBytes < builder_.batch_tokens() * kBytesPerToken) {
      pieces.push_back(text.substr(0, next_space(text, std::min(kPieceBytes, text.size()))));
      text.remove_prefix(pieces.back().size());
    }
    builder_.add_batch(pieces.size(), [&](size_t piece, PieceEncoder& encoder) {
      split_words(pieces[piece], encoder);
    });
  }
}

}  // namespace shallownet
