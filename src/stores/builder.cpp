#include "stores/builder.h"

#include <algorithm>

#include "domain/messages/files.h"
#include "domain/messages/stores.h"
#include "hash/hasher.h"
#include "hash/sha256.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::stores {
namespace {

template <typename Element>
void move_to_end_of(std::vector<Element>& all, std::vector<Element>& more) {
  all.insert(all.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

}  // namespace

Builder::Builder(Path root, std::string kind, ReadContext reading)
    : inventory_{.root = std::move(root), .kind = std::move(kind)}, reading_(std::move(reading)) {}

Builder::Listing Builder::listing_of(const StorePath& directory, const std::string& model) {
  stop_if_overdue();
  Listing listing;
  try {
    listing.entries = platform::Directory::open(path_to(directory)).list();
    std::erase_if(listing.entries,
                  [](const platform::Entry& entry) { return entry.name == kOwnDirectory; });
    std::erase_if(listing.entries, [&](const platform::Entry& entry) {
      const bool is_usable = is_plain_name(entry.name);
      if (!is_usable) {
        const about_files::NameNotUsable fact{path_to(directory) / entry.name};
        note_unreadable(directory, {fact, platform::usual_error(ErrorKind::other)}, model);
      }
      return !is_usable;
    });
    if (reading_.on_listed) {
      std::vector<std::string> names(listing.entries.size());
      std::ranges::transform(listing.entries, names.begin(), &platform::Entry::name);
      reading_.on_listed(path_to(directory), names);
    }
  } catch (const platform::Error& error) {
    const bool is_absent = error.kind() == ErrorKind::absent;
    const auto target = is_absent ? platform::link_target(path_to(directory)) : std::nullopt;
    if (!is_absent || target) {
      listing.fault = inventory_.findings.size();
      Finding& fault = note_unreadable(directory, error, model);
      if (target) {
        fault.message = about_stores::DanglingLink{*target, FileType::directory};
      }
    }
  }
  return listing;
}

void Builder::walk(const StorePath& directory, const std::string& model, const Visit& visit) {
  for (const platform::Entry& entry : list(directory, model)) {
    stop_if_overdue();
    if (entry.type == FileType::directory) {
      walk(directory / entry.name, model, visit);
    } else {
      visit(directory / entry.name, entry);
    }
  }
}

bool Builder::is_directory(const StorePath& directory, const platform::Entry& entry) const {
  if (entry.type != FileType::symlink) {
    return entry.type == FileType::directory;
  }
  stop_if_overdue();
  try {
    const auto info = platform::info_of(path_to(directory / entry.name));
    return info && info->type == FileType::directory;
  } catch (const platform::Error&) {
    return true;  // It may be one, and listing it will tell why that is unknown.
  }
}

std::optional<platform::FileInfo> Builder::look_at(const StorePath& path,
                                                   const std::string& model) {
  stop_if_overdue();
  try {
    return platform::info_of(path_to(path));
  } catch (const platform::Error& error) {
    note_unreadable(path, error, model);
    return std::nullopt;
  }
}

bool Builder::is_absent(const StorePath& path) const {
  stop_if_overdue();
  return platform::is_absent(path_to(path));
}

StorePath Builder::obstacle_on(const StorePath& path) const {
  return StorePath::within(root(), platform::obstacle_on(path_to(path))).value_or(StorePath());
}

void Builder::note_metadata(const StorePath& path, const FileIdentity& file,
                            std::string_view bytes) {
  MetadataFile& noted = inventory_.metadata.emplace_back(MetadataFile{path, file});
  const auto recorded = recorded_.metadata_digest(path, file.mtime_ns);
  if (!recorded || hash::sha256(bytes) == *recorded) {
    return;
  }
  // The application may have written it between our look and our read.
  if (const auto now = platform::info_if_known(path_to(path)); !now || now->identity != file) {
    return;
  }
  noted.recorded_digest = recorded;
  // Of an empty or zero-filled file, its reader says more.
  if (bytes.find_first_not_of('\0') != std::string_view::npos) {
    throw InvalidMetadata(
        "it is corrupt: its content has changed since blobcheck recorded it, "
        "though nothing has written to it");
  }
}

std::optional<std::string> Builder::read_metadata_or_throw(const StorePath& path) {
  stop_if_overdue();
  if (const auto substitute = reading_.substitutes.find(path);
      substitute != reading_.substitutes.end()) {
    return substitute->second;
  }
  const Path whole = path_to(path);
  const auto info = platform::info_of(whole);
  if (!info) {
    if (const auto target = platform::link_target(whole)) {
      throw InvalidMetadata(about_stores::DanglingLink{*target, FileType::regular});
    }
    return std::nullopt;
  }
  if (info->type != FileType::regular) {
    throw InvalidMetadata(about_stores::NotAFile{info->type});
  }
  try {
    if (auto bytes = platform::open_guarded(whole).read_all(kMaxManifestBytes)) {
      note_metadata(path, info->identity, *bytes);
      return bytes;
    }
  } catch (const platform::Error& error) {
    if (error.kind() == ErrorKind::absent) {
      return std::nullopt;
    }
    throw;
  }
  throw InvalidMetadata(about_stores::TooLarge{kMaxManifestBytes});
}

std::optional<std::string> Builder::read_metadata(const StorePath& path, const std::string& model) {
  try {
    return read_metadata_or_throw(path);
  } catch (const InvalidMetadata& fault) {
    note_invalid(path, fault.message(), model);
  } catch (const platform::Error& error) {
    note_unreadable(path, error, model);
  }
  return std::nullopt;
}

std::optional<std::string> Builder::read_manifest_blob(const StorePath& path,
                                                       const std::string& model) {
  stop_if_overdue();
  index_appended_blobs();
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
  leave_uses_unknown();
  const auto info = platform::info_if_known(path_to(path));
  if (info && info->size() > kMaxManifestBytes) {
    note_invalid(path, about_stores::TooLarge{kMaxManifestBytes}, model);
  } else {
    manifest.is_unread_manifest = true;
  }
  return std::nullopt;
}

void Builder::reserve_blobs(std::size_t count) {
  inventory_.blobs.reserve(count);
  blob_at_.reserve(count);
}

void Builder::index_appended_blobs() {
  for (; indexed_blobs_ < inventory_.blobs.size(); ++indexed_blobs_) {
    blob_at_.emplace(inventory_.blobs[indexed_blobs_].path, indexed_blobs_);
  }
}

Blob& Builder::blob(const StorePath& path, const Digest& digest) {
  index_appended_blobs();
  const auto [place, is_new] = blob_at_.try_emplace(path, inventory_.blobs.size());
  if (is_new) {
    inventory_.blobs.push_back({digest, path});
    ++indexed_blobs_;
  }
  return inventory_.blobs[place->second];
}

Blob* Builder::find_blob(const StorePath& path) {
  index_appended_blobs();
  const auto place = blob_at_.find(path);
  return place == blob_at_.end() ? nullptr : &inventory_.blobs[place->second];
}

std::size_t Builder::add_referrer(Referrer referrer) {
  inventory_.referrers.push_back(std::move(referrer));
  return inventory_.referrers.size() - 1;
}

Model& Builder::add_model(const std::string& name) {
  const auto [place, is_new] = model_named_.try_emplace(name, inventory_.models.size());
  if (is_new) {
    inventory_.models.push_back({.name = name});
  }
  return inventory_.models[place->second];
}

Finding& Builder::note(FindingKind kind, const StorePath& path, Message message,
                       const std::string& model) {
  Finding& noted =
      inventory_.findings.emplace_back(Finding{kind, path.shown(), std::move(message)});
  if (!model.empty()) {
    noted.models = {model};
  }
  return noted;
}

void Builder::note_stray(const StorePath& path) {
  note(FindingKind::stray, path, about_stores::Plain::stray);
}

Finding& Builder::note_partial(const StorePath& path) {
  return note(FindingKind::partial, path, about_stores::Plain::partial);
}

void Builder::note_if_it_leads_out(const StorePath& path) {
  stop_if_overdue();
  const auto target = platform::link_destination(path_to(path));
  if (!target) {
    return;
  }
  if (!real_root_) {
    real_root_ = platform::resolved_path(root());
  }
  if (!StorePath::within(*real_root_, platform::resolved_path(*target))) {
    note(FindingKind::stray, path, about_stores::LinkLeadsOut{*target})
        .actions.push_back({Action::Kind::remark, about_stores::Plain::checked_but_never_moved});
  }
}

void Builder::note_invalid(const StorePath& path, Message message, const std::string& model) {
  note(FindingKind::manifest_invalid, path, std::move(message), model);
  leave_uses_unknown();
}

Finding& Builder::note_unreadable(const StorePath& path, const platform::Error& error,
                                  const std::string& model) {
  const Path whole = path_to(path);
  const Path obstacle = error.kind() == ErrorKind::denied ? platform::obstacle_on(whole) : whole;
  Finding& noted =
      note(FindingKind::unreadable, StorePath::within(root(), obstacle).value_or(StorePath()),
           error.message(), model);
  if (obstacle != whole) {
    noted.message = platform::Error(platform::Operation::enter, obstacle, error.cause()).message();
  }
  noted.error = error.cause();
  leave_uses_unknown();
  return noted;
}

void Builder::append(Builder part) {
  Inventory& more = part.inventory_;
  const auto renumber_uses = [first = inventory_.referrers.size()](auto& file) {
    for (Use& use : file.uses) {
      use.referrer += first;
    }
  };
  std::ranges::for_each(more.blobs, renumber_uses);
  std::ranges::for_each(more.never_fetched, renumber_uses);
  for (UndigestedFile& file : more.undigested) {
    renumber_uses(file);
    if (file.once_known) {
      Blob blob = *file.once_known;
      renumber_uses(blob);
      file.once_known = std::make_shared<const Blob>(std::move(blob));
    }
  }
  for (Model& model : more.models) {
    move_to_end_of(add_model(model.name).revisions, model.revisions);
  }
  move_to_end_of(inventory_.referrers, more.referrers);
  move_to_end_of(inventory_.blobs, more.blobs);
  move_to_end_of(inventory_.never_fetched, more.never_fetched);
  move_to_end_of(inventory_.undigested, more.undigested);
  move_to_end_of(inventory_.findings, more.findings);
  move_to_end_of(inventory_.metadata, more.metadata);
  move_to_end_of(inventory_.loose_files, more.loose_files);
  missed_some_uses_ |= part.missed_some_uses_;
}

Inventory Builder::finish(bool has_manifests) && {
  inventory_.knows_every_use = has_manifests && !missed_some_uses_;
  return std::move(inventory_);
}

}  // namespace blobcheck::stores
