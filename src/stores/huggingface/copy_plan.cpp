#include <algorithm>
#include <set>

#include "platform/error.h"
#include "stores/copying.h"
#include "stores/huggingface/readers.h"
#include "stores/model_files.h"

namespace blobcheck::stores::huggingface {
namespace {

using Other = FileToCopy::Other;
using Recorded = FileToCopy::Recorded;

bool is_snapshot(const Revision& revision) {
  return !revision.commit.empty() && revision.name == revision.commit && revision.paths.size() == 2;
}

// By the path under which programs load each. A model and a data set may have one name.
template <typename File>
std::map<StorePath, const File*> by_path_in_snapshot(const Inventory& cache,
                                                     const std::vector<File>& files) {
  std::map<std::pair<std::string_view, std::string_view>, StorePath> snapshots;
  for (const Model& model : cache.models) {
    for (const Revision& revision : model.revisions) {
      if (is_snapshot(revision)) {
        snapshots.try_emplace({model.name, revision.commit}, revision.paths.front());
      }
    }
  }
  std::map<StorePath, const File*> index;
  for (const File& file : files) {
    for (const Use& use : file.uses) {
      const Referrer& referrer = cache.referrers[use.referrer];
      const auto snapshot = referrer.file
                                ? snapshots.find({referrer.model, referrer.file->revision})
                                : snapshots.end();
      if (snapshot != snapshots.end()) {
        index.emplace(snapshot->second / referrer.file->name, &file);
      }
    }
  }
  return index;
}

template <typename File, typename Visit>
void for_each_below(const std::map<StorePath, const File*>& files, const StorePath& directory,
                    const Visit& visit) {
  const std::string start = directory.text() + '/';
  for (auto file = files.lower_bound(directory); file != files.end(); ++file) {
    if (file->first.text().starts_with(start)) {
      visit(file->first, *file->second);
    } else if (file->first.text() > start) {
      return;
    }
  }
}

class RepoCopyPlanner {
 public:
  explicit RepoCopyPlanner(const CopyEnds& ends) : ends_(ends) {}

  ModelToCopy plan(const Model& model) {
    blobs_.clear();
    snapshots_.clear();
    planned_.clear();
    std::vector<FileToCopy> records;
    std::vector<FileToCopy> refs;
    for (const Revision& revision : model.revisions) {
      if (is_snapshot(revision)) {
        add_snapshot(revision, records);
      } else if (!revision.commit.empty()) {
        refs.push_back(record_at(revision.paths.front(), Other::is_another_model));
      }
    }
    ModelToCopy copy{.name = model.name, .faults = faults_of_model(ends_.wanted, model.name)};
    for (auto* const part : {&blobs_, &records, &snapshots_, &refs}) {
      std::ranges::move(*part, std::back_inserter(copy.files));
    }
    return copy;
  }

 private:
  static StorePath repo_of(const StorePath& path) { return StorePath(path.names().front()); }

  [[nodiscard]] FileToCopy record_at(const StorePath& path, Other other) const {
    return {.from = path,
            .to = path,
            .other = is_invalid_metadata(ends_.destination, path) ? Other::is_damage : other,
            .quarantine_parent = repo_of(path),
            .metadata = find_in(metadata_, path)};
  }

  void add_snapshot(const Revision& revision, std::vector<FileToCopy>& records) {
    const StorePath& snapshot = revision.paths.front();
    for_each_below(files_, snapshot,
                   [&](const StorePath& path, const Blob& blob) { add_file(path, blob); });
    for_each_below(undigested_, snapshot, [&](const StorePath& path, const UndigestedFile& file) {
      add_undigested(path, file);
    });
    if (const StorePath& tree = revision.paths.back(); metadata_.contains(tree)) {
      records.push_back(record_at(tree, Other::will_do));
    }
    Builder scratch(ends_.source.root, ends_.stop);
    scratch.walk(snapshot, {}, [&](const StorePath& path, const platform::Entry& /*entry*/) {
      add_if_users_own(path);
    });
    // Without these marks, a program that is offline cannot tell that an optional file is absent.
    scratch.walk(repo_of(snapshot) / ".no_exist" / revision.commit, {},
                 [&](const StorePath& path, const platform::Entry& entry) {
                   if (entry.type == FileType::regular && !is_junk(entry.name)) {
                     records.push_back(record_at(path, Other::will_do));
                   }
                 });
    require_same_listing(ends_.source, scratch.inventory());
  }

  // People put a chat template or a quantization beside the files that they downloaded.
  void add_if_users_own(const StorePath& path) {
    if (!files_.contains(path) && !undigested_.contains(path) && !is_junk(path.name()) &&
        !path.name().starts_with('.') && !is_partial_download(path.name()) &&
        may_be_regular_file(ends_.source.path_to(path))) {
      snapshots_.push_back({.from = path,
                            .to = path,
                            .quarantine_parent = repo_of(path),
                            .undigested = find_in(all_undigested_, path)});
    }
  }

  [[nodiscard]] bool is_taken(const StorePath& path) const {
    try {
      return platform::link_info_of(ends_.destination.path_to(path)).has_value();
    } catch (const platform::Error& error) {
      if (error.kind() != ErrorKind::denied) {
        throw;
      }
      return true;  // The survey then refuses this repo alone.
    }
  }

  void add_blob(FileToCopy file) {
    if (planned_.insert(file.to).second) {
      blobs_.push_back(std::move(file));
    }
  }

  void add_with_symlink(FileToCopy file, const StorePath& blob) {
    snapshots_.push_back({.from = file.from,
                          .to = file.to,
                          .other = file.other,
                          .quarantine_parent = file.quarantine_parent,
                          .symlink_target = blob});
    file.to = blob;
    add_blob(std::move(file));
  }

  void add_file(const StorePath& path, const Blob& blob) {
    FileToCopy file{.from = blob.path,
                    .to = path,
                    .other = Other::is_damage,
                    .recorded = Recorded::in_name,
                    .quarantine_parent = repo_of(path),
                    .blob = &blob};
    const Blob* const there = find_in(their_files_, path);
    const bool is_known = there != nullptr && there->digest == blob.digest;
    if (is_known && there->path != path) {
      file.to = there->path;
      add_blob(std::move(file));
    } else if (ends_.has_symlinks && (is_known || !is_taken(path)) &&
               !platform::is_regular_file(ends_.destination.path_to(path))) {
      add_with_symlink(std::move(file), repo_of(path) / "blobs" / blob.digest.hex);
    } else {
      // People edit a configuration where it lies.
      file.other = is_known ? Other::is_damage : Other::is_another_model;
      file.recorded = Recorded::in_file_records;
      snapshots_.push_back(std::move(file));
    }
  }

  // It gets no digest, which would pass for its publisher's.
  void add_undigested(const StorePath& path, const UndigestedFile& undigested) {
    FileToCopy file{.from = undigested.path,
                    .to = path,
                    .quarantine_parent = repo_of(path),
                    .undigested = &undigested};
    if (ends_.has_symlinks && undigested.path != path && !is_taken(path)) {
      add_with_symlink(std::move(file), undigested.path);
    } else {
      snapshots_.push_back(std::move(file));
    }
  }

  template <typename File>
  using Index = const std::map<StorePath, const File*>;

  const CopyEnds& ends_;
  Index<MetadataFile> metadata_ = by_path(ends_.source.metadata);
  Index<Blob> files_ = by_path_in_snapshot(ends_.wanted, ends_.wanted.blobs);
  Index<UndigestedFile> undigested_ = by_path_in_snapshot(ends_.wanted, ends_.wanted.undigested);
  Index<UndigestedFile> all_undigested_ = by_path(ends_.source.undigested);
  Index<Blob> their_files_ = by_path_in_snapshot(ends_.destination, ends_.destination.blobs);
  // Of the repo at hand.
  std::vector<FileToCopy> blobs_;
  std::vector<FileToCopy> snapshots_;
  std::set<StorePath> planned_;
};

}  // namespace

CopyPlan plan_copy(const CopyEnds& ends) {
  // A repo's directory with no snapshot in it, or a dot-directory at the top, makes `hf` warn.
  CopyPlan plan{.staging_parent = ends.destination.lock_directory, .assembles_directories = true};
  RepoCopyPlanner planner(ends);
  for (const Model& model : ends.wanted.models) {
    if (ModelToCopy copy = planner.plan(model); !copy.files.empty() || !copy.faults.empty()) {
      plan.models.push_back(std::move(copy));
    } else if (ends.wants_everything) {
      plan.notes.push_back(fmt::format("{} has no files here, so it was left out.", model.name));
    } else {
      plan.errors.push_back(fmt::format("{} has no files in {}", model.name, ends.source.root));
    }
  }
  note_loose_models(ends, plan);
  return plan;
}

}  // namespace blobcheck::stores::huggingface
