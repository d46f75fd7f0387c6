#include "repair/install.h"

#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/ownership.h"
#include "platform/paths.h"
#include "repair/own_directories.h"
#include "repair/protection/places.h"
#include "repair/quarantine/quarantine.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

// An alias is replaced before its blob. If that is as far as a run comes, the alias holds the bytes
// that the next one needs; the other way round, nothing would tie a dead alias to its digest.
void replace_alias(const WantedBlob& wanted, const StorePath& alias, const StagedCopy& copy,
                   const Finding& finding, const StopCondition& stop, Wording wording) {
  const Inventory& store = wanted.store;
  const std::string right = copy.file().read_all(kMaxManifestBytes).value_or("");
  const platform::Directory home = directory_holding(store, alias);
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
  const platform::Directory work =
      make_own_directory(store, parent_near(store, StorePath(), alias), kWorkDirectory);
  const std::string draft = wanted.blob.digest.file_name() + kAliasSuffix;
  clear_work_name(work, draft);
  if (!is_hard_link || !copy.directory().link(copy.name(), work, draft)) {
    const platform::File file = work.create(draft);
    file.write(std::as_bytes(std::span(right)), 0);
    platform::inherit_access(file, home.info(), old);
    file.sync();
  }
  refuse_if_given_up(stop);
  work.move_over(draft, home, alias.name());
  home.sync();
}

// The old file is in quarantine by now, so nothing is lost with this name.
void relink(const WantedBlob& wanted, const StorePath& loaded, const StagedCopy& copy,
            const StopCondition& stop) {
  const auto old = platform::link_info_of(wanted.store.path_to(loaded));
  if (!old || !old->is_same_file(wanted.judged.info)) {
    return;
  }
  const platform::Directory home = directory_holding(wanted.store, loaded);
  const std::string draft = wanted.blob.digest.file_name() + kAliasSuffix;
  clear_work_name(copy.directory(), draft);
  if (!copy.directory().link(copy.name(), copy.directory(), draft)) {
    throw Refusal(Verbatim{fmt::format(
        "the application loads it as {}, and a new hard link could not be made there", loaded)});
  }
  refuse_if_given_up(stop);
  copy.directory().move_over(draft, home, loaded.name());
  home.sync();
}

// Gives whether something has the blob's name.
bool keep_in_quarantine(const WantedBlob& wanted, const platform::Directory& directory,
                        Finding& finding, const StopCondition& stop, Wording wording) {
  const auto old = directory.info(wanted.blob.path.name());
  if (!old) {
    return false;
  }
  // What was judged absent may be a link that leads nowhere.
  const bool was_absent = wanted.judged.status == engine::Outcome::Status::absent;
  if (was_absent && old->type != FileType::symlink) {
    throw Refusal(about_repair::Plain::file_appeared);
  }
  finding.quarantined_to = Quarantine(wanted.store, stop)
                               .keep(wanted.blob, wanted.blob.path, finding,
                                     was_absent ? *old : wanted.judged.info, wording);
  return true;
}

void give_name(const platform::Directory& work, const std::string& draft,
               const platform::Directory& home, const std::string& name, bool had_file,
               Finding& finding, const StopCondition& stop) {
  const bool is_name_taken = had_file && home.info(name);
  refuse_if_given_up(stop);
  if (is_name_taken) {
    work.move_over(draft, home, name);
  } else {
    work.move(draft, home, name);
  }
  finding.repaired = true;
  try {
    home.sync();
    work.sync();
  } catch (const platform::Error& error) {
    finding.actions.push_back(
        {Action::Kind::remark, about_repair::PowerCutMayUndo{error.message()}});
  }
}

}  // namespace

void install(const WantedBlob& wanted, StagedCopy& copy, Finding& finding,
             const StopCondition& stop, Wording wording) {
  const Blob& blob = wanted.blob;
  refuse_if_given_up(stop);
  const platform::Directory home = directory_holding(wanted.store, blob.path);
  const std::string name = blob.path.name();
  platform::inherit_access(copy.file(), home.info(), home.info(name));
  copy.sync();

  Quarantine(wanted.store, stop).take_by_product(blob, finding, wording);
  const bool had_file = keep_in_quarantine(wanted, home, finding, stop, wording);
  for (const StorePath& loaded : blob.loaded_as) {
    relink(wanted, loaded, copy, stop);
  }
  for (const StorePath& alias : blob.manifest_aliases) {
    replace_alias(wanted, alias, copy, finding, stop, wording);
  }
  give_name(copy.directory(), copy.name(), home, name, had_file, finding, stop);
}

void install_manifest(const Inventory& store, const MetadataFile& dead, const std::string& bytes,
                      Finding& finding, const StopCondition& stop, Wording wording) {
  refuse_if_given_up(stop);
  const platform::Directory home = directory_holding(store, dead.path);
  const auto old = home.info(dead.path.name());
  if (!old || old->identity != dead.identity) {
    throw Refusal(about_repair::Plain::changed_after_check);
  }
  require_no_writer(store.path_to(dead.path));
  const Blob as_blob{.digest = hash::sha256(bytes),
                     .path = dead.path,
                     .quarantine_parent = own_parent_of(store, dead.path)};
  const StorePath parent = parent_near(store, as_blob.quarantine_parent, dead.path);
  const platform::Directory work = make_own_directory(store, parent, kWorkDirectory);
  const std::string draft = as_blob.digest.file_name() + kAliasSuffix;
  clear_work_name(work, draft);
  try {
    const platform::File file = work.create(draft, platform::Privacy::owner_only);
    file.write(std::as_bytes(std::span(bytes)), 0);
    platform::inherit_access(file, home.info(), old);
    file.sync();
    finding.quarantined_to =
        Quarantine(store, stop).keep(as_blob, dead.path, finding, *old, wording);
    give_name(work, draft, home, dead.path.name(), true, finding, stop);
  } catch (const Failure&) {
    work.remove(draft);
    throw;
  }
  remove_work_directory_if_empty(store, parent);
}

void install_link(const WantedBlob& wanted, Finding& finding, const StopCondition& stop,
                  Wording wording) {
  const Blob& blob = wanted.blob;
  refuse_if_given_up(stop);
  const platform::Directory directory = directory_holding(wanted.store, blob.path);
  const StorePath parent = parent_near(wanted.store, blob.quarantine_parent, blob.path);
  const platform::Directory work = make_own_directory(wanted.store, parent, kWorkDirectory);
  const std::string draft = blob.digest.file_name() + kLinkSuffix;
  if (const auto left = work.info(draft); left && left->type == FileType::symlink) {
    work.remove(draft);
  }
  // The system starts a relative link from where its directory really is.
  const Path home = wanted.store.path_to(blob.symlink_target.value());
  work.make_symlink(draft,
                    (platform::resolved_path(home.parent_path()) / home.filename())
                        .lexically_relative(platform::resolved_path(wanted.path().parent_path())));
  try {
    const bool had_file = keep_in_quarantine(wanted, directory, finding, stop, wording);
    give_name(work, draft, directory, blob.path.name(), had_file, finding, stop);
  } catch (const Failure&) {
    work.remove(draft);
    throw;
  }
  remove_work_directory_if_empty(wanted.store, parent);
}

}  // namespace blobcheck::repair
