#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/path.h"
#include "base/system.h"

namespace blobcheck {

// Which names a file system takes for plain names of files.
enum class NameRules : std::uint8_t {
  posix,
  windows,
  native = kIsWindows ? windows : posix,
};

// False for a name that means a way up, another directory, a drive, a stream or a device.
bool is_plain_name(std::string_view name, NameRules rules = NameRules::native);

// A path inside a store. It is made of plain names, so only a symlink can lead it out of the store.
// Copies share their text, since a check keeps the path of each blob in several places.
class StorePath {
 public:
  StorePath() = default;  // The store's top.
  // For what the program spells itself. These throw std::invalid_argument where `parse` refuses.
  template <std::size_t Length>
  StorePath(const char (&literal)[Length]) : StorePath(std::string_view(literal)) {}
  explicit StorePath(std::string_view text);

  // For what a file says: names with "/" between them. The empty text is the top.
  static std::optional<StorePath> parse(std::string_view text, NameRules rules = NameRules::native);
  // For the path of a finding, which is "." or lies outside where it is of the whole store.
  static StorePath parse_or_top(std::string_view text) { return parse(text).value_or(StorePath()); }
  // Where `path` lies in `root`, if it is that or below it. No symlink is resolved.
  static std::optional<StorePath> within(const Path& root, const Path& path);

  // For names from a listing. Throws as the constructor does.
  StorePath operator/(std::string_view names) const;

  [[nodiscard]] const std::string& text() const { return is_top() ? text_of_top() : *text_; }
  // As reports spell it: "." for the top.
  [[nodiscard]] std::string shown() const { return is_top() ? "." : *text_; }
  [[nodiscard]] bool is_top() const { return text_ == nullptr; }
  [[nodiscard]] std::string name() const { return text().substr(text().rfind('/') + 1); }
  // The texts of the parent and the name, with nothing copied.
  [[nodiscard]] std::pair<std::string_view, std::string_view> split_at_name() const;
  [[nodiscard]] std::vector<std::string_view> names() const;
  // The top is its own parent.
  [[nodiscard]] StorePath parent() const;
  // The rest of the way from `directory`, if this is that or below it.
  [[nodiscard]] std::optional<StorePath> within(const StorePath& directory) const;
  [[nodiscard]] Path under(const Path& root) const;

  bool operator==(const StorePath& other) const { return text() == other.text(); }
  std::strong_ordering operator<=>(const StorePath& other) const { return text() <=> other.text(); }

 private:
  static StorePath unchecked(std::string text);
  static const std::string& text_of_top();

  std::shared_ptr<const std::string> text_;  // Null for the top.
};

}  // namespace blobcheck

template <>
struct std::hash<blobcheck::StorePath> {
  std::size_t operator()(const blobcheck::StorePath& path) const {
    return std::hash<std::string>()(path.text());
  }
};

template <>
struct fmt::formatter<blobcheck::StorePath> : fmt::formatter<std::string_view> {
  auto format(const blobcheck::StorePath& path, format_context& context) const {
    return formatter<std::string_view>::format(path.shown(), context);
  }
};
