#pragma once

#include <fmt/format.h>

#include <boost/filesystem/path.hpp>

#ifdef _WIN32
#include <boost/nowide/filesystem.hpp>
#endif

namespace blobcheck {

// A path on this machine.
using Path = boost::filesystem::path;

#ifdef _WIN32
// Its letters are wide there, and all our text is UTF-8. This runs before any Path is made.
inline const std::locale kLocaleBeforeUtf8 = boost::nowide::nowide_filesystem();
#endif

}  // namespace blobcheck

template <>
struct fmt::formatter<blobcheck::Path> : fmt::formatter<std::string_view> {
  auto format(const blobcheck::Path& path, format_context& context) const {
    return formatter<std::string_view>::format(path.string(), context);
  }
};
