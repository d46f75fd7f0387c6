#include "stores/registry/registry.h"

#include <fmt/core.h>

#include "platform/process.h"
#include "base/text.h"
#include "stores/images.h"
#include "stores/pattern.h"

namespace blobcheck::stores::registry {
namespace {

constexpr std::string_view kTop = "docker/registry/v2";
constexpr std::string_view kRepositories = "docker/registry/v2/repositories";

bool is_storage(const std::string& folder) {
  return platform::is_folder(join_path(folder, kTop));
}

Places usual_places() {
  Places places{{"/var/lib/registry", "/var/lib/docker-registry"}};
  if (const auto chosen = platform::environment("REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY")) {
    places.defaults.insert(places.defaults.begin(), *chosen);
  }
  return places;
}

std::string data_path(const Digest& digest) {
  return fmt::format("{}/blobs/{}/{}/{}/data", kTop, name_of(digest.algorithm),
                     digest.hex.substr(0, 2), digest.hex);
}

class LinkReader {
 public:
  explicit LinkReader(Builder& builder)
      : builder_(builder),
        walker_(builder, data_path),
        expires_blobs_(platform::is_regular_file(builder.path_to("scheduler-state.json"))) {}

  // <repository>/_layers/..., /_manifests/revisions/..., /_manifests/tags/<tag>/current/link.
  void read(const std::string& path) {
    const std::string inner = path.substr(kRepositories.size());
    const std::size_t cut = inner.find("/_", 1);
    if (cut == std::string::npos) {
      builder_.note_stray(path);
      return;
    }
    const std::string repository = inner.substr(1, cut - 1);
    const auto parts = split(std::string_view(inner).substr(cut + 1), '/');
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
      return !platform::link_info_of(
          builder_.path_to(fmt::format("{}/{}/_layers/{}/{}/link", kRepositories, repository,
                                       name_of(layer.algorithm), layer.hex)));
    } catch (const platform::Error&) {
      return false;
    }
  }

  std::optional<Digest> digest_in(const std::string& link, const std::string& model) {
    const auto text = builder_.read_metadata(link, model);
    auto digest = text ? Digest::parse(trimmed(*text)) : std::nullopt;
    if (text && !digest) {
      builder_.note_invalid(link, "it does not hold a digest", model);
    }
    return digest;
  }

  void read_tag(const std::string& link, const std::string& name) {
    const Step push{
        {"skopeo", "copy", "--all", "--preserve-digests", "SOURCE", "docker://REGISTRY/" + name},
        "Restart the registry, or it will claim to have the blob still. Then push again, "
        "with another copy of the image for SOURCE and this registry's host for REGISTRY:"};
    const Referrer owner{.model = name, .path = link, .refetch = {push}};
    builder_.add_model(name);
    if (const auto digest = digest_in(link, name)) {
      walker_.add_image({.digest = digest}, owner, true);
    } else {
      builder_.add_referrer(owner);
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
      inventory.before_refetch[blob.digest.hex] = {
          {"blobcheck", "repair", inventory.root, "--from", "COPY"},
          "A push does not replace a damaged manifest. For COPY put a folder with another copy of "
          "the image, such as `skopeo copy --all --preserve-digests SOURCE dir:COPY` writes:"};
    }
  }
}

Inventory read_storage(const std::string& root) {
  Builder builder(root, "registry");
  builder.inventory().model_key = [](std::string_view name) {
    return std::string(name) + (name.find(':') == std::string_view::npos ? ":latest" : "");
  };
  builder.inventory().quarantine_warning =
      "A registry may hold the only copy of an image. Do not purge the quarantine before it is "
      "whole again.";
  add_blobs(builder, {{"docker/registry/v2/blobs/sha256/*/#/data", Algorithm::sha256},
                      {"docker/registry/v2/blobs/sha512/*/#/data", Algorithm::sha512}});
  LinkReader links(builder);
  builder.walk(std::string(kRepositories), {},
               [&](const std::string& path, const platform::Entry&) { links.read(path); });
  advise_on_manifests(builder.inventory());
  return std::move(builder).finish(true);
}

}  // namespace

StoreKind kind() {
  return {.name = "registry",
          .signs = {"docker"},
          .is_root = is_storage,
          .read = read_storage,
          .own_folders = {std::string(kTop)},
          .places = usual_places};
}

}  // namespace blobcheck::stores::registry
