#include "base/store_path.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace blobcheck {
namespace {

// Windows takes these for devices in any directory, whatever follows a dot.
bool is_device_name(std::string_view name) {
  const std::string stem = lower_case(trimmed(name.substr(0, name.find('.'))));
  const bool is_port = (stem.starts_with("com") || stem.starts_with("lpt")) &&
                       ((stem.size() == 4 && stem[3] >= '0' && stem[3] <= '9') ||
                        stem.substr(3) == "¹" || stem.substr(3) == "²" || stem.substr(3) == "³");
  return is_port || stem == "con" || stem == "prn" || stem == "aux" || stem == "nul" ||
         stem == "conin$" || stem == "conout$";
}

// Every blob's path passes through here, so it allocates nothing.
bool has_only_plain_names(std::string_view text, NameRules rules) {
  for (std::size_t slash = text.find('/'); slash != std::string_view::npos;
       slash = text.find('/')) {
    if (!is_plain_name(text.substr(0, slash), rules)) {
      return false;
    }
    text.remove_prefix(slash + 1);
  }
  return is_plain_name(text, rules);
}

// A resolved path has each name as its directory lists it, which settles letters beyond ASCII too.
bool is_same_name(const Path& one, const Path& other) {
  return one == other ||
         (kIsWindows && lower_case(one.generic_string()) == lower_case(other.generic_string()));
}

void require_plain_names(std::string_view text) {
  if (!text.empty() && !has_only_plain_names(text, NameRules::native)) {
    throw std::invalid_argument(fmt::format("{} is no path inside a store", text));
  }
}

}  // namespace

bool is_plain_name(std::string_view name, NameRules rules) {
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string_view::npos ||
      name.find('\0') != std::string_view::npos) {
    return false;
  }
  // Windows drops dots and spaces at the end, so ".. " would lead up. U+FFFD is what is left of a
  // name that is no Unicode, and would not find its file again.
  return rules == NameRules::posix ||
         (name.find_first_of("\\:") == std::string_view::npos && !name.ends_with('.') &&
          !name.ends_with(' ') && name.find("\uFFFD") == std::string_view::npos &&
          !is_device_name(name));
}

StorePath::StorePath(std::string_view text) : StorePath(unchecked(std::string(text))) {
  require_plain_names(text);
}

StorePath StorePath::unchecked(std::string text) {
  StorePath path;
  if (!text.empty()) {
    path.text_ = std::make_shared<const std::string>(std::move(text));
  }
  return path;
}

const std::string& StorePath::text_of_top() {
  static const std::string kEmpty;
  return kEmpty;
}

std::optional<StorePath> StorePath::parse(std::string_view text, NameRules rules) {
  if (!text.empty() && !has_only_plain_names(text, rules)) {
    return std::nullopt;
  }
  return unchecked(std::string(text));
}

std::optional<StorePath> StorePath::within(const Path& root, const Path& path) {
  auto [in_root, rest] =
      std::mismatch(root.begin(), root.end(), path.begin(), path.end(), is_same_name);
  // Boost gives a "." for a slash at the end.
  const auto is_dot = [](const Path& name) { return name.filename_is_dot(); };
  if (!std::all_of(in_root, root.end(), is_dot)) {
    return std::nullopt;
  }
  StorePath inner;
  for (; rest != path.end(); ++rest) {
    if (is_plain_name(rest->string())) {
      inner = inner / rest->string();
    } else if (!is_dot(*rest)) {
      return std::nullopt;
    }
  }
  return inner;
}

StorePath StorePath::operator/(std::string_view names) const {
  require_plain_names(names);
  std::string whole;
  whole.reserve(text().size() + 1 + names.size());
  whole.append(text()).append(is_top() || names.empty() ? "" : "/").append(names);
  return unchecked(std::move(whole));
}

std::vector<std::string_view> StorePath::names() const {
  return is_top() ? std::vector<std::string_view>() : split(text(), '/');
}

std::pair<std::string_view, std::string_view> StorePath::split_at_name() const {
  const std::string_view whole = text();
  const std::size_t slash = whole.rfind('/');
  return {whole.substr(0, slash == std::string_view::npos ? 0 : slash), whole.substr(slash + 1)};
}

StorePath StorePath::parent() const {
  return unchecked(std::string(split_at_name().first));
}

std::optional<StorePath> StorePath::within(const StorePath& directory) const {
  const std::size_t length = directory.text().size();
  if (directory.is_top() || directory == *this) {
    return unchecked(text().substr(length));
  }
  if (!text().starts_with(directory.text()) || text()[length] != '/') {
    return std::nullopt;
  }
  return unchecked(text().substr(length + 1));
}

Path StorePath::under(const Path& root) const {
  if (Path::preferred_separator != '/' || is_top() || root.empty()) {
    return root / Path(text()).make_preferred();
  }
  // Boost's operator would allocate three times, and every call on a blob comes through here.
  fmt::memory_buffer whole;
  whole.append(root.string());
  if (!root.string().ends_with('/')) {
    whole.push_back('/');
  }
  whole.append(text());
  whole.push_back('\0');
  return {static_cast<const char*>(whole.data())};
}

}  // namespace blobcheck
