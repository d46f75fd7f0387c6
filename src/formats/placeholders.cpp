#include "formats/placeholders.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "formats/readers.h"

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

std::optional<Structure> as_lfs_pointer(std::string_view head) {
  if (!head.starts_with("version https://git-lfs.github.com/spec/") &&
      !head.starts_with("version https://hawser.github.com/spec/")) {
    return std::nullopt;
  }
  std::optional<std::uint64_t> size;
  constexpr std::string_view kSizeKey = "size ";
  for (const std::string_view line : split(head, '\n')) {
    if (line.starts_with(kSizeKey)) {
      size = parse_count(trimmed(line.substr(kSizeKey.size())));
    }
  }
  Structure pointer = malformed(
      fmt::format("it is a Git LFS pointer, not the file itself{}: the repository was cloned "
                  "without Git LFS, or the pointer was downloaded instead of the file",
                  size ? ", which has " + format_size(*size) : ""));
  pointer.cure = "In a clone, run `git lfs pull`. Otherwise use the page's download button";
  pointer.is_lfs_pointer = true;
  return pointer;
}

bool is_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](unsigned char byte) {
    return (byte >= ' ' && byte != 0xFF) || (byte >= '\t' && byte <= '\r');
  });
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

Structure examine_companion(std::string_view head) {
  if (is_all_zeros(head)) {
    return malformed(fmt::format("it {}, because a download or a write was interrupted",
                                 head.empty() ? "is empty" : "begins with zeros"));
  }
  // A vocabulary may begin with a token such as <unk>, and have HTML's tags among its words.
  const std::string start = lower_case(without_lead(head));
  const bool begins_as_page = start.starts_with("<!") || start.starts_with("<?xml") ||
                              start.starts_with("<html") || start.starts_with("<head");
  if (begins_as_page && is_web_page(head)) {
    return malformed("it is a web page: the download saved a sign-in, error or preview page");
  }
  return unknown();
}

}  // namespace blobcheck::formats
