#include "text/vector_lines.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace shallownet {
namespace {

// Converting a number costs about as much as this many cells of a plain pass.
constexpr size_t kCostPerNumber = 32;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool parse_number(std::string_view field, float& value) {
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (error == std::errc{} && end == field.end()) return std::isfinite(value);
#endif
  // Slower, but it takes a plus sign and rounds the tiniest numbers to zero.
  const std::string terminated(field);
  char* stop = nullptr;
  value = std::strtof(terminated.c_str(), &stop);
  return !field.empty() && stop == terminated.c_str() + field.size() && std::isfinite(value);
}

// Returns the key, with null data if the line is bad. A line that starts with one space and has
// only the numbers has the empty key.
std::string_view parse_line(std::string_view line, std::span<float> values) {
  const bool may_lack_key = line[0] == ' ' && !is_blank(line[1]);
  for (size_t column = values.size(); column-- > 0;) {
    size_t start = line.size();
    while (start > 0 && !is_blank(line[start - 1])) --start;
    if (!parse_number(line.substr(start), values[column])) return {};
    line = trim_end(line.substr(0, start));
  }
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  return line.empty() && !may_lack_key ? std::string_view{} : line;
}

}  // namespace

VectorLines parse_vector_lines(std::string_view text, size_t dim, const Parallel& parallel) {
  VectorLines result;
  std::vector<std::ptrdiff_t> line_indices;
  for (std::ptrdiff_t index = 0; !text.empty(); ++index) {
    const size_t length = std::min(text.find('\n'), text.size());
    const std::string_view line = trim_end(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    if (line.empty()) continue;
    // Checked before allocating, so that memory stays in proportion to the text.
    if (line.size() < 2 * dim) {
      result.bad_line = index;
      break;
    }
    result.keys.push_back(line);
    line_indices.push_back(index);
  }

  result.values.resize(result.keys.size() * dim);
  parallel_ranges(parallel, result.keys.size(), rows_per_task(kCostPerNumber * dim),
                  [&](size_t begin, size_t end) {
                    for (size_t row = begin; row < end; ++row) {
                      result.keys[row] = parse_line(
                          result.keys[row], std::span(result.values).subspan(row * dim, dim));
                    }
                  });
  const auto bad =
      std::ranges::find_if(result.keys, [](auto key) { return key.data() == nullptr; });
  if (bad != result.keys.end()) result.bad_line = line_indices[bad - result.keys.begin()];
  return result;
}

std::string format_vector_lines(std::span<const std::string> keys, ConstMatrix values,
                                const Parallel& parallel) {
  const size_t grain = rows_per_task(kCostPerNumber * values.columns);
  std::vector<std::string> parts(ceil_div(values.rows, grain));
  parallel_ranges(parallel, values.rows, grain, [&](size_t begin, size_t end) {
    std::string part;
    for (size_t row = begin; row < end; ++row) {
      part += keys[row];
      for (const float value : std::span(values.row(row), values.columns)) {
        char field[32] = " ";
        part.append(field, std::to_chars(field + 1, std::end(field), value).ptr);
      }
      part += '\n';
    }
    parts[begin / grain] = std::move(part);
  });
  std::string text;
  for (const std::string& part : parts) text += part;
  return text;
}

}  // namespace shallownet
