#include "base/text.h"
#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {
namespace {

// Jan writes flat keys with one scalar each, so this is all of YAML that it takes.
std::string_view top_level_scalar(std::string_view yaml, const std::string& key) {
  for (const std::string_view line : split(yaml, '\n')) {
    if (!line.starts_with(key + ':')) {
      continue;
    }
    const std::string_view value = trimmed(line.substr(key.size() + 1));
    if (value.starts_with('"') || value.starts_with('\'')) {
      return value.substr(1, value.find(value.front(), 1) - 1);
    }
    const std::string_view plain = trimmed(value.substr(0, value.find(" #")));
    return plain == "null" || plain == "~" ? "" : plain;
  }
  return {};
}

}  // namespace

std::optional<Published> read_jan(std::string_view bytes, const Subject& file) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  bytes.remove_prefix(bytes.starts_with(kMark) ? kMark.size() : 0);
  if (bytes.find('\0') != std::string_view::npos) {
    throw InvalidMetadata("it has zero bytes: a write was interrupted, or it was saved as UTF-16");
  }
  for (const std::string role : {"model", "mmproj"}) {
    // The path starts at Jan's data directory, which may have been moved since.
    const std::string_view path = top_level_scalar(bytes, role + "_path");
    if (path.substr(path.find_last_of("/\\") + 1) != file.name) {
      continue;
    }
    if (const auto digest = sha256_in(top_level_scalar(bytes, role + "_sha256"))) {
      return Published{*digest};
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::stores::files::sidecars
