#include "repair/list_file.h"

#include "domain/messages/sealing.h"
#include "domain/messages/stores.h"
#include "platform/error.h"
#include "repair/own_folders.h"
#include "repair/refusal.h"
#include "repair/store_lock.h"

namespace blobcheck::repair {

void require_writable(const Inventory& store, const StorePath& list) {
  require_inside(store, list.parent());
  if (!platform::is_writable(store.path_to(list.parent()))) {
    throw platform::Error(about_files::Operation::write, store.path_to(list),
                          platform::usual_error(ErrorKind::denied));
  }
}

void replace_list(const Inventory& store, const StorePath& list, std::string_view before,
                  std::string_view after, const StopCondition& stop) {
  if (after.size() > kMaxManifestBytes) {
    throw Refusal(about_sealing::UnusableList{list, about_stores::TooLarge{kMaxManifestBytes}});
  }
  StoreLock lock(store, stop);
  lock.take();
  const platform::Folder folder = folder_holding(store, list);
  const std::string name = list.name();
  if (folder.info(name) && folder.read(name, kMaxManifestBytes) != before) {
    throw Refusal(about_sealing::UnusableList{list, about_sealing::Plain::list_changed_meanwhile});
  }
  refuse_if_given_up(stop);
  folder.publish(name, after, platform::Durability::synced, platform::Replacement::keeps_access);
}

}  // namespace blobcheck::repair
