#include "repair/workpiece.h"

#include <fmt/core.h>

#include <utility>

#include "model/text.h"
#include "repair/own_folders.h"
#include "verify/zeros.h"

namespace blobcheck::repair {
namespace {

void remove_empty_folders(const Inventory& store, const std::string& parent) {
  const io::Folder outer = io::Folder::open(store.path_to(parent));
  if (const auto own = outer.child(std::string(kOwnFolder))) {
    own->remove_if_empty(kWorkFolder);
    outer.remove_if_empty(std::string(kOwnFolder));
  }
}

}  // namespace

Workpiece::Workpiece(const Inventory& store, const Blob& blob)
    : store_(store),
      parent_(parent_near(store, blob.quarantine_parent, blob.path)),
      folder_(make_own_folder(store, parent_, kWorkFolder)),
      name_(blob.digest.file_name()) {}

Workpiece::~Workpiece() {
  try {
    folder_.remove(draft_name());
    if (!is_worth_keeping_) {
      folder_.remove(name_);
    }
    remove_empty_folders(store_, parent_);
  } catch (const std::runtime_error&) {
    // What stays is a leftover, which the next repair or purge finds.
  }
}

bool Workpiece::adopt(std::uint64_t size) {
  file_ = folder_.open_to_update(name_);
  return file_ && file_->info().size() == size;
}

void Workpiece::discard() {
  is_worth_keeping_ = false;
  file_.reset();
  folder_.remove(name_);
  folder_.remove(draft_name());
}

void Workpiece::require_room(std::uint64_t bytes) const {
  if (const std::uint64_t room = folder_.free_bytes(); room < bytes) {
    throw Refusal(
        fmt::format("there is not enough space on the disk of {}: it needs {}, and {} is free",
                    store_.path_to(parent_), format_size(bytes), format_size(room)));
  }
}

void Workpiece::start_empty(std::uint64_t size) {
  discard();
  require_room(size);
  file_ = folder_.create(name_);
  file_->resize(size);
}

Survey Workpiece::copy_from(const std::string& path, std::uint64_t size, verify::Engine& engine,
                            bool may_share_blocks) {
  discard();
  // Half a copy must not pass for one that lacks its second half, so it gets its name when whole.
  const io::File draft = folder_.create(draft_name());
  ByteSink write;
  if (!may_share_blocks || !draft.reflink_from(io::File::open_to_read(path))) {
    require_room(size);
    write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      if (!verify::is_all_zero(bytes)) {
        draft.write(bytes, offset);
      }
    };
  }
  Survey found = survey(path, size, engine, write);
  draft.resize(size);
  folder_.move_over(draft_name(), folder_, name_);
  if (!adopt(size)) {
    throw Refusal(fmt::format("{} changed while it was being written", this->path()));
  }
  return found;
}

void Workpiece::write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) {
  file().write(bytes, offset);
  is_worth_keeping_ = true;
}

void Workpiece::sync() {
  // The kernel tells of lost pages once and goes on showing them from its cache, so the next repair
  // would find this copy right, and sync it without an error.
  const bool was_worth_keeping = std::exchange(is_worth_keeping_, false);
  file().sync();
  is_worth_keeping_ = was_worth_keeping;
}

std::string Leftover::path() const {
  return join_path(join_path(parent, kOwnFolder), join_path(kWorkFolder, name));
}

std::vector<Leftover> find_leftovers(const Inventory& store) {
  std::vector<std::string> parents = store.quarantine_parents;
  parents.insert(parents.end(), store.annexes.begin(), store.annexes.end());
  std::vector<Leftover> leftovers;
  for (const std::string& parent : parents) {
    const auto folder = find_own_folder(store, parent, kWorkFolder);
    for (const io::Entry& entry : folder ? folder->list() : std::vector<io::Entry>()) {
      leftovers.push_back(
          {parent, entry.name, folder->info(entry.name).value_or(io::FileInfo()).size()});
    }
  }
  return leftovers;
}

void delete_leftover(const Inventory& store, const Leftover& leftover) {
  if (const auto folder = find_own_folder(store, leftover.parent, kWorkFolder)) {
    folder->remove(leftover.name);
    remove_empty_folders(store, leftover.parent);
  }
}

}  // namespace blobcheck::repair
