#include "repair/staged_copy.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "repair/own_folders.h"
#include "state/digest_name.h"
#include "engine/zeros.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kCopyingSuffix = ".copying";
// Until it is installed, a copy may hold bytes that not everyone may read.
constexpr std::uint32_t kPrivateMode = 0600;

bool is_work_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view suffix = name.substr(stem.size());
  return state::is_digest_name(stem) &&
         (suffix.empty() || suffix == kCopyingSuffix || suffix == kTagSuffix);
}

void remove_empty_folders(const Inventory& store, const std::string& parent) {
  const platform::Folder outer = open_inside(store, parent, platform::Access::change);
  if (const auto own = outer.child(std::string(kOwnFolder))) {
    own->remove_if_empty(kWorkFolder);
    outer.remove_if_empty(std::string(kOwnFolder));
  }
}

}  // namespace

void clear_work_name(const platform::Folder& work, const std::string& name) {
  const auto found = work.info(name);
  if (found && found->type != platform::FileType::regular) {
    throw Refusal(fmt::format("{} is {} that blobcheck did not make; move it out of the way",
                              work.path_to(name), platform::describe(found->type)));
  }
  if (found) {
    work.remove(name);
  }
}

StagedCopy::StagedCopy(const Inventory& store, const Blob& blob)
    : store_(store),
      parent_(parent_near(store, blob.quarantine_parent, blob.path)),
      folder_(make_own_folder(store, parent_, kWorkFolder)),
      name_(blob.digest.file_name()) {}

StagedCopy::~StagedCopy() {
  try {
    clear_work_name(folder_, draft_name());
    if (!is_worth_keeping_) {
      clear_work_name(folder_, name_);
    }
    remove_empty_folders(store_, parent_);
  } catch (const std::runtime_error&) {
    // What stays is a leftover, which the next repair or purge finds.
  }
}

std::string StagedCopy::draft_name() const {
  return name_ + kCopyingSuffix;
}

bool StagedCopy::adopt(std::uint64_t size) {
  file_ = folder_.open_to_update(name_);
  return file_ && file_->info().size() == size;
}

void StagedCopy::discard() {
  is_worth_keeping_ = false;
  file_.reset();
  clear_work_name(folder_, name_);
  clear_work_name(folder_, draft_name());
}

void StagedCopy::require_room(std::uint64_t bytes) const {
  if (const std::uint64_t room = folder_.free_bytes(); room < bytes) {
    throw Refusal(
        fmt::format("there is not enough space on the disk of {}: it needs {}, and {} is free",
                    store_.path_to(parent_), format_size(bytes), format_size(room)));
  }
}

void StagedCopy::start_empty(std::uint64_t size) {
  discard();
  require_room(size);
  file_ = folder_.create(name_, kPrivateMode);
  file_->resize(size);
}

Survey StagedCopy::copy_from(const platform::File& source, std::uint64_t size, engine::Engine& engine,
                            bool may_share_blocks) {
  discard();
  // Half a copy must not pass for one that lacks its second half, so it gets its name when whole.
  const platform::File draft = folder_.create(draft_name(), kPrivateMode);
  ByteSink write;
  if (!may_share_blocks || !draft.reflink_from(source)) {
    require_room(size);
    write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      if (!engine::is_all_zero(bytes)) {
        draft.write(bytes, offset);
      }
    };
  }
  Survey found = survey(source, size, engine, write);
  draft.resize(size);
  folder_.move_over(draft_name(), folder_, name_);
  if (!adopt(size)) {
    throw Refusal(fmt::format("{} changed while it was being written", this->path()));
  }
  return found;
}

void StagedCopy::write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) {
  file().write(bytes, offset);
  is_worth_keeping_ = true;
}

void StagedCopy::sync() {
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
  parents.insert(parents.end(), store.linkable_folders.begin(), store.linkable_folders.end());
  std::vector<Leftover> leftovers;
  for (const std::string& parent : parents) {
    const auto folder = find_own_folder(store, parent, kWorkFolder, platform::Access::read);
    for (const platform::Entry& entry : folder ? folder->list() : std::vector<platform::Entry>()) {
      if (entry.type == platform::FileType::regular && is_work_name(entry.name)) {
        leftovers.push_back(
            {parent, entry.name, folder->info(entry.name).value_or(platform::FileInfo()).size()});
      }
    }
  }
  return leftovers;
}

void delete_leftover(const Inventory& store, const Leftover& leftover) {
  if (const auto folder =
          find_own_folder(store, leftover.parent, kWorkFolder, platform::Access::change)) {
    clear_work_name(*folder, leftover.name);
    remove_empty_folders(store, leftover.parent);
  }
}

}  // namespace blobcheck::repair
