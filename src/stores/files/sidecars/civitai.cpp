#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/text.h"
#include "hubs/hub.h"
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
CivitaiFiles files_that_may_be(const formats::JsonValue& version, const Subject& file) {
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
  if (file.shares_stem && !has_size && !has_name) {
    files.clear();
  }
  return files;
}

std::optional<Published> file_of_version(const formats::JsonValue& version, const Subject& file) {
  const CivitaiFiles files = files_that_may_be(version, file);
  if (files.empty()) {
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
  if (!digest) {
    return std::nullopt;
  }
  const formats::JsonValue& entry = *files.front();
  return Published{.digest = *digest,
                   .provenance = at_civitai(version["id"], entry["id"]),
                   .tensor_data_hash = tensor_data_hash_in(entry["hashes"])};
}

std::vector<Provenance> origin_in_version(const formats::JsonValue& version, const Subject& file) {
  const CivitaiFiles files = files_that_may_be(version, file);
  const formats::JsonValue unknown;
  if (auto where =
          at_civitai(version["id"], files.size() == 1 ? (*files.front())["id"] : unknown)) {
    return {std::move(*where)};
  }
  return {};
}

// For a model that Civitai does not know, Civitai Helper writes one, with a digest that it took
// itself.
bool is_skeleton(const formats::JsonValue& version) {
  return version["skeleton_file"].is_true ||
         version["extensions"]["sd_civitai_helper"]["skeleton_file"].is_true;
}

// Empty if it is none.
std::string civitai_id_in(const formats::JsonValue& value) {
  constexpr std::size_t kMostDigits = 18;
  const std::string id =
      value.type == formats::JsonValue::Type::integer ? std::to_string(value.integer) : value.text;
  const bool is_id = id.size() <= kMostDigits && !id.starts_with('0') &&
                     id.find_first_not_of("0123456789") == std::string::npos;
  return is_id ? id : "";
}

}  // namespace

std::optional<Provenance> at_civitai(const formats::JsonValue& version_id,
                                     const formats::JsonValue& file_id) {
  if (civitai_id_in(version_id).empty()) {
    return std::nullopt;
  }
  return Provenance{.hub = std::string(hubs::kCivitai),
                    .project = civitai_id_in(version_id),
                    .file = civitai_id_in(file_id)};
}

std::string tensor_data_hash_in(const formats::JsonValue& hashes) {
  constexpr std::size_t kFewestDigits = 12;
  constexpr std::size_t kAllDigits = 64;
  const std::string hex = lower_case(hashes["AutoV3"].text);
  const bool is_usable = hex.size() >= kFewestDigits && hex.size() <= kAllDigits &&
                         hex.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_usable ? hex : "";
}

std::vector<Provenance> identify_by_civitai_helper(std::string_view bytes, const Subject& file) {
  const formats::JsonValue version = parse_sidecar(bytes);
  return is_skeleton(version) ? std::vector<Provenance>() : origin_in_version(version, file);
}

std::vector<Provenance> identify_by_lora_manager(std::string_view bytes, const Subject& file) {
  const formats::JsonValue top = parse_sidecar(bytes);
  std::vector<Provenance> origins = origin_in_version(top["civitai"], file);
  if (auto where = hubs::recognise(top["hf_url"].text)) {
    origins.push_back(std::move(*where));
  }
  return origins;
}

std::optional<Published> read_civitai_helper(std::string_view bytes, const Subject& file) {
  const formats::JsonValue version = parse_sidecar(bytes);
  if (is_skeleton(version)) {
    return std::nullopt;
  }
  return file_of_version(version, file);
}

// Its own "sha256" may have been taken from the file on this disk.
std::optional<Published> read_lora_manager(std::string_view bytes, const Subject& file) {
  return file_of_version(parse_sidecar(bytes)["civitai"], file);
}

}  // namespace blobcheck::stores::files::sidecars
