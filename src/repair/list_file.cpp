#include "repair/list_file.h"

#include "hash/sha256.h"
#include "platform/error.h"
#include "repair/own_directories.h"
#include "repair/protection/record_files.h"
#include "repair/refusal.h"
#include "repair/store_lock.h"

namespace blobcheck::repair {

void require_writable(const Inventory& store, const StorePath& list) {
  require_inside(store, list.parent());
  if (!platform::is_writable(store.path_to(list.parent()))) {
    throw platform::Error(platform::Operation::write, store.path_to(list),
                          platform::usual_error(ErrorKind::denied));
  }
}

void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop,
                  const state::FileRecords& learned) {
  if (after.size() > kMaxManifestBytes) {
    throw Refusal(fmt::format(
        "{}: it would be larger than the limit of {} MiB; seal its subdirectories separately", list,
        kMaxManifestBytes / kMiB));
  }
  StoreLock lock(store, stop);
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
      set_record(of_list, list, state::FileRecord::Role::metadata, hash::sha256(after),
                 written->identity);
      wait_for_later_mtime(written->identity.mtime_ns, stop);
      update_file_records(store, list.parent(), stop, of_list);
    }
  }
}

}  // namespace blobcheck::repair
