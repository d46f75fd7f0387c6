#include <fmt/core.h>

#include <algorithm>

#include "stores/metadata.h"
#include "stores/model_files.h"
#include "stores/model_runner/model_runner.h"

namespace blobcheck::stores::model_runner {
namespace {

// The digest of each file that the runner would link, by its path in the bundle's model/.
using BundleLayout = std::map<StorePath, Digest>;

// The first format of manifests gives most files a fixed name, whatever their annotations say.
void add_fixed_names(const Manifest& manifest, BundleLayout& layout) {
  std::map<std::string_view, std::vector<Digest>> by_type;
  for (const Descriptor& layer : manifest.layers) {
    if (layer.digest) {
      by_type[layer.media_type].push_back(*layer.digest);
    }
  }
  for (const auto& [type, ending] : {std::pair("application/vnd.docker.ai.gguf.v3", "gguf"),
                                     {"application/vnd.docker.ai.safetensors", "safetensors"}}) {
    const std::vector<Digest>& parts = by_type[type];
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::string number =
          parts.size() == 1 ? "" : fmt::format("-{:05}-of-{:05}", i + 1, parts.size());
      layout.try_emplace(StorePath(fmt::format("model{}.{}", number, ending)), parts[i]);
    }
  }
  for (const auto& [type, name] :
       {std::pair("application/vnd.docker.ai.mmproj", StorePath("model.mmproj")),
        {"application/vnd.docker.ai.chat.template.jinja", "template.jinja"}}) {
    if (by_type[type].size() == 1) {
      layout.try_emplace(name, by_type[type].front());
    }
  }
  for (const Digest& digest : by_type["application/vnd.docker.ai.dduf"]) {
    layout.try_emplace(StorePath(digest.hex + ".dduf"), digest);
  }
}

BundleLayout layout_of(const Manifest& manifest) {
  const bool is_first_format = std::ranges::any_of(manifest.config, [](const Descriptor& config) {
    return config.media_type == "application/vnd.docker.ai.model.config.v0.1+json";
  });
  BundleLayout layout;
  for (const Descriptor& layer : manifest.layers) {
    std::string_view name = layer.file_path;
    while (name.starts_with("../")) {
      name.remove_prefix(3);
    }
    const bool is_annotated = !is_first_format || layer.media_type.ends_with(".safetensors") ||
                              layer.media_type.ends_with(".model.file");
    if (const auto path = path_below(name); path && is_annotated && layer.digest) {
      layout.try_emplace(*path, *layer.digest);
    }
  }
  add_fixed_names(manifest, layout);
  return layout;
}

class BundleReader {
 public:
  explicit BundleReader(Builder& builder) : builder_(builder) {
    const std::vector<Blob>& blobs = builder.inventory().blobs;
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      builder.stop_if_overdue();
      if (const auto info = platform::info_if_known(builder.path_to(blobs[i].path))) {
        blob_by_inode_.try_emplace({info->device, info->identity.inode}, i);
      }
    }
  }

  // `manifest` is null if no model has this bundle, or its manifest cannot be used.
  void read(const StorePath& bundle, const Manifest* manifest) {
    manifest_path_ = StorePath("manifests/sha256") / bundle.name();
    const StorePath directory = bundle / "model";
    BundleLayout absent = manifest != nullptr ? layout_of(*manifest) : BundleLayout();
    builder_.walk(directory, {}, [&](const StorePath& path, const platform::Entry& /*entry*/) {
      const auto expected = absent.extract(path.within(directory).value_or(StorePath()));
      add_file(path, expected ? std::optional(expected.mapped()) : std::nullopt);
    });
    // The runner does not make a bundle again for want of one shard.
    for (const auto& [name, digest] : absent) {
      builder_.inventory().never_fetched.push_back(copy_at(directory / name.text(), digest));
    }
  }

 private:
  // The uses by this bundle's model.
  std::vector<Use> uses_of(const StorePath& path) {
    const Blob* const blob = builder_.find_blob(path);
    std::vector<Use> uses = blob != nullptr ? blob->uses : std::vector<Use>();
    std::erase_if(uses, [&](const Use& use) {
      return builder_.inventory().referrers[use.referrer].path != manifest_path_;
    });
    return uses;
  }

  Blob copy_at(const StorePath& path, const Digest& digest) {
    return {.digest = digest,
            .path = path,
            .uses = uses_of(StorePath("blobs") / name_of(digest.algorithm) / digest.hex),
            .format = format_promised_by(path.name())};
  }

  void add_file(const StorePath& path, const std::optional<Digest>& digest) {
    const auto info = platform::info_if_known(builder_.path_to(path));
    const auto same =
        info ? blob_by_inode_.find({info->device, info->identity.inode}) : blob_by_inode_.end();
    if (same != blob_by_inode_.end()) {
      if (Blob& blob = builder_.inventory().blobs[same->second]; !digest || blob.digest == digest) {
        blob.loaded_as.push_back(path);
        return;
      }
    }
    if (digest) {
      Blob copy = copy_at(path, *digest);
      builder_.blob(path, *digest) = std::move(copy);
    } else if (is_model_file(builder_, path) && !path.name().starts_with('.')) {
      add_unknown_model_file(path);
    }
  }

  void add_unknown_model_file(const StorePath& path) {
    std::vector<Use> uses = uses_of(manifest_path_);
    if (uses.empty()) {
      builder_.note_stray(path);
      return;
    }
    if (builder_.find_blob(manifest_path_)->is_unread_manifest) {
      return;  // That is the finding, and its repair makes this file known.
    }
    for (Use& use : uses) {
      use.role = "model";
    }
    builder_.inventory().undigested.push_back(
        {.path = path,
         .format = format_promised_by(path.name()),
         .uses = std::move(uses),
         .message = "it is in the model's bundle, but the manifest gives it no digest",
         .is_recorded = true});
  }

  Builder& builder_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> blob_by_inode_;
  StorePath manifest_path_;  // Of the bundle that is being read.
};

}  // namespace

void read_bundles(Builder& builder, const ManifestsById& manifests) {
  const StorePath bundles = "bundles/sha256";
  BundleReader reader(builder);
  for (const platform::Entry& entry : builder.list(bundles)) {
    if (builder.is_directory(bundles, entry)) {
      const auto manifest = manifests.find(entry.name);
      reader.read(bundles / entry.name, manifest == manifests.end() ? nullptr : &manifest->second);
    }
  }
}

}  // namespace blobcheck::stores::model_runner
