#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "platform/process.h"
#include "stores/images.h"
#include "stores/kind.h"
#include "stores/pattern.h"

namespace blobcheck::stores::registry {
namespace {

constexpr std::string_view kTop = "docker/registry/v2";
constexpr std::string_view kRepositories = "docker/registry/v2/repositories";

bool is_storage(const Path& directory, const StopCondition& /*stop*/) {
  return platform::is_directory(StorePath(kTop).under(directory));
}

std::vector<Location> usual_locations() {
  constexpr const char* kVariable = "REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY";
  std::vector<Location> locations;
  if (!kIsWindows) {
    locations = {{"/var/lib/registry"}, {"/var/lib/docker-registry"}};
  }
  if (const auto chosen = platform::environment(kVariable)) {
    locations.insert(locations.begin(), {.path = *chosen, .variable = kVariable});
  }
  return locations;
}

std::string key_of_image(std::string_view name) {
  return std::string(name) + (name.find(':') == std::string_view::npos ? ":latest" : "");
}

StorePath data_path(const Digest& digest) {
  return StorePath(kTop) / "blobs" / name_of(digest.algorithm) / digest.hex.substr(0, 2) /
         digest.hex / "data";
}

class LinkFileReader {
 public:
  explicit LinkFileReader(Builder& builder)
      : builder_(builder),
        walker_(builder, data_path),
        expires_blobs_(platform::is_regular_file(builder.path_to("scheduler-state.json"))) {}

  // <repository>/_layers/..., /_manifests/revisions/..., /_manifests/tags/<tag>/current/link.
  void read(const StorePath& path) {
    const StorePath inner = path.within(StorePath(kRepositories)).value();
    const auto names = inner.names();
    const auto cut = std::find_if(names.begin() + 1, names.end(),
                                  [](std::string_view name) { return name.starts_with('_'); });
    if (cut == names.end()) {
      builder_.note_stray(path);
      return;
    }
    const std::string repository = fmt::format("{}", fmt::join(names.begin(), cut, "/"));
    const std::span parts(cut, names.end());
    walker_.allow_absent_layers([this, repository](const Digest& layer) {
      return expires_blobs_ || was_never_fetched(repository, layer);
    });
    if (parts[0] == "_uploads") {
      builder_.note_partial(path);
    } else if (parts.back() != "link") {
      builder_.note_stray(path);
    } else if (parts.size() == 5 && parts[1] == "tags" && parts[3] == "current") {
      read_tag(path, fmt::format("{}:{}", repository, parts[2]));
    } else if (parts.size() == 5 && parts[1] == "revisions") {
      if (const auto digest = digest_in(path, {})) {
        // Garbage collection may leave the link of a manifest that it removed.
        walker_.add_image({.digest = digest}, {.path = path}, false);
      }
    } else if (parts[0] == "_layers") {
      digest_in(path, {});
    }
  }

 private:
  // A pull-through cache links a layer only once it has fetched it.
  [[nodiscard]] bool was_never_fetched(const std::string& repository, const Digest& layer) const {
    try {
      return !platform::link_info_of(builder_.path_to(StorePath(kRepositories) / repository /
                                                      "_layers" / name_of(layer.algorithm) /
                                                      layer.hex / "link"));
    } catch (const platform::Error&) {
      return false;
    }
  }

  std::optional<Digest> digest_in(const StorePath& link, const std::string& model) {
    const auto text = builder_.read_metadata(link, model);
    auto digest = text ? Digest::parse_blob_name(trimmed(*text)) : std::nullopt;
    if (text && !digest) {
      builder_.note_invalid(link, "it does not contain a digest", model);
      if (const auto implied = digest_implied_by(link)) {
        builder_.inventory().implied_metadata.emplace(link, implied->text());
      }
    }
    return digest;
  }

  // A link file lies in <algorithm>/<hex>/. A tag's own does not, but its index has all that it
  // ever was.
  std::optional<Digest> digest_implied_by(const StorePath& link) {
    const StorePath directory = link.parent();
    if (directory.name() != "current") {
      return Digest::parse_blob_name(directory.parent().name() + ':' + directory.name());
    }
    const auto earlier = builder_.list(directory.parent() / "index/sha256");
    return earlier.size() == 1 ? Digest::from_hex(Algorithm::sha256, earlier[0].name)
                               : std::nullopt;
  }

  void read_tag(const StorePath& link, const std::string& name) {
    const Step push{
        Step::Purpose::refetch,
        {"skopeo", "copy", "--all", "--preserve-digests", "SOURCE", "docker://REGISTRY/" + name},
        "Restart the registry, or it will still claim to have the blob. Then push again, replacing "
        "SOURCE with another copy of the image and REGISTRY with this registry's host:"};
    const Referrer named_by{
        .model = name, .path = link, .recovery = recovery_by({.refetch = {push}})};
    builder_.add_model(name);
    if (const auto digest = digest_in(link, name)) {
      walker_.add_image({.digest = digest}, named_by, true);
    } else {
      builder_.add_referrer(named_by);
    }
  }

  Builder& builder_;
  ImageWalker walker_;
  // A pull-through cache that expires a layer leaves other repositories' links to it.
  const bool expires_blobs_;
};

// The registry takes a push of a manifest that it has a file for, and writes nothing.
void advise_on_manifests(Inventory& inventory) {
  for (const Blob& blob : inventory.blobs) {
    if (blob.is_unread_manifest && platform::info_if_known(inventory.path_to(blob.path))) {
      inventory.advice.before_refetch[blob.digest.hex] = {
          Step::Purpose::prepare,
          {"blobcheck", "repair", inventory.root.string(), "--from", "COPY"},
          "A push does not replace a damaged manifest. Replace COPY with a directory that has "
          "another copy of the image, such as `skopeo copy --all --preserve-digests SOURCE "
          "dir:COPY` writes:"};
    }
  }
}

Inventory read_storage(const Path& root, const ReadContext& reading) {
  Builder builder(root, "registry", reading);
  builder.inventory().advice.after_quarantine =
      "A registry may hold the only copy of an image. Do not purge the quarantine until a check "
      "finds the registry clean.";
  add_blobs(builder, {{"docker/registry/v2/blobs/sha256/*/#/data", Algorithm::sha256},
                      {"docker/registry/v2/blobs/sha512/*/#/data", Algorithm::sha512}});
  LinkFileReader links(builder);
  builder.walk(StorePath(kRepositories), {},
               [&](const StorePath& path, const platform::Entry&) { links.read(path); });
  advise_on_manifests(builder.inventory());
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  return {.name = "registry",
          .signs = {"docker"},
          .is_root = is_storage,
          .read = read_storage,
          .rules = {.model_key = key_of_image},
          .own_directories = {StorePath(kTop)},
          .locations = usual_locations};
}

}  // namespace blobcheck::stores::registry
