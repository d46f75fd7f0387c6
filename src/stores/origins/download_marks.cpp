#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>

#include "base/system.h"
#include "base/text.h"
#include "domain/failure.h"
#include "hubs/hub.h"
#include "platform/attributes.h"
#include "platform/file_info.h"
#include "platform/safe_path_walk.h"
#include "stores/metadata.h"
#include "stores/origins/clues.h"

namespace blobcheck::stores::origins {
namespace {

constexpr const char* kZoneIdentifier = "Zone.Identifier";

// The bytes of one of Apple's binary property lists. What lies past their end reads as nothing.
class PropertyList {
 public:
  explicit PropertyList(std::string_view bytes) : bytes_(bytes) {}

  // If its top is an array: the members that are ASCII strings, as a URL is.
  [[nodiscard]] std::vector<std::string> strings() const {
    constexpr std::uint64_t kArray = 0xa;
    constexpr std::uint64_t kAsciiString = 0x5;
    constexpr std::uint64_t kMostMembers = 8;
    std::vector<std::string> found;
    if (!bytes_.starts_with("bplist00") || bytes_.size() < kTrailerBytes) {
      return found;
    }
    const std::uint64_t reference_bytes = in_trailer(7, 1);
    const Object top = object(in_trailer(16, 8));
    for (std::uint64_t i = 0; top.type == kArray && i < std::min(top.length, kMostMembers); ++i) {
      const Object member = object(number(top.start + i * reference_bytes, reference_bytes));
      if (member.type == kAsciiString &&
          slice(member.start, member.length).size() == member.length) {
        found.emplace_back(slice(member.start, member.length));
      }
    }
    return found;
  }

 private:
  static constexpr std::size_t kTrailerBytes = 32;

  struct Object {
    std::uint64_t type = 0;
    std::uint64_t length = 0;
    std::uint64_t start = 0;
  };

  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t length) const {
    return offset < bytes_.size() ? bytes_.substr(offset, length) : std::string_view();
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::uint64_t width) const {
    std::uint64_t value = 0;
    for (const char byte : slice(offset, width)) {
      value = value << 8U | static_cast<unsigned char>(byte);
    }
    return value;
  }

  [[nodiscard]] std::uint64_t in_trailer(std::uint64_t offset, std::uint64_t width) const {
    return number(bytes_.size() - kTrailerBytes + offset, width);
  }

  [[nodiscard]] Object object(std::uint64_t index) const {
    constexpr std::uint64_t kLengthFollows = 0xf;
    const std::uint64_t offset_bytes = in_trailer(6, 1);
    const std::uint64_t at = number(in_trailer(24, 8) + index * offset_bytes, offset_bytes);
    const std::uint64_t marker = number(at, 1);
    if ((marker & 0xfU) != kLengthFollows) {
      return {marker >> 4U, marker & 0xfU, at + 1};
    }
    const std::uint64_t width = std::uint64_t{1} << (number(at + 1, 1) & 0x3U);
    return {marker >> 4U, number(at + 2, width), at + 2 + width};
  }

  std::string_view bytes_;
};

std::vector<std::string> urls_in_attributes(const Path& path) {
  try {
    if (!platform::is_regular_file(path)) {
      return {};
    }
    const platform::File file = platform::open_guarded(path);
    const auto attribute = [&](const char* name) {
      return platform::read_attribute(file, name).value_or("");
    };
    if (kIsWindows) {
      return urls_in_zone_identifier(attribute(kZoneIdentifier));
    }
    if (kIsLinux) {
      return {attribute("user.xdg.origin.url"), attribute("user.xdg.referrer.url")};
    }
    return urls_in_where_froms(attribute("com.apple.metadata:kMDItemWhereFroms"));
  } catch (const Failure&) {
    return {};
  }
}

std::vector<Lead> leads_in_download_marks(const Sought& file) {
  std::vector<std::string> urls = urls_in_attributes(file.as_given);
  if (!kIsWindows) {
    // A copy from Windows into WSL leaves the stream as a file.
    const auto stream = platform::read_if_possible(file.as_given.string() + ':' + kZoneIdentifier,
                                                   platform::kLargestAttribute);
    std::ranges::copy(urls_in_zone_identifier(stream.value_or("")), std::back_inserter(urls));
  }
  std::vector<Lead> leads;
  for (const std::string& url : urls) {
    if (auto where = hubs::recognise(url)) {
      leads.push_back({std::move(*where)});
    }
  }
  return leads;
}

}  // namespace

std::vector<std::string> urls_in_zone_identifier(std::string_view bytes) {
  const std::string text = ascii_part(bytes);
  std::vector<std::string> urls;
  for (const std::string_view key : {"hosturl=", "referrerurl="}) {
    for (const std::string_view line : split(text, '\n')) {
      if (lower_case(line.substr(0, key.size())) == key) {
        urls.emplace_back(trimmed(line.substr(key.size())));
        break;
      }
    }
  }
  return urls;
}

std::vector<std::string> urls_in_where_froms(std::string_view bytes) {
  return PropertyList(bytes).strings();
}

Clue clue_of_download_marks(const Inventory& /*inventory*/) {
  return leads_in_download_marks;
}

}  // namespace blobcheck::stores::origins
