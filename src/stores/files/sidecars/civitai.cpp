#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/text.h"
#include "stores/files/sidecars/readers.h"

namespace blobcheck::stores::files::sidecars {
namespace {

using CivitaiFiles = std::vector<const formats::JsonValue*>;

std::string lower_ending_of(std::string_view name) {
  return lower_case(name.substr(name.rfind('.') + 1));
}

// Leaves them all if none fits.
bool narrow_files(CivitaiFiles& files, const std::function<bool(const formats::JsonValue&)>& fits) {
  CivitaiFiles fitting;
  std::ranges::copy_if(files, std::back_inserter(fitting),
                       [&](const formats::JsonValue* entry) { return fits(*entry); });
  if (!fitting.empty()) {
    files = fitting;
  }
  return !fitting.empty();
}

// A version may have several files, even of one name, and downloaders rename them.
std::optional<Published> file_of_version(const formats::JsonValue& version, const Subject& file) {
  CivitaiFiles files;
  for (const formats::JsonValue& entry : version["files"].children) {
    if (lower_ending_of(entry["name"].text) == lower_ending_of(file.name)) {
      files.push_back(&entry);
    }
  }
  const bool has_size = narrow_files(files, [&](const formats::JsonValue& entry) {
    return std::abs(entry["sizeKB"].number - static_cast<double>(file.size) / 1024) < 1;
  });
  const bool has_name = narrow_files(
      files, [&](const formats::JsonValue& entry) { return entry["name"].text == file.name; });
  if (files.empty() || (file.shares_stem && !has_size && !has_name)) {
    return std::nullopt;
  }
  const auto digest_of_entry = [](const formats::JsonValue* entry) {
    return sha256_in((*entry)["hashes"]["SHA256"].text);
  };
  const auto digest = digest_of_entry(files.front());
  if (std::ranges::count(files, digest, digest_of_entry) != std::ssize(files)) {
    throw InvalidMetadata(
        fmt::format("it describes several files, and {} may be any of them", file.name));
  }
  return digest ? std::optional(Published{*digest}) : std::nullopt;
}

}  // namespace

// For a model that Civitai does not know, it writes a skeleton with a digest that it took itself.
std::optional<Published> read_civitai_helper(std::string_view bytes, const Subject& file) {
  const formats::JsonValue version = parse_sidecar(bytes);
  if (version["skeleton_file"].is_true ||
      version["extensions"]["sd_civitai_helper"]["skeleton_file"].is_true) {
    return std::nullopt;
  }
  return file_of_version(version, file);
}

// Its own "sha256" may have been taken from the file on this disk.
std::optional<Published> read_lora_manager(std::string_view bytes, const Subject& file) {
  return file_of_version(parse_sidecar(bytes)["civitai"], file);
}

}  // namespace blobcheck::stores::files::sidecars
