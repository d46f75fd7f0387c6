#include "repair/protection/protection_directories.h"

#include "platform/ownership.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/protection/layout.h"
#include "repair/protection/record_files.h"
#include "repair/refusal.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {

ProtectionDirectories::ProtectionDirectories(const Inventory& store, const Path& real_root,
                                             const std::optional<Path>& elsewhere,
                                             const StopCondition& stop,
                                             std::shared_ptr<LockShare> lock_share)
    : store_(store),
      elsewhere_(elsewhere ? std::optional(platform::absolute_path(*elsewhere) /
                                           protection_directory_of(real_root))
                           : std::nullopt),
      stop_(stop),
      lock_(store, stop, std::move(lock_share)) {
  // The application would prune it, or `seal` take it for files of the user's.
  if (elsewhere_ && StorePath::within(real_root, platform::resolved_path(*elsewhere_))) {
    throw Refusal(fmt::format(
        "--to {} is inside the store; leave --to out, or give a directory outside it", *elsewhere));
  }
}

Path ProtectionDirectories::path_of(const StorePath& parent) const {
  return elsewhere_.value_or(store_.path_to(protection_in(parent)));
}

std::optional<platform::Directory> ProtectionDirectories::find(const StorePath& parent) const {
  if (!elsewhere_) {
    return find_own_directory(store_, parent, kProtectionDirectory, platform::Access::read);
  }
  if (!platform::link_info_of(*elsewhere_)) {
    return std::nullopt;
  }
  return platform::SafePathWalk(elsewhere_->parent_path())
      .open_directory(platform::Access::read)
      .child(elsewhere_->filename().string());
}

std::uint64_t ProtectionDirectories::free_bytes(const StorePath& parent) const {
  Path nearest = path_of(parent);
  while (nearest.has_relative_path() && !platform::is_directory(nearest)) {
    nearest = nearest.parent_path();
  }
  return platform::Directory::open(nearest).free_bytes();
}

const platform::Directory& ProtectionDirectories::make(const StorePath& parent) {
  const std::lock_guard guard(mutex_);
  const StorePath key = elsewhere_ ? StorePath() : parent;
  if (const auto known = open_.find(key); known != open_.end()) {
    return known->second;
  }
  refuse_if_given_up(stop_);
  if (!elsewhere_) {
    lock_.take();
    return open_.emplace(key, make_own_directory(store_, parent, kProtectionDirectory))
        .first->second;
  }
  platform::Directory directory =
      platform::SafePathWalk(elsewhere_->parent_path(),
                             platform::SafePathWalk::Missing::becomes_directory)
          .open_directory(platform::Access::change)
          .make_own_child(elsewhere_->filename().string());
  if (!directory.try_lock()) {
    throw locked_by_another(*elsewhere_);
  }
  return open_.emplace(key, std::move(directory)).first->second;
}

void ProtectionDirectories::publish(const StorePath& parent, const std::string& name,
                                    const platform::File& original,
                                    const std::function<void(const platform::File&)>& fill) {
  const platform::Directory& directory = make(parent);
  const std::string draft = name.substr(0, name.find('.')) + kProtectionDraftSuffix;
  refuse_if_given_up(stop_);
  clear_work_name(directory, draft);
  try {
    const platform::File file = directory.create(draft, platform::Privacy::owner_only);
    fill(file);
    platform::inherit_access(file, directory.info(), original.info());
    platform::keep_as_private_as(file, original);
    file.sync();
    refuse_if_given_up(stop_);
    directory.move_over(draft, directory, name);
  } catch (const std::exception&) {
    directory.remove(draft);
    throw;
  }
}

std::uint64_t ProtectionDirectories::drop_all_but(
    const std::function<bool(const std::string& name)>& is_needed) {
  std::uint64_t dropped = 0;
  for (const StorePath& parent :
       elsewhere_ ? std::vector{StorePath()} : store_.quarantine_parents) {
    const auto directory = find(parent);
    for (const platform::Entry& entry :
         directory ? directory->list() : std::vector<platform::Entry>()) {
      if (entry.type == FileType::regular && is_protection_name(entry.name) &&
          !is_needed(entry.name)) {
        refuse_if_given_up(stop_);
        make(parent).remove(entry.name);
        ++dropped;
      }
    }
  }
  return dropped;
}

Path ProtectionDirectories::records_path(const StorePath& parent) const {
  return elsewhere_ ? *elsewhere_ / state::kFileRecordsName : file_records_path(store_, parent);
}

void ProtectionDirectories::update_records(const StorePath& parent,
                                           const std::function<void(state::FileRecords&)>& change) {
  if (!changed_file_records(store_, records_path(parent), change)) {
    return;  // So a run with nothing to write takes no lock.
  }
  const platform::Directory& directory = make(parent);
  // Another run may have written them while this one had no lock.
  const auto after = changed_file_records(store_, records_path(parent), change);
  refuse_if_given_up(stop_);
  if (after && elsewhere_) {
    write_file_records(directory, store_, *after);
  } else if (after) {
    write_file_records(file_records_directory(store_, parent), store_, *after);
  }
}

void ProtectionDirectories::record_in_store_too(const StorePath& parent,
                                                const state::FileRecords& fresh) {
  if (!elsewhere_) {
    return;
  }
  try {
    lock_.take();
    update_file_records(store_, parent, stop_, fresh);
  } catch (const Failure&) {
    // A store that we may not write to is one reason for --to.
  }
}

void ProtectionDirectories::sync() {
  for (const auto& [parent, directory] : open_) {
    directory.sync();
  }
}

}  // namespace blobcheck::repair
