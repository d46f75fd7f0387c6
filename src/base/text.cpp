#include "base/text.h"

#include <fmt/format.h>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace blobcheck {
namespace {

using Piece = boost::iterator_range<std::string_view::const_iterator>;

std::string_view view_of(const Piece& piece) {
  return {piece.begin(), piece.end()};
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<Piece> pieces;
  boost::split(pieces, text, [separator](char letter) { return letter == separator; });
  std::vector<std::string_view> parts(pieces.size());
  std::transform(pieces.begin(), pieces.end(), parts.begin(), view_of);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::join(parts, separator);
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) {
    return join(names, ", ");
  }
  const std::vector first(names.begin(), names.begin() + static_cast<std::ptrdiff_t>(most));
  return fmt::format("{} and {} more", join(first, ", "), names.size() - most);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(text.begin(), text.end(), lower.begin(), [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
  return lower;
}

std::string_view trimmed(std::string_view text) {
  return view_of(boost::trim_copy_if(Piece(text), [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
  }));
}

}  // namespace blobcheck
