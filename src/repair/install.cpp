#include "repair/install.h"

#include "platform/error.h"
#include "platform/ownership.h"
#include "repair/own_folders.h"
#include "repair/quarantine/quarantine.h"
#include "repair/work_folder.h"

namespace blobcheck::repair {
namespace {

// An alias is replaced before its blob. If that is as far as a run comes, the alias holds the bytes
// that the next one needs; the other way round, nothing would tie a dead alias to its digest.
void replace_alias(const WantedBlob& wanted, const StorePath& alias, const StagedCopy& copy,
                   const Finding& finding, const StopCondition& stop, Wording wording) {
  const Inventory& store = wanted.store;
  const std::string right = copy.file().read_all(kMaxManifestBytes).value_or("");
  const platform::Folder home = folder_holding(store, alias);
  const auto old = home.info(alias.name());
  const auto content = home.read(alias.name(), kMaxManifestBytes);
  if (!old || content == right || !wanted.rules.reads_as_manifest(right)) {
    return;
  }
  const bool is_hard_link = old->is_same_file(wanted.judged.info);
  if (!is_hard_link) {
    if (content != platform::read_if_possible(wanted.path(), kMaxManifestBytes)) {
      return;  // The owner has written another manifest there since.
    }
    Quarantine(store, stop).keep(wanted.blob, alias, finding, *old, wording);
  }
  const platform::Folder work =
      make_own_folder(store, parent_near(store, StorePath(), alias), kWorkFolder);
  const std::string draft = copy.name() + kAliasSuffix;
  clear_work_name(work, draft);
  if (!is_hard_link || !copy.folder().link(copy.name(), work, draft)) {
    const platform::File file = work.create(draft);
    file.write(std::as_bytes(std::span(right)), 0);
    platform::inherit_access(file, home.info(), old);
    file.sync();
  }
  refuse_if_given_up(stop);
  work.move_over(draft, home, alias.name());
  home.sync();
}

}  // namespace

void install(const WantedBlob& wanted, StagedCopy& copy, Finding& finding,
             const StopCondition& stop, Wording wording) {
  const Blob& blob = wanted.blob;
  refuse_if_given_up(stop);
  const platform::Folder home = folder_holding(wanted.store, blob.path);
  const std::string name = blob.path.name();
  const auto old = home.info(name);
  platform::inherit_access(copy.file(), home.info(), old);
  copy.sync();

  if (old) {
    // What was judged absent may be a link that leads nowhere.
    const bool was_absent = wanted.judged.status == engine::Outcome::Status::absent;
    if (was_absent && old->type != FileType::link) {
      throw Refusal(about_repair::Plain::file_appeared);
    }
    const Quarantine quarantine(wanted.store, stop);
    const platform::FileInfo& original = was_absent ? *old : wanted.judged.info;
    finding.quarantined_to = quarantine.keep(blob, blob.path, finding, original, wording);
  }
  for (const StorePath& alias : blob.manifest_aliases) {
    replace_alias(wanted, alias, copy, finding, stop, wording);
  }
  const bool is_name_taken = old && home.info(name);
  refuse_if_given_up(stop);
  if (is_name_taken) {
    copy.folder().move_over(copy.name(), home, name);
  } else {
    copy.folder().move(copy.name(), home, name);
  }
  finding.repaired = true;
  try {
    home.sync();
    copy.folder().sync();
  } catch (const platform::Error& error) {
    finding.actions.push_back(
        {Action::Kind::remark, about_repair::PowerCutMayUndo{error.message()}});
  }
}

}  // namespace blobcheck::repair
