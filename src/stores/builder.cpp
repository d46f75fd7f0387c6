#include "stores/builder.h"

#include <fmt/core.h>

#include "hash/hasher.h"
#include "platform/paths.h"
#include "platform/route.h"
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::stores {
namespace {

std::string too_large_message() {
  return fmt::format("it is larger than the limit of {} MiB", kMaxManifestBytes / kMiB);
}

}  // namespace

Builder::Builder(std::string root, std::string kind)
    : inventory_{.root = std::move(root), .kind = std::move(kind)} {}

std::string Builder::path_to(std::string_view relative) const {
  return inventory_.path_to(relative);
}

std::vector<platform::Entry> Builder::list(const std::string& folder, const std::string& model) {
  try {
    std::vector<platform::Entry> entries = platform::Folder::open(path_to(folder)).list();
    std::erase_if(entries, [](const platform::Entry& entry) { return entry.name == kOwnFolder; });
    return entries;
  } catch (const platform::Error& error) {
    const auto target = platform::link_target(path_to(folder));
    if (error.code() == ENOENT && target) {
      note_unreadable(folder, error, model);
      inventory_.findings.back().message =
          fmt::format("it is a link to {}, which is not there: is that drive mounted?", *target);
    } else if (error.code() != ENOENT) {
      note_unreadable(folder, error, model);
    }
    return {};
  }
}

void Builder::walk(const std::string& folder, const std::string& model,
                   const std::function<void(const std::string&, const platform::Entry&)>& visit) {
  for (const platform::Entry& entry : list(folder, model)) {
    if (entry.type == platform::FileType::folder) {
      walk(join_path(folder, entry.name), model, visit);
    } else {
      visit(join_path(folder, entry.name), entry);
    }
  }
}

bool Builder::is_folder(const std::string& folder, const platform::Entry& entry) const {
  if (entry.type != platform::FileType::link) {
    return entry.type == platform::FileType::folder;
  }
  try {
    const auto info = platform::info_of(path_to(join_path(folder, entry.name)));
    return info && info->type == platform::FileType::folder;
  } catch (const platform::Error&) {
    return true;  // It may be one, and listing it will tell why that is unknown.
  }
}

std::optional<platform::FileInfo> Builder::look_at(const std::string& path, const std::string& model) {
  try {
    return platform::info_of(path_to(path));
  } catch (const platform::Error& error) {
    note_unreadable(path, error, model);
    return std::nullopt;
  }
}

std::optional<std::string> Builder::read_metadata(const std::string& path,
                                                  const std::string& model) {
  try {
    const auto info = platform::info_of(path_to(path));
    if (!info) {
      if (const auto target = platform::link_target(path_to(path))) {
        note_invalid(path, fmt::format("it is a link to {}, which leads to no file", *target),
                     model);
      }
      return std::nullopt;
    }
    if (info->type != platform::FileType::regular) {
      note_invalid(path, fmt::format("it is {}, not a file", platform::describe(info->type)), model);
      return std::nullopt;
    }
    auto bytes = platform::open_guarded(path_to(path)).read_all(kMaxManifestBytes);
    if (!bytes) {
      note_invalid(path, too_large_message(), model);
    }
    return bytes;
  } catch (const platform::Error& error) {
    if (error.code() != ENOENT) {
      note_unreadable(path, error, model);
    }
    return std::nullopt;
  }
}

std::optional<std::string> Builder::read_manifest_blob(const std::string& path,
                                                       const std::string& model) {
  Blob& manifest = inventory_.blobs.at(blob_at_.at(path));
  manifest.is_manifest = true;
  std::optional<std::string> bytes;
  try {
    if (platform::is_regular_file(path_to(path))) {
      bytes = platform::open_guarded(path_to(path)).read_all(kMaxManifestBytes);
    }
  } catch (const platform::LinkRefused& refusal) {
    note_unreadable(path, refusal, model);  // The check hashes it all the same, so cannot tell why.
    return std::nullopt;
  } catch (const platform::Error&) {
    // The check of the blob will meet the same error.
  }
  if (bytes && hash::digest_of(manifest.digest.algorithm, *bytes) == manifest.digest) {
    return bytes;
  }
  missed_some_uses_ = true;
  const auto info = platform::info_if_known(path_to(path));
  if (info && info->size() > kMaxManifestBytes) {
    note_invalid(path, too_large_message(), model);
  } else {
    manifest.is_unread_manifest = true;
  }
  return std::nullopt;
}

void Builder::reserve_blobs(std::size_t count) {
  inventory_.blobs.reserve(count);
  blob_at_.reserve(count);
}

Blob& Builder::blob(const std::string& path, const Digest& digest) {
  const auto [place, is_new] = blob_at_.try_emplace(path, inventory_.blobs.size());
  if (is_new) {
    inventory_.blobs.push_back({digest, path});
  }
  return inventory_.blobs[place->second];
}

Blob* Builder::find_blob(const std::string& path) {
  const auto place = blob_at_.find(path);
  return place == blob_at_.end() ? nullptr : &inventory_.blobs[place->second];
}

std::size_t Builder::add_referrer(Referrer referrer) {
  inventory_.referrers.push_back(std::move(referrer));
  return inventory_.referrers.size() - 1;
}

void Builder::add_model(const std::string& name) {
  if (model_named_.try_emplace(name, inventory_.models.size()).second) {
    inventory_.models.push_back({name, inventory_.model_key(name)});
  }
}

Finding& Builder::note(FindingKind kind, std::string path, std::string message,
                       const std::string& model) {
  Finding& finding = inventory_.findings.emplace_back(
      Finding{kind, path.empty() ? "." : std::move(path), std::move(message)});
  if (!model.empty()) {
    finding.models = {model};
  }
  return finding;
}

void Builder::note_stray(std::string path) {
  note(FindingKind::stray, std::move(path), "it is no part of this kind of store");
}

Finding& Builder::note_partial(std::string path) {
  return note(FindingKind::partial, std::move(path),
              "an unfinished download left it, or is writing it");
}

void Builder::note_if_it_leads_out(const std::string& path) {
  const auto target = platform::link_destination(path_to(path));
  if (target &&
      !platform::path_below(platform::resolved_path(inventory_.root), platform::resolved_path(*target) + '/')) {
    note(FindingKind::stray, path,
         fmt::format("it is a link that leads out of the store, to {}", *target))
        .action = "what it leads to is checked, but never moved";
  }
}

void Builder::note_invalid(std::string path, std::string message, const std::string& model) {
  note(FindingKind::manifest_invalid, std::move(path), std::move(message), model);
  missed_some_uses_ = true;
}

void Builder::note_unreadable(const std::string& path, const platform::Error& error,
                              const std::string& model) {
  const std::string whole = path_to(path);
  const std::string obstacle = error.code() == EACCES ? platform::obstacle_on(whole) : whole;
  const std::string message =
      obstacle == whole ? error.what() : platform::Error("enter", obstacle, EACCES).what();
  note(FindingKind::unreadable, platform::path_below(inventory_.root, obstacle).value_or(""), message,
       model)
      .errno_name = platform::errno_name(error.code());
  missed_some_uses_ = true;
}

Inventory Builder::finish(bool has_manifests) && {
  inventory_.knows_every_use = has_manifests && !missed_some_uses_;
  return std::move(inventory_);
}

}  // namespace blobcheck::stores
