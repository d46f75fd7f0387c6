#include "formats/stand_ins.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"

namespace blobcheck::formats {
namespace {

std::string_view without_lead(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

}  // namespace

std::optional<about_formats::LfsPointer> as_lfs_pointer(std::string_view head) {
  if (!head.starts_with("version https://git-lfs.github.com/spec/") &&
      !head.starts_with("version https://hawser.github.com/spec/")) {
    return std::nullopt;
  }
  about_formats::LfsPointer pointer;
  constexpr std::string_view kSizeKey = "size ";
  for (const std::string_view line : split(head, '\n')) {
    if (line.starts_with(kSizeKey)) {
      pointer.model_size = parse_count(trimmed(line.substr(kSizeKey.size())));
    }
  }
  return pointer;
}

bool is_web_page(std::string_view head) {
  // The last is how object stores refuse a request.
  constexpr std::array<std::string_view, 8> kTags{"<!doctype html", "<html",   "<head",  "<body",
                                                  "<title",         "<script", "<meta ", "<error>"};
  head = without_lead(head);
  if (!head.starts_with('<') || !is_text(head)) {
    return false;
  }
  const std::string text = lower_case(head);
  return std::any_of(kTags.begin(), kTags.end(),
                     [&](std::string_view tag) { return text.find(tag) != std::string::npos; });
}

bool is_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](unsigned char byte) {
    return (byte >= ' ' && byte != 0xFF) || (byte >= '\t' && byte <= '\r');
  });
}

}  // namespace blobcheck::formats
