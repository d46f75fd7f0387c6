#include "repair/protection/record_files.h"

#include <set>

#include <map>
#include "base/units.h"
#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/machine.h"
#include "platform/ownership.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/refusal.h"
#include "repair/store_lock.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {

using state::FileRecord;

namespace {

// Both have the same digest.
void inherit_provenance(FileRecord& record, const FileRecord& from) {
  if (record.is_plain() && !record.provenance && from.provenance) {
    record.role = FileRecord::Role::plain_file;
    record.size = from.size;
    record.provenance = from.provenance;
  }
}

FileRecord& put_record(state::FileRecords& records, const StorePath& path, FileRecord record) {
  for (auto [old, end] = records.files.equal_range(path); old != end; ++old) {
    if (record.role == FileRecord::Role::metadata || old->second.digest == record.digest) {
      inherit_provenance(record, old->second);
      old->second = std::move(record);
      return old->second;
    }
  }
  return records.files.emplace(path, std::move(record))->second;
}

void mark_as_records_of(const Path& root, state::FileRecords& records) {
  records.machine = hash::sha256("blobcheck file records " +
                                 platform::machine_id().value_or(platform::host_name()))
                        .hex;
  records.root_inode = platform::info_if_known(root).value_or(platform::FileInfo()).identity.inode;
}

}  // namespace

void merge_records(const state::FileRecords& fresh, state::FileRecords& records) {
  // A revision may have 100,000 files, so its records are not searched for each.
  std::set<std::pair<StorePath, std::string>> in_revisions;
  // By digest, since a file may have been moved.
  std::map<std::string, FileRecord> published;
  for (const auto& [path, record] : records.files) {
    if (record.role == FileRecord::Role::revision) {
      in_revisions.emplace(path, record.digest.hex);
    } else if (record.provenance) {
      published.emplace(record.digest.hex, record);
    }
  }
  for (const auto& [path, record] : fresh.files) {
    if (record.role != FileRecord::Role::revision) {
      FileRecord& kept = put_record(records, path, record);
      if (const auto twin = published.find(kept.digest.hex); twin != published.end()) {
        inherit_provenance(kept, twin->second);
      }
    } else if (in_revisions.emplace(path, record.digest.hex).second) {
      records.files.emplace(path, record);
    }
  }
}

void set_record(state::FileRecords& records, const StorePath& path, FileRecord::Role role,
                const Digest& digest, const FileIdentity& file,
                const std::optional<Provenance>& provenance) {
  // A publisher has this digest too, so it no longer rests on the file alone.
  if (provenance) {
    role = FileRecord::Role::plain_file;
  }
  put_record(records, path, {role, digest, file.inode, file.size, file.mtime_ns, provenance});
}

void set_record(state::FileRecords& records, const Blob& plain_blob, const FileIdentity& file) {
  const PlainFile& plain = *plain_blob.plain;
  FileIdentity recorded = file;
  std::optional<Provenance> provenance;
  // What a sidecar says stays there, where its downloader may correct it.
  if (plain.provenance && plain.source != PlainFile::Source::sidecar) {
    provenance = plain.provenance;
    if (const auto size = Inventory::declared_size(plain_blob)) {
      recorded.size = static_cast<std::uint64_t>(*size);
    }
  }
  set_record(records, plain_blob.path,
             plain.is_sealed ? FileRecord::Role::sealed_file : FileRecord::Role::plain_file,
             plain_blob.digest, recorded, provenance);
}

void wait_for_later_mtime(std::int64_t mtime_ns, const StopCondition& stop) {
  using namespace std::chrono_literals;
  // FAT counts in steps of two seconds. Others follow a clock that ticks every few milliseconds.
  const std::chrono::nanoseconds step = mtime_ns % kNanosPerSecond == 0 ? 2020ms : 20ms;
  const std::chrono::nanoseconds age(platform::nanoseconds_since_1970() - mtime_ns);
  if (age >= 0ns && age < step) {
    (void)stop.sleep_until(StopCondition::Clock::now() + (step - age));
  }
}

Path file_records_path(const Inventory& store, const StorePath& parent) {
  return store.path_to(parent / kOwnDirectory / state::kFileRecordsName);
}

std::optional<state::FileRecords> changed_file_records(
    const Inventory& store, const Path& file,
    const std::function<void(state::FileRecords&)>& change) {
  const state::FileRecords before = state::load_file_records(file);
  state::FileRecords after = before;
  change(after);
  if (after.files == before.files) {
    return std::nullopt;
  }
  mark_as_records_of(store.root, after);
  return after;
}

bool are_records_of(const Path& root, const state::FileRecords& records) {
  state::FileRecords ours;
  mark_as_records_of(root, ours);
  return records.machine == ours.machine && records.root_inode == ours.root_inode;
}

void write_file_records(const platform::Directory& directory, const Inventory& store,
                        const state::FileRecords& records) {
  const std::string draft = std::string(state::kFileRecordsName) + ".draft";
  clear_work_name(directory, draft);
  try {
    const platform::File file = directory.create(draft, platform::Privacy::owner_only);
    const std::string bytes = state::encode(records);
    file.write(std::as_bytes(std::span(bytes)), 0);
    platform::inherit_access(file, directory.info(), std::nullopt);
    std::set<StorePath> directories;
    for (const auto& [path, record] : records.files) {
      if (directories.insert(path.parent()).second) {
        platform::keep_private_outside(file, store.path_to(path.parent()), directory.path());
      }
    }
    file.sync();
    directory.move_over(draft, directory, state::kFileRecordsName);
  } catch (const std::exception&) {
    directory.remove(draft);
    throw;
  }
  directory.sync();
}

platform::Directory file_records_directory(const Inventory& store, const StorePath& parent) {
  return open_inside(store, parent, platform::Access::change)
      .make_own_child(std::string(kOwnDirectory));
}

void update_file_records(const Inventory& store, const StorePath& parent, const StopCondition& stop,
                         const state::FileRecords& fresh) {
  const auto add = [&](state::FileRecords& records) { merge_records(fresh, records); };
  if (const auto after = changed_file_records(store, file_records_path(store, parent), add)) {
    refuse_if_given_up(stop);
    write_file_records(file_records_directory(store, parent), store, *after);
  }
}

void require_writable(const Inventory& store, const StorePath& list) {
  require_inside(store, list.parent());
  if (!platform::is_writable(store.path_to(list.parent()))) {
    throw platform::Error(platform::Operation::write, store.path_to(list),
                          platform::usual_error(ErrorKind::denied));
  }
}

void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop,
                  const state::FileRecords& learned, std::shared_ptr<LockShare> lock_share) {
  if (after.size() > kMaxManifestBytes) {
    throw Refusal(fmt::format(
        "{}: it would be larger than the limit of {} MiB; seal its subdirectories separately", list,
        kMaxManifestBytes / kMiB));
  }
  StoreLock lock(store, stop, std::move(lock_share));
  lock.take();
  const platform::Directory directory = directory_holding(store, list);
  const std::string name = list.name();
  if (directory.info(name) && directory.read(name, kMaxManifestBytes) != before) {
    throw Refusal(fmt::format("{}: another program changed it meanwhile; run this again", list));
  }
  if (after != before) {
    require_no_writer(store.path_to(list));
  }
  // The records come first, since the list's new mtime would hide the edits before it.
  update_file_records(store, list.parent(), stop, learned);
  refuse_if_given_up(stop);
  if (after != before) {
    directory.publish(name, after, platform::Durability::synced,
                      platform::Replacement::keeps_access);
    // Or a digit that decays in the list would be blamed on an intact file.
    if (const auto written = directory.info(name)) {
      state::FileRecords of_list;
      set_record(of_list, list, FileRecord::Role::metadata, hash::sha256(after), written->identity);
      wait_for_later_mtime(written->identity.mtime_ns, stop);
      update_file_records(store, list.parent(), stop, of_list);
    }
  }
}

}  // namespace blobcheck::repair
