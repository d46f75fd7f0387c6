#include <fmt/core.h>

#include "stores/images.h"
#include "stores/kind.h"
#include "stores/metadata.h"
#include "stores/pattern.h"

namespace blobcheck::stores::oci {
namespace {

constexpr std::string_view kIndex = "index.json";
constexpr std::string_view kLayoutMarker = "oci-layout";

bool is_layout(const Path& directory, const StopCondition& /*stop*/) {
  const auto has = [&](std::string_view name) {
    return platform::info_if_known(StorePath(name).under(directory)).has_value();
  };
  return has(kLayoutMarker) || (has(kIndex) && has("blobs/sha256"));
}

std::optional<Manifest> read_top_file(Builder& builder, const StorePath& path) {
  try {
    if (auto bytes = builder.read_metadata_or_throw(path)) {
      return parse_manifest(std::move(*bytes));
    }
    builder.note_invalid(path, "it does not exist", {});
  } catch (const InvalidMetadata& fault) {
    builder.note_invalid(path, fault.message(), {});
  } catch (const platform::Error& error) {
    builder.note_unreadable(path, error, {});
  }
  return std::nullopt;
}

Referrer referrer_of(const Descriptor& image, const Path& root) {
  const std::string target =
      fmt::format("oci:{}{}{}", root, image.ref_name.empty() ? "" : ":", image.ref_name);
  std::vector<std::string> command{"skopeo", "copy", "--all", "SOURCE", target};
  // Elsewhere this would swap a converted image for one in Docker's format, which skopeo cannot
  // read back from a layout.
  if (image.media_type.starts_with("application/vnd.docker.")) {
    command.insert(command.begin() + 3, "--preserve-digests");
  }
  const Step copy{Step::Purpose::refetch, std::move(command),
                  "Copy the image again. A layout does not record where it came from, so replace "
                  "SOURCE with that address, such as docker://example.org/name:tag:"};
  return {.model = image.ref_name,
          .path = StorePath(kIndex),
          .recovery = recovery_by({.refetch = {copy}})};
}

Inventory read_layout(const Path& root, const ReadContext& reading) {
  Builder builder(root, "oci", reading);
  builder.inventory().advice.bad_manifest =
      "A corrupt index.json or oci-layout can be restored only from what `blobcheck protect` kept, "
      "or from a copy of the layout: `blobcheck repair --from COPY`.";
  add_blobs(builder,
            {{"blobs/sha256/#", Algorithm::sha256}, {"blobs/sha512/#", Algorithm::sha512}});
  if (platform::info_if_known(builder.path_to(StorePath(kLayoutMarker)))) {
    read_top_file(builder, StorePath(kLayoutMarker));
  }
  ImageWalker walker(builder, [](const Digest& digest) {
    return StorePath("blobs") / name_of(digest.algorithm) / digest.hex;
  });
  if (const auto index = read_top_file(builder, StorePath(kIndex))) {
    for (const Descriptor& image : index->manifests) {
      // index.json may itself be the index of one image's platforms.
      walker.add_image(image, referrer_of(image, root),
                       !image.ref_name.empty() || !image.has_platform);
    }
  }
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  return {.name = "oci",
          .signs = {std::string(kLayoutMarker), std::string(kIndex)},
          .is_root = is_layout,
          .read = read_layout,
          .own_directories = {"blobs/sha256", "blobs/sha512"}};
}

}  // namespace blobcheck::stores::oci
