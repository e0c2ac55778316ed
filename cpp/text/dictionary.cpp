#include "text/dictionary.hpp"

#include <stdexcept>
#include <utility>

namespace shallownet {

uint32_t Dictionary::add(Key key, std::string_view word) {
  Slot& slot = slots_[locate(key, word)];
  if (slot.id != kAbsent) return slot.id;
  if (size() == kMaxWords)
    throw std::length_error("a corpus may have 2^31 - 1 distinct words at most");
  const auto id = static_cast<uint32_t>(size());
  bytes_.append(word);
  offsets_.push_back(bytes_.size());
  slot = {key.ends, key.rest, id};
  if (2 * size() > slots_.size()) grow();
  return id;
}

void Dictionary::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id == kAbsent) continue;
    size_t at = home({slot.ends, slot.rest});
    while (slots_[at].id != kAbsent) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

}  // namespace shallownet
