#include "stores/oci/oci.h"

#include <fmt/core.h>

#include "base/text.h"
#include "stores/images.h"
#include "stores/json_text.h"
#include "stores/pattern.h"

namespace blobcheck::stores::oci {
namespace {

constexpr const char* kIndex = "index.json";
constexpr const char* kLayoutMarker = "oci-layout";

bool is_layout(const std::string& folder) {
  const auto has = [&](const char* name) {
    return platform::info_if_known(join_path(folder, name)).has_value();
  };
  return has(kLayoutMarker) || (has(kIndex) && has("blobs/sha256"));
}

std::optional<Manifest> read_top_file(Builder& builder, const char* name) {
  const std::size_t findings_before = builder.inventory().findings.size();
  auto bytes = builder.read_metadata(name, {});
  try {
    if (bytes) {
      return parse_manifest(std::move(*bytes));
    }
    if (builder.inventory().findings.size() == findings_before) {
      throw InvalidMetadata("it is not there");
    }
  } catch (const InvalidMetadata& error) {
    builder.note_invalid(name, error.what(), {});
  }
  return std::nullopt;
}

Referrer owner_of(const Descriptor& image, const std::string& root) {
  const std::string target =
      fmt::format("oci:{}{}{}", root, image.ref_name.empty() ? "" : ":", image.ref_name);
  std::vector<std::string> command{"skopeo", "copy", "--all", "SOURCE", target};
  // Elsewhere this would swap a converted image for one in Docker's format, which skopeo cannot
  // read back from a layout.
  if (image.media_type.starts_with("application/vnd.docker.")) {
    command.insert(command.begin() + 3, "--preserve-digests");
  }
  return {
      .model = image.ref_name,
      .path = kIndex,
      .refetch = {{std::move(command),
                   "Copy the image again. A layout does not record where it came from, so put that "
                   "for SOURCE, as in docker://example.org/name:tag:"}}};
}

Inventory read_layout(const std::string& root) {
  Builder builder(root, "oci");
  builder.inventory().bad_manifest_help =
      "A bad index.json or oci-layout has no digest to be repaired by. Put back a copy from a "
      "backup.";
  add_blobs(builder,
            {{"blobs/sha256/#", Algorithm::sha256}, {"blobs/sha512/#", Algorithm::sha512}});
  if (platform::info_if_known(builder.path_to(kLayoutMarker))) {
    read_top_file(builder, kLayoutMarker);
  }
  ImageWalker walker(builder, [](const Digest& digest) {
    return fmt::format("blobs/{}/{}", name_of(digest.algorithm), digest.hex);
  });
  if (const auto index = read_top_file(builder, kIndex)) {
    for (const Descriptor& image : index->manifests) {
      // index.json may itself be the index of one image's platforms.
      walker.add_image(image, owner_of(image, root),
                       !image.ref_name.empty() || !image.has_platform);
    }
  }
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  return {.name = "oci",
          .signs = {kLayoutMarker, kIndex},
          .is_root = is_layout,
          .read = read_layout,
          .own_folders = {"blobs/sha256", "blobs/sha512"}};
}

}  // namespace blobcheck::stores::oci
