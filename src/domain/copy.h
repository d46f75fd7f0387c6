#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "domain/inventory.h"

// What `copy` is to write, and what became of it.
namespace blobcheck {

struct FileToCopy {
  // What it means if the destination has other bytes under that name.
  enum class Other : std::uint8_t { is_damage, is_another_model, will_do };
  // Where the destination keeps its digest.
  enum class Recorded : std::uint8_t { nowhere, in_name, in_list, in_file_records };

  StorePath from;
  StorePath to;
  Other other = Other::is_another_model;
  Recorded recorded = Recorded::nowhere;
  StorePath quarantine_parent;  // At the destination.
  // If it is set, `to` becomes a symlink to this earlier file.
  std::optional<StorePath> symlink_target;

  // What the source's inventory has of it: at most one of these.
  const Blob* blob = nullptr;
  const UndigestedFile* undigested = nullptr;
  const MetadataFile* metadata = nullptr;
  // What the destination's inventory has under that name, if that is a plain file. May be null.
  const Blob* listed_there = nullptr;
};

// Files that arrive together or not at all.
struct ModelToCopy {
  enum class Kind : std::uint8_t {
    model,
    other_file,
    // A checksum list, or a pipeline's index. It promises all that is in its directory.
    list_of_contents,
  };

  std::string name;
  Kind kind = Kind::model;
  // In the order in which they get their names, so what makes the model visible is last.
  std::vector<FileToCopy> files;
  // Further files at the destination that give its name to another model.
  std::vector<StorePath> rivals;
  std::vector<Finding> faults;  // What the source's listing shows to be wrong with it.
  bool is_whole_directory = false;
};

struct CopyPlan {
  std::vector<ModelToCopy> models;
  // Whose .blobcheck/ has the copies until their model is whole. The application must ignore it.
  StorePath staging_parent;
  // The application takes any file for a part of a model, so a new directory must appear at once.
  bool assembles_directories = false;
  bool may_have_programs = false;  // Which stay executable.
  std::vector<std::string> notes;
  std::vector<std::string> errors;
};

// Names the finding's file once.
inline std::string message_with_path(const Inventory& store, const Finding& finding) {
  const StorePath inner = StorePath::parse_or_top(finding.path);
  const std::string path = fmt::format("{}", inner.is_top() ? store.root : store.path_to(inner));
  return finding.message.find(path) == std::string::npos ? path + ": " + finding.message
                                                         : finding.message;
}

struct CopiedModel {
  enum class Fate : std::uint8_t { copied, repaired, was_there, not_copied };

  std::string name;
  bool is_model = true;
  Fate fate = Fate::not_copied;
  std::uint64_t bytes = 0;  // Of the files that the destination lacked.
  std::string why_not;
};

struct CopyReport {
  Path destination;
  bool is_dry_run = false;
  std::vector<CopiedModel> models;
  std::vector<Path> damaged_sources;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::string> errors;

  [[nodiscard]] bool is_complete() const {
    return errors.empty() &&
           std::ranges::count(models, CopiedModel::Fate::not_copied, &CopiedModel::fate) == 0;
  }
};

}  // namespace blobcheck
