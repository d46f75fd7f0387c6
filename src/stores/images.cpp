#include "stores/images.h"

#include "stores/metadata.h"

namespace blobcheck::stores {
namespace {

// An index may list anything, and what is not a manifest must not be read as one.
bool is_manifest_type(std::string_view type) {
  return type.empty() || type.starts_with("application/vnd.oci.image.index.") ||
         type.starts_with("application/vnd.oci.image.manifest.") ||
         type.starts_with("application/vnd.docker.distribution.manifest.");
}

// A blob that was not listed may still lie in a directory that this user cannot read.
bool is_known_absent(Builder& builder, const StorePath& path) {
  try {
    return builder.find_blob(path) == nullptr && !platform::link_info_of(builder.path_to(path));
  } catch (const platform::Error&) {
    return false;
  }
}

}  // namespace

void ImageWalker::add_image(const Descriptor& top, const Referrer& named_by, bool must_be_here) {
  visited_.clear();
  if (!named_by.model.empty()) {
    builder_.add_model(named_by.model);
  }
  add_manifest(top, builder_.add_referrer(named_by), must_be_here, 0);
}

std::optional<StorePath> ImageWalker::add_use(const Descriptor& entry, const char* role,
                                              std::size_t referrer, bool must_be_here) {
  builder_.stop_if_overdue();
  if (!entry.digest) {
    const Referrer& named_by = builder_.inventory().referrers[referrer];
    builder_.note(FindingKind::no_digest, named_by.path, unsupported_digest(entry.foreign_digest),
                  named_by.model);
    return std::nullopt;
  }
  StorePath path = path_of_(*entry.digest);
  if ((!must_be_here || entry.may_be_elsewhere) && is_known_absent(builder_, path)) {
    return std::nullopt;
  }
  builder_.blob(path, *entry.digest).uses.push_back({referrer, role, entry.size});
  return path;
}

void ImageWalker::add_layer(const Descriptor& entry, const char* role, std::size_t referrer) {
  const bool may_be_absent = may_be_absent_ && entry.digest &&
                             builder_.find_blob(path_of_(*entry.digest)) == nullptr &&
                             may_be_absent_(*entry.digest);
  add_use(entry, role, referrer, !may_be_absent);
}

const std::optional<Manifest>& ImageWalker::manifest_at(const StorePath& path,
                                                        const std::string& model) {
  const auto [known, is_new] = parsed_.try_emplace(path);
  if (auto bytes = is_new ? builder_.read_manifest_blob(path, model) : std::nullopt) {
    try {
      known->second = parse_manifest(std::move(*bytes));
    } catch (const InvalidMetadata& error) {
      faults_.emplace(path, error.message());
    }
  }
  if (const auto fault = faults_.find(path); fault != faults_.end()) {
    builder_.note_invalid(path, fault->second, model);
  }
  return known->second;
}

void ImageWalker::add_manifest(const Descriptor& entry, std::size_t referrer, bool must_be_here,
                               int depth) {
  const bool is_manifest = is_manifest_type(entry.media_type);
  const auto path = add_use(entry, is_manifest ? "manifest" : "artifact", referrer, must_be_here);
  if (!path || !is_manifest || !visited_.insert(*path).second) {
    return;
  }
  Referrer inner = builder_.inventory().referrers[referrer];
  if (depth > kMaxJsonDepth) {
    builder_.note_invalid(
        *path,
        fmt::format("its indexes are nested deeper than the limit of {} levels", kMaxJsonDepth),
        inner.model);
    return;
  }
  const std::optional<Manifest>& manifest = manifest_at(*path, inner.model);
  if (!manifest) {
    return;
  }
  inner.path = *path;
  const std::size_t inner_referrer = builder_.add_referrer(std::move(inner));
  for (const Descriptor& config : manifest->config) {
    add_layer(config, "config", inner_referrer);
  }
  for (const Descriptor& layer : manifest->layers) {
    add_layer(layer, "layer", inner_referrer);
  }
  for (const Descriptor& child : manifest->manifests) {
    add_manifest(child, inner_referrer, false, depth + 1);  // Other platforms may be left out.
  }
}

}  // namespace blobcheck::stores
