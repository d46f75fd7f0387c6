#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace blobcheck {

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// "a, b, c and 7 more".
std::string some_of(const std::vector<std::string>& names, std::size_t most);
// Of ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

template <typename Element>
void sort_unique(std::vector<Element>& elements) {
  std::sort(elements.begin(), elements.end());
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
}

}  // namespace blobcheck
