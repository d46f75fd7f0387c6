#include "stores/builder.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include <set>
#include "base/units.h"
#include "hash/hasher.h"
#include "hash/sha256.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::stores {
namespace {

bool has_a_blob_of(Builder& full, const Inventory& part, const StorePath& shared_directory) {
  return std::ranges::any_of(part.blobs, [&](const Blob& blob) {
    return blob.path.within(shared_directory) && full.find_blob(blob.path) != nullptr;
  });
}

std::string too_large() {
  return fmt::format("it is larger than the limit of {} MiB", kMaxManifestBytes / kMiB);
}

template <typename Element>
void move_to_end_of(std::vector<Element>& all, std::vector<Element>& more) {
  all.insert(all.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

}  // namespace

Builder::Builder(Path root, std::string kind, ReadContext reading)
    : inventory_{.root = std::move(root), .kind = std::move(kind)}, reading_(std::move(reading)) {}

// Above the parts that are wanted, only the names that lead to them are looked up.
std::vector<platform::Entry> Builder::entries_of(const StorePath& directory) const {
  const platform::Directory opened = platform::Directory::open(path_to(directory));
  const auto holds_it = [&](const StorePath& part) { return directory.within(part).has_value(); };
  if (reading_.only.empty() || std::ranges::any_of(reading_.only, holds_it)) {
    return opened.list();
  }
  std::set<std::string> names;
  for (const StorePath& part : reading_.only) {
    if (const auto rest = part.within(directory)) {
      names.emplace(rest->names().front());
    }
  }
  std::vector<platform::Entry> entries;
  for (const std::string& name : names) {
    if (const auto info = opened.info(name)) {
      entries.push_back({name, info->type});
    }
  }
  return entries;
}

Builder::Listing Builder::listing_of(const StorePath& directory, const std::string& model) {
  stop_if_overdue();
  Listing listing;
  try {
    listing.entries = entries_of(directory);
    std::erase_if(listing.entries,
                  [](const platform::Entry& entry) { return entry.name == kOwnDirectory; });
    std::erase_if(listing.entries, [&](const platform::Entry& entry) {
      const bool is_usable = is_plain_name(entry.name);
      if (!is_usable) {
        const std::string message =
            fmt::format("cannot open {}: that is not a valid file name on Windows; rename it",
                        path_to(directory) / entry.name);
        note_unreadable(directory, {message, platform::usual_error(ErrorKind::other)}, model);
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
        fault.message = fmt::format(
            "it is a symlink to {}, which does not exist: is that drive mounted?", *target);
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
    return true;  // It may be one, and listing it will report why that is unknown.
  }
}

std::optional<platform::FileInfo> Builder::examine(const StorePath& path,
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
  const Path full = path_to(path);
  const auto info = platform::info_of(full);
  if (!info) {
    if (const auto target = platform::link_target(full)) {
      throw InvalidMetadata(fmt::format("it is a symlink to {}, which leads to no file", *target));
    }
    return std::nullopt;
  }
  if (info->type != FileType::regular) {
    throw InvalidMetadata(fmt::format("it is {}, not a file", with_article(info->type)));
  }
  try {
    if (auto bytes = platform::open_guarded(full).read_all(kMaxManifestBytes)) {
      note_metadata(path, info->identity, *bytes);
      return bytes;
    }
  } catch (const platform::Error& error) {
    if (error.kind() == ErrorKind::absent) {
      return std::nullopt;
    }
    throw;
  }
  throw InvalidMetadata(too_large());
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
  } catch (const platform::SymlinkRefused& refusal) {
    // The check hashes it all the same, so it would not report why.
    note_unreadable(path, refusal, model);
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
    note_invalid(path, too_large(), model);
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
  const auto [known, is_new] = blob_at_.try_emplace(path, inventory_.blobs.size());
  if (is_new) {
    inventory_.blobs.push_back({digest, path});
    ++indexed_blobs_;
  }
  return inventory_.blobs[known->second];
}

Blob* Builder::find_blob(const StorePath& path) {
  index_appended_blobs();
  const auto known = blob_at_.find(path);
  return known == blob_at_.end() ? nullptr : &inventory_.blobs[known->second];
}

std::size_t Builder::add_referrer(Referrer referrer) {
  inventory_.referrers.push_back(std::move(referrer));
  return inventory_.referrers.size() - 1;
}

Model& Builder::add_model(const std::string& name) {
  const auto [known, is_new] = model_named_.try_emplace(name, inventory_.models.size());
  if (is_new) {
    inventory_.models.push_back({.name = name});
  }
  return inventory_.models[known->second];
}

Finding& Builder::note(FindingKind kind, const StorePath& path, std::string message,
                       const std::string& model) {
  Finding& noted =
      inventory_.findings.emplace_back(Finding{kind, path.shown(), std::move(message)});
  if (!model.empty()) {
    noted.models = {model};
  }
  return noted;
}

void Builder::note_stray(const StorePath& path) {
  note(FindingKind::stray, path, "it does not belong in this kind of store");
}

Finding& Builder::note_partial(const StorePath& path) {
  return note(FindingKind::partial, path,
              "it is part of a download that was interrupted or is still running");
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
    note(FindingKind::stray, path,
         fmt::format("it is a symlink that leads out of the store, to {}", *target))
        .actions.push_back({Action::Kind::remark, "its target is checked, but never moved"});
  }
}

void Builder::note_invalid(const StorePath& path, std::string message, const std::string& model) {
  note(FindingKind::manifest_invalid, path, std::move(message), model);
  leave_uses_unknown();
}

Finding& Builder::note_unreadable(const StorePath& path, const platform::Error& error,
                                  const std::string& model) {
  const Path full = path_to(path);
  const Path obstacle = error.kind() == ErrorKind::denied ? platform::obstacle_on(full) : full;
  Finding& noted =
      note(FindingKind::unreadable, StorePath::within(root(), obstacle).value_or(StorePath()),
           error.message(), model);
  if (obstacle != full) {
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

void read_in_parts(Builder& builder, std::size_t count, const StorePath& shared_directory,
                   const std::function<void(Builder&, std::size_t)>& read) {
  if (builder.reading().threads.count <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      read(builder, index);
    }
    return;
  }
  std::mutex mutex;                        // For `builder`, and the two below.
  std::map<std::size_t, Builder> waiting;  // Parts that ended before an earlier one.
  std::size_t next = 0;
  ReadContext reading = builder.reading();
  if (reading.on_listed) {
    reading.on_listed = [&](const Path& directory, const std::vector<std::string>& names) {
      const std::lock_guard lock(mutex);
      builder.reading().on_listed(directory, names);
    };
  }
  const Path root = builder.root();
  std::atomic<std::size_t> started{0};
  reading.threads.for_each(count, [&](std::size_t /*any*/) {
    const std::size_t index = started++;  // Lowest first, so that few parts wait.
    Builder part(root, {}, reading);
    read(part, index);
    const std::lock_guard lock(mutex);
    waiting.emplace(index, std::move(part));
    while (auto ready = waiting.extract(next)) {
      if (has_a_blob_of(builder, ready.mapped().inventory(), shared_directory)) {
        read(builder, next);  // What is made of a shared blob depends on its earlier users.
      } else {
        builder.append(std::move(ready.mapped()));
      }
      ++next;
    }
  });
}

}  // namespace blobcheck::stores
