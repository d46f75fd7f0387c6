#pragma once

#include <fmt/format.h>

#include <boost/filesystem/path.hpp>

namespace blobcheck {

// A path on this machine.
using Path = boost::filesystem::path;

}  // namespace blobcheck

template <>
struct fmt::formatter<blobcheck::Path> : fmt::formatter<std::string_view> {
  auto format(const blobcheck::Path& path, format_context& context) const {
    return formatter<std::string_view>::format(path.string(), context);
  }
};
