#include "watch/scan.h"

#include "platform/directory.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/quarantine.h"
#include "state/store_state.h"
#include "watch/hashing.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

using Detail = platform::ChangeFeed::Detail;

// Nothing may read or take over a download that is still in progress.
Inventory without_partials(Inventory inventory) {
  std::set<std::string_view> partials;
  for (const Finding& finding : inventory.findings) {
    if (finding.kind == FindingKind::partial) {
      partials.insert(finding.path);
    }
  }
  std::erase_if(inventory.loose_files,
                [&](const StorePath& path) { return partials.contains(path.text()); });
  return inventory;
}

// A file name that holds the digest means the same bytes in every directory.
std::string path_end_of(const Blob& blob, const Path& symlink_target) {
  const bool is_symlink = !symlink_target.empty();
  const std::string name = is_symlink ? symlink_target.filename().string() : blob.path.name();
  if (name.find(blob.digest.hex) != std::string::npos) {
    return '/' + name;
  }
  return is_symlink ? symlink_target.string() : '/' + blob.path.text();
}

void take_stamp(const state::Stamp& stamp, const Blob& blob, ScannedBlob& scanned) {
  const bool is_unchanged = stamp.identity == scanned.file->identity;
  if (stamp.trouble == state::Trouble::none) {
    if (is_unchanged && stamp.digest == blob.digest) {
      scanned.scrubbed_ns = stamp.verified_from_disk_ns;
    }
    return;
  }
  if (is_unchanged) {
    scanned.doubted_ns = stamp.tried_ns;
  }
  // A file that changed while it was read was most likely still being written.
  if (stamp.digest == blob.digest && (is_unchanged || stamp.trouble != state::Trouble::unstable)) {
    scanned.failed_read = {stamp.identity, stamp.trouble == state::Trouble::damaged};
  }
}

// A reader lists a directory before its watch can be set, and a change in between raises no event.
// The directory's own times show whether there was one, so one listing is usually enough.
class Scanner {
 public:
  Scanner(Resources& resources, const RecentActivity& recent)
      : resources_(resources), recent_(recent), began_(resources.clock->now()) {}

  LocationScan scan_all(const stores::Lookup& lookup, const RecordsElsewhere& records) && {
    location_ = lookup.location;
    watch_way_to(platform::absolute_path(location_), &Subscription::names);
    for (stores::Store& store : lookup.find(resources_.stop)) {
      const auto known = records.find(store.root.string());
      scan_store(std::move(store), known == records.end() ? std::vector<Path>() : known->second);
    }
    for (const std::string& name : blob_names_) {
      scan_.names_of_no_blob.erase(name);
    }
    return std::move(scan_);
  }

  LocationScan scan_parts(const std::vector<StoreChanges>& all) && {
    for (const StoreChanges& changes : all) {
      location_ = changes.store.root;
      StoreScan scan{changes.store, parts_with(changes.store, changes.paths)};
      if ((scan.parts.empty() && !changes.paths.empty()) || has_stamp_of_trouble(changes)) {
        return {.needs_full_scan = true};
      }
      if (!scan.parts.empty()) {
        begin_store(scan.store.root);
        read(scan, {});
        stat_files(scan);
        scan_.stores.push_back(std::move(scan));
      }
    }
    return std::move(scan_);
  }

 private:
  void poll(const Path& path, std::string_view cause) {
    if (!std::exchange(scan_.must_be_polled, true)) {
      scan_.warnings.push_back(fmt::format(
          "{} is scanned every few seconds instead of being watched, because {}", path, cause));
    }
  }

  // Nothing if it cannot be watched. The reader reports what cannot be read.
  std::optional<platform::WatchId> watch(const Path& path, Detail detail,
                                         const Subscription& subscription) {
    try {
      const platform::WatchId id = resources_.feed.add(path, detail);
      scan_.subscriptions[id].add(subscription);
      return id;
    } catch (const platform::Error& error) {
      if (error.kind() == ErrorKind::no_space) {
        poll(location_,
             "the system's limit on watches is reached. Raise fs.inotify.max_user_watches or "
             "fs.inotify.max_user_instances");
      }
      return std::nullopt;
    }
  }

  // Outermost first, so that a directory which appears meanwhile raises an event.
  void watch_parents(const Path& path, std::set<std::string> Subscription::*names) {
    if (path.has_relative_path() && path.has_parent_path() &&
        ways_.emplace(path.string(), names == &Subscription::names).second) {
      watch_parents(path.parent_path(), names);
      Subscription subscription;
      (subscription.*names).insert(path.filename().string());
      watch(path.parent_path(), Detail::names, subscription);
    }
  }

  // Any directory on the way may be created, moved or replaced, and so may those behind a symlink.
  void watch_way_to(const Path& path, std::set<std::string> Subscription::*names) {
    watch_parents(path, names);
    watch_parents(platform::resolved_path(path), names);
    watch_parents(platform::link_destination(path).value_or(Path()), names);
  }

  void guard(const Path& path) {
    try {
      resources_.guard->cover(path);
      scan_.devices.insert(platform::info_of(path).value_or(platform::FileInfo()).device);
    } catch (const platform::Error& error) {
      if (error.kind() != ErrorKind::absent && !std::exchange(is_unguarded_, true)) {
        scan_.warnings.push_back(error.message() +
                                 ". Files there are not guarded, so they open without a check");
      }
    }
  }

  // With those between it and the store's root, which a reader may pass without listing them.
  void watch_directory(const Path& directory) {
    if (directories_.contains(directory.string())) {
      return;
    }
    if (directory.size() > root_.size() && directory.has_parent_path()) {
      watch_directory(directory.parent_path());
    }
    const auto id = watch(directory, Detail::content, {.root = root_, .path = directory});
    directories_.emplace(directory.string(), id);
    if (resources_.guard) {
      guard(directory);
    }
    const auto info = id ? platform::info_if_known(directory) : std::nullopt;
    if (info && policy::may_have_changed_since(began_, *info, *resources_.clock)) {
      scan_.changed_meanwhile.insert(*id);
    }
  }

  // A write through a symlink's target or another hard link raises no event in this directory.
  void watch_file(const Path& path, const Path& real) {
    watch(path, Detail::content, {.root = root_, .path = path, .needs_full_scan = true});
    watch_way_to(real, &Subscription::names);
    if (resources_.guard) {
      guard(path);
      blob_names_.insert(real.filename().string());
    }
  }

  void watch_stamps(const state::StoreState& state) {
    const Path directory = platform::absolute_path(state.stamps_directory());
    watch_way_to(directory, &Subscription::stamp_names);
    watch(directory, Detail::names, {.is_of_stamps = true});
    const bool is_there = !platform::is_absent(*resources_.state_directory);
    if (resources_.has_state_directory.exchange(is_there) && !is_there) {
      resources_.meter.announce(fmt::format(
          "the state directory {} was deleted. The watch keeps running and will create it again, "
          "but its next start may have to read every blob",
          *resources_.state_directory));
    }
  }

  // Such a stamp is how a watch learns of decay that another check found.
  bool has_stamp_of_trouble(const StoreChanges& changes) {
    if (!resources_.state_directory ||
        (changes.stamps.empty() && !changes.has_new_stamp_directory)) {
      return false;
    }
    state::StoreState state(*resources_.state_directory, changes.store.root);
    if (changes.has_new_stamp_directory) {
      watch_stamps(state);
      return state.any_stamp_records_trouble(nullptr);
    }
    return state.any_stamp_records_trouble(&changes.stamps);
  }

  void read_stamps(StoreScan& scan) {
    state::StoreState state(*resources_.state_directory, root_);
    watch_stamps(state);
    for (std::size_t i = 0; i < scan.blobs.size(); ++i) {
      const Blob& blob = scan.inventory.blobs[i];
      if (const auto stamp = scan.blobs[i].file ? state.stamp(blob.path) : std::nullopt) {
        take_stamp(*stamp, blob, scan.blobs[i]);
      }
    }
  }

  void note_device(StoreScan& scan, const Path& path, const platform::FileInfo& file) {
    if (devices_.insert(file.device).second) {
      const platform::Device device = resources_.disk->device_of(path, file);
      scan.hides_changes |= device.hides_changes;
      if (device.is_remote) {
        poll(root_, "a network or FUSE mount does not report every change");
      }
    }
  }

  // A file that cannot be examined counts as present, and reading it will show the cause.
  std::optional<platform::FileInfo> stat_file(StoreScan& scan, const StorePath& inner,
                                              Path* symlink_target = nullptr) {
    const Path path = inner.under(root_);
    if (const std::string_view parent = inner.split_at_name().first; parent != last_parent_) {
      last_parent_ = parent;
      watch_directory(path.parent_path());
    }
    try {
      auto file = platform::link_info_of(path);
      if (file && (file->type == FileType::symlink || file->hard_links > 1)) {
        const Path real = platform::resolved_path(path);
        watch_file(path, real);
        if (symlink_target != nullptr && file->type == FileType::symlink) {
          *symlink_target = real;
        }
        file = resources_.disk->examine(path);
      }
      if (file) {
        note_device(scan, path, *file);
      }
      return file;
    } catch (const platform::Error&) {
      return platform::FileInfo();
    }
  }

  void stat_files(StoreScan& scan) {
    const Inventory& inventory = scan.inventory;
    scan.blobs.reserve(inventory.blobs.size());
    for (const Blob& blob : inventory.blobs) {
      Path symlink_target;
      ScannedBlob& scanned = scan.blobs.emplace_back();
      scanned.file = stat_file(scan, blob.path, &symlink_target);
      if (resources_.guard) {
        blob_names_.insert(blob.path.name());
        scanned.path_end = path_end_of(blob, symlink_target);
        scanned.was_restored = scanned.file && repair::was_restored(inventory, blob, *scanned.file);
      }
    }
    const auto stat_other = [&](const StorePath& path) {
      return scan.other_files[path] = stat_file(scan, path).value_or(platform::FileInfo()).identity;
    };
    for (const MetadataFile& file : inventory.metadata) {
      const bool has_changed = stat_other(file.path) != file.identity;
      const auto id = directories_[file.path.under(root_).parent_path().string()];
      if (has_changed && id) {
        scan_.changed_meanwhile.insert(*id);
      }
    }
    for (const UndigestedFile& file : inventory.undigested) {
      stat_other(file.path);
    }
  }

  // The inventory is kept, so it must blame no file that may have been read half written.
  void excuse_unfinished_files(Inventory& inventory) {
    for (Finding& finding : inventory.findings) {
      if (finding.severity() == Severity::damage &&
          is_unfinished(resources_, inventory.path_to(StorePath::parse_or_top(finding.path)),
                        recent_)) {
        finding = as_being_written(finding);
        scan_.saw_writing = true;
      }
    }
  }

  void read(StoreScan& scan, const std::vector<Path>& records) {
    stores::ReadContext reading(resources_.stop);
    reading.must_list_anew = true;
    reading.only = scan.parts;
    reading.records_elsewhere = records;
    reading.on_listed = [&](const Path& directory, const std::vector<std::string>& names) {
      watch_directory(directory);
      if (resources_.guard) {
        scan_.names_of_no_blob.insert(names.begin(), names.end());
      }
    };
    scan.inventory = scan.store.read(reading);
    verify::narrow(scan.store, scan.inventory, resources_.options.scope);
    excuse_unfinished_files(scan.inventory);
  }

  // With these, the watch distinguishes an edit from corruption as its repair does. A backup drive
  // may hang, so only a store of plain files waits for it.
  std::vector<Path> find_records_elsewhere(const StoreScan& scan) {
    if (std::ranges::none_of(scan.inventory.blobs,
                             [](const Blob& blob) { return blob.plain != nullptr; })) {
      return {};
    }
    return repair::file_records_in(resources_.options.backup_directories(), scan.store);
  }

  // No reader lists a directory that holds no store, and its first model may arrive at any depth.
  void watch_subdirectories() {
    constexpr std::size_t kMostEmptyDirectories = 2000;
    std::vector<Path> directories{root_};
    for (std::size_t i = 0; i < std::min(directories.size(), kMostEmptyDirectories); ++i) {
      watch_directory(directories[i]);
      try {
        for (const platform::Entry& entry : platform::Directory::open(directories[i]).list()) {
          if (entry.type == FileType::directory && !entry.name.starts_with('.')) {
            directories.push_back(directories[i] / entry.name);
          }
        }
      } catch (const platform::Error&) {
        continue;  // It is absent, or closed to us.
      }
    }
  }

  void begin_store(const Path& root) {
    root_ = root;
    directories_.clear();
    devices_.clear();
    last_parent_.clear();
    watch_directory(root_);
  }

  void scan_store(stores::Store store, const std::vector<Path>& earlier_records) {
    store.read = [read = std::move(store.read)](const stores::ReadContext& reading) {
      return without_partials(repair::with_quarantined_files(read(reading)));
    };
    watch_way_to(store.root, &Subscription::names);
    begin_store(store.root);
    StoreScan scan{std::move(store)};
    read(scan, earlier_records);
    if (scan.store.is_optional && scan.inventory.is_empty()) {
      return;
    }
    if (scan.inventory.kind.empty()) {
      watch_subdirectories();
    }
    const auto& records = scan_.records[root_.string()] = find_records_elsewhere(scan);
    if (records != earlier_records) {
      read(scan, records);
    }
    if (const auto root = platform::info_if_known(root_)) {
      note_device(scan, root_, *root);
    }
    stat_files(scan);
    if (resources_.state_directory) {
      read_stamps(scan);
    }
    scan_.stores.push_back(std::move(scan));
  }

  Resources& resources_;
  const RecentActivity& recent_;
  const Moment began_;
  Path location_;
  LocationScan scan_;
  std::unordered_set<std::string> blob_names_;
  std::set<std::pair<std::string, bool>> ways_;
  bool is_unguarded_ = false;

  // Of the store that is being scanned.
  Path root_;
  std::unordered_map<std::string, std::optional<platform::WatchId>> directories_;
  std::set<std::uint64_t> devices_;
  std::string last_parent_;  // Most files lie beside the one before.
};

}  // namespace

void Subscription::add(const Subscription& other) {
  names.insert(other.names.begin(), other.names.end());
  stamp_names.insert(other.stamp_names.begin(), other.stamp_names.end());
  is_of_stamps |= other.is_of_stamps;
  if (!other.path.empty()) {
    needs_full_scan |=
        other.needs_full_scan || (!path.empty() && (path != other.path || root != other.root));
    root = other.root;
    path = other.path;
  }
}

LocationScan scan_location(Resources& resources, const stores::Lookup& lookup,
                           const RecentActivity& recent, const RecordsElsewhere& records) {
  return Scanner(resources, recent).scan_all(lookup, records);
}

LocationScan scan_changes(Resources& resources, const std::vector<StoreChanges>& changes,
                          const RecentActivity& recent) {
  return Scanner(resources, recent).scan_parts(changes);
}

std::vector<StorePath> parts_with(const stores::Store& store, const std::set<StorePath>& paths) {
  std::set<StorePath> parts;
  for (const StorePath& path : paths) {
    const auto part = store.part_at ? store.part_at(path) : std::nullopt;
    if (!part) {
      return {};
    }
    parts.insert(*part);
  }
  return {parts.begin(), parts.end()};
}

void guard_new_directories(Resources& resources, std::vector<Path> directories) {
  constexpr std::size_t kMostNewDirectories = 2000;
  for (std::size_t i = 0; i < std::min(directories.size(), kMostNewDirectories); ++i) {
    try {
      resources.guard->cover(directories[i]);
      for (const platform::Entry& entry : platform::Directory::open(directories[i]).list()) {
        if (entry.type == FileType::directory && entry.name != kOwnDirectory) {
          directories.push_back(directories[i] / entry.name);
        }
      }
    } catch (const platform::Error&) {
      continue;  // The scan reports that.
    }
  }
}

}  // namespace blobcheck::watch
