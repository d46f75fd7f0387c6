#include "repair/install.h"

#include "platform/error.h"
#include "platform/process.h"
#include "base/text.h"
#include "repair/own_folders.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {
namespace {

// As the file that it replaces was, if that was one the server could use, or else as its folder is.
void set_access(const platform::File& file, const platform::FileInfo& folder,
                const std::optional<platform::FileInfo>& old) {
  const bool has_model = old && old->type == platform::FileType::regular;
  const platform::Owner owner = has_model && old->owner.user != 0 ? old->owner : folder.owner;
  std::uint32_t mode = (has_model ? old->mode & 0666U : folder.mode & 0644U) | 0400U;
  const auto tolerating_refusal = [](const auto& change) {
    try {
      change();
      return true;
    } catch (const platform::Error& error) {
      if (error.code() != EPERM && error.code() != EINVAL && error.code() != EOPNOTSUPP) {
        throw;
      }
      return false;
    }
  };
  if (!tolerating_refusal([&] { file.set_owner(owner); }) && file.info().owner.user != owner.user) {
    // The server can then read it only through its group, or as anyone.
    const bool has_group = tolerating_refusal([&] {
      file.set_owner({platform::current_user(), owner.group});
    });
    mode |= has_group ? 0040U | (folder.mode & 0004U) : 0044U;
  }
  tolerating_refusal([&] { file.set_mode(mode); });
}

// A twin is replaced before its blob. If that is as far as a run comes, the twin holds the bytes
// that the next one needs; the other way round, nothing would tie a dead twin to its digest.
void replace_twin(const Inventory& store, const Blob& blob, const std::string& twin,
                  const StagedCopy& copy, const platform::FileInfo& judged, const Finding& finding) {
  const std::string right = copy.file().read_all(kMaxManifestBytes).value_or("");
  const platform::Folder home = folder_holding(store, twin);
  const auto old = home.info(base_name(twin));
  const auto content = home.read(base_name(twin), kMaxManifestBytes);
  if (!old || content == right || !store.reads_as_manifest(right)) {
    return;
  }
  const bool is_hard_link = old->is_same_file(judged);
  if (!is_hard_link) {
    if (content != platform::read_if_possible(store.path_to(blob.path), kMaxManifestBytes)) {
      return;  // The owner has written another manifest there since.
    }
    Quarantine(store).keep(blob, twin, finding, *old);
  }
  const platform::Folder work = make_own_folder(store, parent_near(store, "", twin), kWorkFolder);
  const std::string draft = copy.name() + kTagSuffix;
  clear_work_name(work, draft);
  if (!is_hard_link || !copy.folder().link(copy.name(), work, draft)) {
    const platform::File file = work.create(draft);
    file.write(std::as_bytes(std::span(right)), 0);
    set_access(file, home.info(), old);
    file.sync();
  }
  work.move_over(draft, home, base_name(twin));
  home.sync();
}

}  // namespace

void install(const Inventory& store, const Blob& blob, StagedCopy& copy,
             const engine::Outcome& judged, Finding& finding) {
  const platform::Folder home = folder_holding(store, blob.path);
  const std::string name = base_name(blob.path);
  const auto old = home.info(name);
  set_access(copy.file(), home.info(), old);
  copy.sync();

  if (old) {
    // What was judged absent may be a link that leads nowhere.
    const bool was_absent = judged.status == engine::Outcome::Status::absent;
    if (was_absent && old->type != platform::FileType::link) {
      throw Refusal("a file appeared under its name meanwhile; check again");
    }
    finding.quarantined_to =
        Quarantine(store).keep(blob, blob.path, finding, was_absent ? *old : judged.info);
  }
  for (const std::string& twin : blob.manifest_aliases) {
    replace_twin(store, blob, twin, copy, judged.info, finding);
  }
  if (old && home.info(name)) {
    copy.folder().move_over(copy.name(), home, name);
  } else {
    copy.folder().move(copy.name(), home, name);
  }
  finding.repaired = true;
  try {
    home.sync();
    copy.folder().sync();
  } catch (const platform::Error& error) {
    finding.action += std::string("; a power cut may undo that: ") + error.what();
  }
}

}  // namespace blobcheck::repair
