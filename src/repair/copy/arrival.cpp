#include "repair/copy/arrival.h"

#include <algorithm>
#include <set>

#include "hash/sha256.h"
#include "repair/copy/source_file.h"
#include "repair/copy/transfer.h"
#include "repair/install.h"
#include "repair/own_directories.h"
#include "repair/work_directory.h"
#include "verify/diagnosis.h"

namespace blobcheck::repair {
namespace {

Finding replaced_on_request(const ModelToCopy& model, const StorePath& path) {
  return {.kind = FindingKind::digest_mismatch,
          .path = path.text(),
          .message = "`blobcheck copy --replace` put another file under its name",
          .models = {model.name},
          .modified = true};
}

class ModelInstaller {
 public:
  ModelInstaller(CopyJob& job, const ModelToCopy& model, std::vector<const FileToCopy*> due)
      : job_(job), store_(job.destination), model_(model), due_(std::move(due)) {}

  std::vector<Finding> run() && {
    require_same_disk(job_);
    if (job_.plan.assembles_directories && model_.files.size() > 1) {
      find_new_directories();
    }
    for (const FileToCopy* const file : due_) {
      if (store_.prunes_unreferenced_blobs && file->blob == nullptr) {
        require_in_place(true);
      }
      const auto directory = new_directory_of_.find(file->to);
      if (directory == new_directory_of_.end()) {
        install_file(*file, file->to);
        job_.target_of(*file).is_due = false;
      } else {
        assemble(*file, directory->second);
      }
    }
    std::ranges::for_each(model_.rivals, [&](const StorePath& path) { move_rival(path); });
    require_in_place(false);
    sync_directories();
    return std::move(repaired_);
  }

 private:
  struct NewDirectory {
    StorePath tree;  // Where it is assembled.
    std::vector<const FileToCopy*> files;
  };

  void find_new_directories() {
    for (const FileToCopy* const file : due_) {
      StorePath top = file->to;
      while (!top.parent().is_top() && !platform::link_info_of(store_.path_to(top.parent()))) {
        top = top.parent();
      }
      if (top != file->to) {
        new_directory_of_.emplace(file->to, top);
        new_directories_[top].files.push_back(file);
      }
    }
    for (auto& [path, directory] : new_directories_) {
      const StorePath parent = parent_near(store_, job_.plan.staging_parent, path);
      const std::string name = hash::sha256(path.text()).file_name() + kTreeSuffix;
      (void)directory_holding(store_, parent / kOwnDirectory);
      (void)make_own_directory(store_, parent, kWorkDirectory);
      directory.tree = parent / kOwnDirectory / kWorkDirectory / name;
    }
  }

  void assemble(const FileToCopy& file, const StorePath& path) {
    const NewDirectory& directory = new_directories_.at(path);
    const auto in_tree = [&](const FileToCopy& one) {
      return directory.tree / one.to.within(path).value().text();
    };
    if (file.symlink_target) {
      const Path target =
          Path(file.symlink_target->text()).lexically_relative(file.to.parent().text());
      directory_holding(store_, in_tree(file)).make_symlink(file.to.name(), target);
    } else {
      install_file(file, in_tree(file));
    }
    if (&file != directory.files.back()) {
      return;
    }
    std::set<StorePath> synced;
    for (const FileToCopy* const one : directory.files) {
      if (one->symlink_target && synced.insert(one->to.parent()).second) {
        directory_holding(store_, in_tree(*one)).sync();
      }
    }
    refuse_if_given_up(job_.stop());
    const platform::Directory work = directory_holding(store_, directory.tree);
    const platform::Directory parent = directory_holding(store_, path);
    work.move(directory.tree.name(), parent, path.name());
    parent.sync();
    work.sync();
    for (const FileToCopy* const one : directory.files) {
      job_.target_of(*one).is_due = false;
    }
    remove_work_directory_if_empty(store_, directory.tree.parent().parent().parent());
  }

  [[nodiscard]] Finding finding_for(const Blob& blob, const FileToCopy& file) const {
    const CopyTarget& target = job_.target_of(file);
    if (target.is_another_model) {
      return replaced_on_request(model_, file.to);
    }
    Finding finding{FindingKind::manifest_invalid, file.to.text(), "it was corrupt"};
    if (target.there.status != engine::Outcome::Status::not_a_file) {
      finding = verify::diagnose(store_, blob, target.there).value_or(finding);
    }
    finding.models = {model_.name};
    return finding;
  }

  // As far up as the user asked for.
  [[nodiscard]] std::vector<platform::FileInfo> directories_above(const FileToCopy& file) const {
    std::vector<platform::FileInfo> directories;
    for (StorePath path = file.from; job_.is_whole_directory && !path.is_top();) {
      path = path.parent();
      if (const auto info = platform::info_of(job_.source.path_to(path))) {
        directories.push_back(*info);
      }
    }
    return directories;
  }

  [[nodiscard]] bool is_still_link_to_source(const FileToCopy& file) const {
    const auto& link = job_.target_of(file).link_to_source;
    const auto now = link ? platform::link_info_of(store_.path_to(file.to)) : std::nullopt;
    return now && now->is_same_file(*link);
  }

  void install_file(const FileToCopy& file, const StorePath& path) {
    const CopyTarget& target = job_.target_of(file);
    const Blob blob{.digest = target.digest.value_or(staging_digest(file)),
                    .path = path,
                    .quarantine_parent = file.quarantine_parent,
                    .symlink_target = file.symlink_target};
    const WantedBlob wanted{store_, job_.rules, {}, blob, target.there};
    Finding finding = finding_for(blob, file);
    const std::size_t earlier_remarks = finding.actions.size();
    if (target.there.status != engine::Outcome::Status::absent) {
      require_no_writer(wanted.path());
    }
    const Installation how{.keeps_copy = due_.size() > 1,
                           .original = target.source,
                           .directories_of_original = directories_above(file),
                           .may_be_program = job_.plan.may_have_programs,
                           .replaces_link = is_still_link_to_source(file)};
    if (file.symlink_target) {
      install_symlink(wanted, finding, job_.stop(), how);
    } else {
      engine::Engine engine(store_.root, job_.context);
      StagedCopy copy(store_, staged_blob(job_, file), engine, platform::Durability::cached);
      if (copy.adopt(target.size) == nullptr) {
        throw Refusal(
            fmt::format("its copy in {} has gone; run this again", copy.directory().path()));
      }
      if (store_.prunes_unreferenced_blobs) {
        copy.directory().touch(copy.name());  // The application spares what is new.
      }
      install(wanted, copy, finding, job_.stop(), how);
    }
    // A second sync would pass, whatever the disk has.
    if (finding.actions.size() > earlier_remarks) {
      throw Failure(
          fmt::format("{} was written, but {}", wanted.path(), finding.actions.back().detail));
    }
    if (finding.quarantined_to && !target.is_another_model) {
      repaired_.push_back(std::move(finding));
    }
  }

  void move_rival(const StorePath& path) const {
    const auto entry = platform::link_info_of(store_.path_to(path));
    if (entry) {
      const std::string bytes =
          platform::read_if_possible(store_.path_to(path), kMaxManifestBytes).value_or("");
      (void)Quarantine(store_, job_.stop())
          .take({.digest = hash::sha256(bytes), .path = path}, replaced_on_request(model_, path),
                platform::info_if_known(store_.path_to(path)).value_or(*entry));
    }
  }

  // An application that starts meanwhile deletes the blobs that no manifest references yet.
  void require_in_place(bool only_blobs) const {
    for (const FileToCopy& file : model_.files) {
      const auto info = platform::info_of(store_.path_to(file.to));
      const bool is_there =
          info && (file.blob == nullptr || info->size() == job_.target_of(file).size);
      if (!is_there && (file.blob != nullptr || !only_blobs)) {
        throw Refusal(fmt::format("another program removed or changed {} meanwhile; run this again",
                                  store_.path_to(file.to)));
      }
    }
  }

  // Those of the files that an earlier run left, too.
  void sync_directories() const {
    std::set<StorePath> synced;
    for (const FileToCopy& file : model_.files) {
      for (StorePath path = file.to.parent(); synced.insert(path).second; path = path.parent()) {
        platform::Directory::open(store_.path_to(path)).sync();
      }
    }
  }

  CopyJob& job_;
  const Inventory& store_;
  const ModelToCopy& model_;
  const std::vector<const FileToCopy*> due_;
  std::map<StorePath, NewDirectory> new_directories_;
  std::map<StorePath, StorePath> new_directory_of_;  // By file.
  std::vector<Finding> repaired_;
};

void stage_all(CopyJob& job, const ModelToCopy& model, std::vector<const FileToCopy*> files) {
  // Damage in a small file then costs no copy of a large one.
  std::ranges::stable_sort(files, {},
                           [&](const FileToCopy* file) { return job.target_of(*file).size; });
  for (const FileToCopy* const file : files) {
    try {
      if (!file->symlink_target) {
        stage(job, *file);
      }
    } catch (const SourceFault& fault) {
      job.target_of(*file).fault = fault.finding();
      throw;
    }
  }
  // Nothing else shows that plain files belong together.
  for (const FileToCopy& file : model.files) {
    if (file.recorded == FileToCopy::Recorded::in_list) {
      require_unchanged_source(job, file, job.target_of(file));
    }
  }
}

}  // namespace

std::vector<Finding> copy_model(CopyJob& job, const ModelToCopy& model) {
  std::vector<const FileToCopy*> due;
  for (const FileToCopy& file : model.files) {
    if (job.target_of(file).is_due) {
      due.push_back(&file);
    }
  }
  clear_half_installed(job);
  try {
    stage_all(job, model, due);
  } catch (const SourceFault& fault) {
    // An unplugged source must not cost the copy its progress.
    const Finding& finding = fault.finding();
    if (finding.severity() == Severity::damage || finding.kind == FindingKind::suspect) {
      clear_staged(job, model);
    }
    throw;
  }
  std::vector<Finding> repaired = ModelInstaller(job, model, std::move(due)).run();
  clear_staged(job, model);
  return repaired;
}

}  // namespace blobcheck::repair
