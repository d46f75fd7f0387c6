#include "watch/look.h"

#include "domain/messages/watching.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/earlier_moves.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::watch {
namespace {

using Detail = platform::ChangeFeed::Detail;

// Nothing may read or take over a download that its owner is still at.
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

std::optional<FailedRead> failure_in_stamp(const state::Stamp& stamp, const Blob& blob,
                                           const platform::FileInfo& file) {
  // A file that changed while it was read was most likely still being written.
  const bool was_being_written =
      stamp.trouble == state::Trouble::unstable && stamp.identity != file.identity;
  if (stamp.trouble == state::Trouble::none || stamp.digest != blob.digest || was_being_written) {
    return std::nullopt;
  }
  return FailedRead{stamp.identity, stamp.trouble == state::Trouble::damaged};
}

class Looker {
 public:
  Looker(Resources& resources, const stores::Lookup& lookup, bool reads_stamps)
      : resources_(resources), lookup_(lookup), reads_stamps_(reads_stamps) {}

  Look run() && {
    look_.began = Clock::now();
    watch_way_to(platform::absolute_path(lookup_.location), &Interest::names);
    for (stores::Store& store : lookup_.find(resources_.stop)) {
      add(std::move(store));
    }
    for (const std::string& name : blob_names_) {
      look_.names_of_no_blob.erase(name);
    }
    return std::move(look_);
  }

 private:
  void poll(const Path& place, bool is_at_limit) {
    if (!std::exchange(look_.must_be_polled, true)) {
      look_.warnings.emplace_back(about_watching::Polled{place, is_at_limit});
    }
  }

  // Null if it cannot be watched. What cannot be read is told as a finding.
  Interest* watch(const Path& path, Detail detail) {
    try {
      return &look_.interests[resources_.feed.add(path, detail)];
    } catch (const platform::Error& error) {
      if (error.kind() == ErrorKind::no_space) {
        poll(lookup_.location, true);
      }
      return nullptr;
    }
  }

  // Any directory on the way may be made, moved or replaced, and so may those behind a link.
  void watch_way_to(const Path& path, std::set<std::string> Interest::*names) {
    for (const Path& way :
         {path, platform::resolved_path(path), platform::link_destination(path).value_or(Path())}) {
      for (Path inner = way; inner.has_relative_path() && inner.has_parent_path();
           inner = inner.parent_path()) {
        if (!ways_.emplace(inner.string(), names == &Interest::names).second) {
          break;
        }
        if (Interest* const interest = watch(inner.parent_path(), Detail::names)) {
          (interest->*names).insert(inner.filename().string());
        }
      }
    }
  }

  void guard(const Path& path) {
    try {
      resources_.guard->cover(path);
      look_.devices.insert(platform::info_of(path).value_or(platform::FileInfo()).device);
    } catch (const platform::Error& error) {
      if (error.kind() != ErrorKind::absent && !std::exchange(is_unguarded_, true)) {
        look_.warnings.emplace_back(about_watching::Unguarded{error.message()});
      }
    }
  }

  // With those between it and the store's root, which a reader may pass without listing them.
  void watch_directory(const Path& root, const Path& directory) {
    if (!directories_.insert(directory.string()).second) {
      return;
    }
    if (directory.size() > root.size() && directory.has_parent_path()) {
      watch_directory(root, directory.parent_path());
    }
    if (Interest* const interest = watch(directory, Detail::content)) {
      interest->is_in_all = true;
      interest->directory = directory;
    }
    if (resources_.guard) {
      guard(directory);
    }
  }

  // What is done to a file under another of its names does not show in its directory.
  void watch_file(const Path& path, const Path& real) {
    if (Interest* const interest = watch(path, Detail::content)) {
      interest->is_in_all = true;
      interest->file_name = path.filename().string();
    }
    watch_way_to(real, &Interest::names);
    if (resources_.guard) {
      guard(path);
      blob_names_.insert(real.filename().string());
    }
  }

  void note_device(StoreView& view, const Path& path, const platform::FileInfo& file) {
    if (devices_.emplace(view.store.root.string(), file.device).second) {
      const platform::Device device = resources_.disk->device_of(path, file);
      view.hides_changes |= device.hides_changes;
      if (device.is_remote) {
        poll(view.store.root, false);
      }
    }
  }

  // A file that cannot be looked at is there, for all we know, and reading it will tell why.
  std::optional<platform::FileInfo> see(StoreView& view, const StorePath& inner,
                                        Path* symlink_target = nullptr) {
    const Path path = view.inventory->path_to(inner);
    watch_directory(view.store.root, path.parent_path());
    try {
      auto file = platform::link_info_of(path);
      if (file && (file->type == FileType::symlink || file->hard_links > 1)) {
        const Path real = platform::resolved_path(path);
        watch_file(path, real);
        if (symlink_target != nullptr && file->type == FileType::symlink) {
          *symlink_target = real;
        }
        file = resources_.disk->look_at(path);
      }
      if (file) {
        note_device(view, path, *file);
      }
      return file;
    } catch (const platform::Error&) {
      return platform::FileInfo();
    }
  }

  SeenBlob see_blob(StoreView& view, const Blob& blob) {
    Path symlink_target;
    SeenBlob seen{see(view, blob.path, &symlink_target)};
    if (resources_.guard) {
      blob_names_.insert(blob.path.name());
      seen.path_end = path_end_of(blob, symlink_target);
      seen.was_restored = seen.file && repair::was_restored(*view.inventory, blob, *seen.file);
    }
    return seen;
  }

  void take_in_stamps(StoreView& view) {
    state::StoreState state(*resources_.state_directory, view.store.root);
    const Path directory = platform::absolute_path(state.stamps_directory());
    watch_way_to(directory, &Interest::stamp_names);
    if (Interest* const interest = watch(directory, Detail::names)) {
      interest->is_in_stamps = true;
    }
    for (std::size_t i = 0; reads_stamps_ && i < view.blobs.size(); ++i) {
      SeenBlob& seen = view.blobs[i];
      const Blob& blob = view.inventory->blobs[i];
      const auto stamp = seen.file ? state.stamp(blob.path) : std::nullopt;
      if (!stamp) {
        continue;
      }
      seen.recorded_failure = failure_in_stamp(*stamp, blob, *seen.file);
      if (stamp->trouble != state::Trouble::none && stamp->identity == seen.file->identity) {
        seen.doubted_ns = stamp->tried_ns;
      }
    }
  }

  Inventory read(const stores::Store& store) {
    stores::ReadContext reading(resources_.stop);
    reading.must_list_anew = true;
    reading.on_listed = [&](const Path& directory, const std::vector<std::string>& names) {
      watch_directory(store.root, directory);
      if (resources_.guard) {
        look_.names_of_no_blob.insert(names.begin(), names.end());
      }
    };
    Inventory inventory = store.read(reading);
    verify::narrow(store, inventory, resources_.options.scope);
    return inventory;
  }

  // So that the watch tells an edit from corruption as its repair does. A backup drive may hang, so
  // only a store of plain files waits for it.
  void use_records_elsewhere(StoreView& view) {
    const Options& options = resources_.options;
    std::vector<Path> directories = options.repair ? options.repair->from : std::vector<Path>();
    if (!options.repair && options.protect && options.protect->to) {
      directories.push_back(*options.protect->to);
    }
    const auto is_plain = [](const Blob& blob) { return blob.plain != nullptr; };
    if (std::ranges::none_of(view.inventory->blobs, is_plain)) {
      return;
    }
    const auto records = repair::file_records_in(directories, view.store);
    if (records.empty()) {
      return;
    }
    view.store.read = [records, read = std::move(view.store.read)](stores::ReadContext reading) {
      reading.records_elsewhere = records;
      return read(reading);
    };
    view.inventory = std::make_shared<Inventory>(read(view.store));
  }

  void add(stores::Store store) {
    store.read = [read = std::move(store.read)](const stores::ReadContext& reading) {
      return without_partials(repair::with_quarantined_files(read(reading)));
    };
    watch_way_to(store.root, &Interest::names);
    watch_directory(store.root, store.root);
    StoreView view{store, std::make_shared<Inventory>(read(store))};
    if (store.is_optional && view.inventory->is_empty()) {
      return;
    }
    use_records_elsewhere(view);
    if (const auto root = platform::info_if_known(store.root)) {
      note_device(view, store.root, *root);
    }
    for (const Blob& blob : view.inventory->blobs) {
      view.blobs.push_back(see_blob(view, blob));
    }
    const auto add_other = [&](const auto& other) {
      view.other_files[other.path] = see(view, other.path).value_or(platform::FileInfo()).identity;
    };
    std::ranges::for_each(view.inventory->metadata, add_other);
    std::ranges::for_each(view.inventory->undigested, add_other);
    if (resources_.state_directory) {
      take_in_stamps(view);
    }
    look_.stores.push_back(std::move(view));
  }

  Resources& resources_;
  const stores::Lookup& lookup_;
  const bool reads_stamps_;
  Look look_;
  std::unordered_set<std::string> directories_;
  std::unordered_set<std::string> blob_names_;
  std::set<std::pair<std::string, bool>> ways_;
  std::set<std::pair<std::string, std::uint64_t>> devices_;
  bool is_unguarded_ = false;
};

}  // namespace

Look look_at_place(Resources& resources, const stores::Lookup& lookup, bool reads_stamps) {
  return Looker(resources, lookup, reads_stamps).run();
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
      continue;  // The look tells of that.
    }
  }
}

}  // namespace blobcheck::watch
