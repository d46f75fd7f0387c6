#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace blobcheck {

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
void sort_unique(std::vector<std::string>& texts);

// Either side may be empty.
std::string join_path(std::string_view folder, std::string_view name);
// Empty for a bare name.
std::string parent_of(std::string_view path);
std::string base_name(std::string_view path);
// Whether the path is relative and made of plain names, with no "." or "..".
bool stays_inside(std::string_view path);

}  // namespace blobcheck
