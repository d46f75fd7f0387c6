#include "repair/install.h"

#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/ownership.h"
#include "platform/paths.h"
#include "repair/own_directories.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/quarantine.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

// An alias is replaced before its blob. If that is as far as a run comes, the alias holds the bytes
// that the next one needs; the other way round, nothing would tie a damaged alias to its digest.
void replace_alias(const WantedBlob& wanted, const StorePath& alias, const StagedCopy& copy,
                   const Finding& finding, const StopCondition& stop) {
  const Inventory& store = wanted.store;
  const std::string intact = copy.file().read_all(kMaxManifestBytes).value_or("");
  const platform::Directory parent_directory = directory_holding(store, alias);
  const auto old = parent_directory.info(alias.name());
  const auto content = parent_directory.read(alias.name(), kMaxManifestBytes);
  if (!old || content == intact || !wanted.rules.reads_as_manifest(intact)) {
    return;
  }
  const bool is_hard_link = old->is_same_file(wanted.judged.info);
  if (!is_hard_link) {
    if (content != platform::read_if_possible(wanted.path(), kMaxManifestBytes)) {
      return;  // The application has written another manifest there since.
    }
    Quarantine(store, stop).keep(wanted.blob, alias, finding, *old);
  }
  const platform::Directory work =
      make_own_directory(store, parent_near(store, StorePath(), alias), kWorkDirectory);
  const std::string draft = wanted.blob.digest.file_name() + kAliasSuffix;
  clear_work_name(work, draft);
  if (!is_hard_link || !copy.directory().link(copy.name(), work, draft)) {
    const platform::File file = work.create(draft);
    file.write(std::as_bytes(std::span(intact)), 0);
    platform::inherit_access(file, parent_directory.info(), old);
    file.sync();
  }
  refuse_if_given_up(stop);
  work.move_over(draft, parent_directory, alias.name());
  parent_directory.sync();
}

// The old file is in quarantine by now, so nothing is lost with this name.
void relink(const WantedBlob& wanted, const StorePath& loaded, const StagedCopy& copy,
            const StopCondition& stop) {
  const auto old = platform::link_info_of(wanted.store.path_to(loaded));
  if (!old || !old->is_same_file(wanted.judged.info)) {
    return;
  }
  const platform::Directory parent_directory = directory_holding(wanted.store, loaded);
  const std::string draft = wanted.blob.digest.file_name() + kAliasSuffix;
  clear_work_name(copy.directory(), draft);
  if (!copy.directory().link(copy.name(), copy.directory(), draft)) {
    throw Refusal(fmt::format(
        "the application loads it as {}, and a new hard link could not be made there", loaded));
  }
  refuse_if_given_up(stop);
  copy.directory().move_over(draft, parent_directory, loaded.name());
  parent_directory.sync();
}

// Gives whether something has the blob's name.
bool keep_in_quarantine(const WantedBlob& wanted, const platform::Directory& directory,
                        Finding& finding, const StopCondition& stop) {
  const auto old = directory.info(wanted.blob.path.name());
  if (!old) {
    return false;
  }
  // What was judged absent may be a dangling symlink.
  const bool was_absent = wanted.judged.status == engine::Outcome::Status::absent;
  if (was_absent && old->type != FileType::symlink) {
    throw Refusal("another program created the file during the repair; check again",
                  RepairFailure::temporary);
  }
  finding.quarantined_to =
      Quarantine(wanted.store, stop)
          .keep(wanted.blob, wanted.blob.path, finding, was_absent ? *old : wanted.judged.info);
  return true;
}

void give_name(const platform::Directory& work, const std::string& draft,
               const platform::Directory& parent_directory, const std::string& name, bool had_file,
               Finding& finding, const StopCondition& stop) {
  const bool is_name_taken = had_file && parent_directory.info(name);
  refuse_if_given_up(stop);
  if (is_name_taken) {
    work.move_over(draft, parent_directory, name);
  } else {
    work.move(draft, parent_directory, name);
  }
  finding.repaired = true;
  try {
    parent_directory.sync();
    work.sync();
  } catch (const platform::Error& error) {
    finding.actions.push_back(
        {Action::Kind::remark, "a power cut may undo that: " + error.message()});
  }
}

}  // namespace

void install(const WantedBlob& wanted, StagedCopy& copy, Finding& finding,
             const StopCondition& stop, const Installation& how) {
  const Blob& blob = wanted.blob;
  refuse_if_given_up(stop);
  const platform::Directory parent_directory = directory_holding(wanted.store, blob.path);
  const std::string name = blob.path.name();
  platform::inherit_access(copy.file(), parent_directory.info(), parent_directory.info(name));
  if (how.original) {
    platform::keep_private_like_cp(copy.file(), *how.original, how.directories_of_original);
    if (how.may_be_program) {
      platform::keep_executable(copy.file(), *how.original);
    }
  }
  copy.sync();

  Quarantine(wanted.store, stop).take_by_product(blob, finding);
  const bool had_file =
      how.replaces_link || keep_in_quarantine(wanted, parent_directory, finding, stop);
  for (const StorePath& loaded : blob.loaded_as) {
    relink(wanted, loaded, copy, stop);
  }
  for (const StorePath& alias : blob.manifest_aliases) {
    replace_alias(wanted, alias, copy, finding, stop);
  }
  std::string draft = copy.name();
  if (const std::string second = draft + kAliasSuffix; how.keeps_copy) {
    clear_work_name(copy.directory(), second);
    draft = copy.directory().link(copy.name(), copy.directory(), second) ? second : draft;
  }
  give_name(copy.directory(), draft, parent_directory, name, had_file, finding, stop);
}

void install_manifest(const Inventory& store, const MetadataFile& damaged, const std::string& bytes,
                      Finding& finding, const StopCondition& stop) {
  refuse_if_given_up(stop);
  const platform::Directory parent_directory = directory_holding(store, damaged.path);
  const auto old = parent_directory.info(damaged.path.name());
  if (!old || old->identity != damaged.identity) {
    throw changed_after_check();
  }
  require_no_writer(store.path_to(damaged.path));
  const Blob as_blob{.digest = hash::sha256(bytes),
                     .path = damaged.path,
                     .quarantine_parent = own_parent_of(store, damaged.path)};
  const StorePath parent = parent_near(store, as_blob.quarantine_parent, damaged.path);
  const platform::Directory work = make_own_directory(store, parent, kWorkDirectory);
  const std::string draft = as_blob.digest.file_name() + kAliasSuffix;
  clear_work_name(work, draft);
  try {
    const platform::File file = work.create(draft, platform::Privacy::owner_only);
    file.write(std::as_bytes(std::span(bytes)), 0);
    platform::inherit_access(file, parent_directory.info(), old);
    file.sync();
    finding.quarantined_to = Quarantine(store, stop).keep(as_blob, damaged.path, finding, *old);
    give_name(work, draft, parent_directory, damaged.path.name(), true, finding, stop);
  } catch (const Failure&) {
    work.remove(draft);
    throw;
  }
  remove_work_directory_if_empty(store, parent);
}

void install_symlink(const WantedBlob& wanted, Finding& finding, const StopCondition& stop,
                     const Installation& how) {
  const Blob& blob = wanted.blob;
  refuse_if_given_up(stop);
  const platform::Directory directory = directory_holding(wanted.store, blob.path);
  const StorePath parent = parent_near(wanted.store, blob.quarantine_parent, blob.path);
  const platform::Directory work = make_own_directory(wanted.store, parent, kWorkDirectory);
  const std::string draft = blob.digest.file_name() + kSymlinkSuffix;
  if (const auto left = work.info(draft); left && left->type == FileType::symlink) {
    work.remove(draft);
  }
  // The system starts a relative symlink from where its directory really is.
  const Path target = wanted.store.path_to(blob.symlink_target.value());
  work.make_symlink(draft,
                    (platform::resolved_path(target.parent_path()) / target.filename())
                        .lexically_relative(platform::resolved_path(wanted.path().parent_path())));
  try {
    const bool had_file = how.replaces_link || keep_in_quarantine(wanted, directory, finding, stop);
    give_name(work, draft, directory, blob.path.name(), had_file, finding, stop);
  } catch (const Failure&) {
    work.remove(draft);
    throw;
  }
  remove_work_directory_if_empty(wanted.store, parent);
}

}  // namespace blobcheck::repair
