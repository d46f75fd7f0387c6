#include <algorithm>
#include <set>

#include "base/units.h"
#include "stores/copying.h"
#include "stores/files/checksum_list.h"
#include "stores/files/directory_contents.h"
#include "stores/files/files.h"
#include "stores/generic.h"
#include "stores/model_files.h"
#include "stores/sets.h"

namespace blobcheck::stores::files {
namespace {

class PlainCopyPlanner {
 public:
  explicit PlainCopyPlanner(const CopyEnds& ends) : ends_(ends) {}

  CopyPlan plan() && {
    list_files();
    const auto add_users = [&](const auto& file) {
      for (const Use& use : file.uses) {
        parts_of_[ends_.source.referrers[use.referrer].model].insert(file.path);
      }
    };
    std::ranges::for_each(ends_.source.blobs, add_users);
    std::ranges::for_each(ends_.source.undigested, add_users);
    parts_of_.erase("");
    for (const auto& [model, parts] : parts_of_) {
      std::ranges::for_each(parts, [&](const StorePath& part) { others_.erase(part); });
    }
    std::ranges::copy_if(ends_.source.findings, std::back_inserter(faults_), stands_in_way_of_copy);
    if (ends_.source.kind != "huggingface") {
      find_files_named_after_models();
      std::ranges::for_each(ends_.wanted.models, [&](const Model& model) { add_model(model); });
      add_other_files();
    } else if (ends_.wants_everything) {  // --model can name nothing in a download.
      add_download();
    }
    return std::move(plan_);
  }

 private:
  void list_files() {
    Builder scratch(ends_.source.root, ends_.stop);
    DirectoryContents contents{.keeps_every_file = true};
    const auto is_below = [](const Model& model) {
      return model.name.find('/') != std::string::npos;
    };
    const bool goes_deep =
        ends_.wants_everything || std::ranges::any_of(ends_.wanted.models, is_below);
    walk_plain_directories(scratch, goes_deep ? Reach::everywhere : Reach::this_directory,
                           contents);
    require_same_listing(ends_.source, scratch.inventory());
    std::vector<std::string> left_out;
    for (const auto& [path, type] : contents.files) {
      if (is_partial_download(path.name()) || path.name().ends_with(".aria2") ||
          !may_be_regular_file(ends_.source.path_to(path))) {
        left_out.push_back(path.text());
      } else if (path.text() != kListName) {  // Its lines go into the destination's own.
        others_.insert(path);
      }
    }
    for (const auto& [path, blob] : blobs_) {
      others_.insert(path);
    }
    for (const auto& [path, file] : undigested_) {
      others_.insert(path);
    }
    for (const StorePath& symlink : contents.symlinks_to_directories) {
      if (std::ranges::none_of(ends_.other_roots, [&](const Path& root) {
            return StorePath::within(ends_.source.path_to(symlink), root).has_value();
          })) {
        left_out.push_back(symlink.text());
      }
    }
    for (const StorePath& companion : contents.companions) {
      companions_in_[companion.parent()].push_back(companion);
    }
    std::erase_if(left_out, [&](const std::string& path) {
      return !StorePath::parse_or_top(path).within(ends_.part);
    });
    if (ends_.wants_everything && !left_out.empty()) {
      plan_.notes.push_back(fmt::format(
          "Left out as unfinished downloads, or as no regular files: {}.", some_of(left_out, 5)));
    }
  }

  // The destination stands for the directory `top`.
  void add_file(ModelToCopy& copy, const StorePath& path, const StorePath& top = {}) {
    const StorePath to = path.within(top).value();
    const bool has_digest_elsewhere =
        is_checksum_list(path.name()) || generic::digest_in_name(path.parent().name(), path.name());
    copy.files.push_back({.from = path,
                          .to = to,
                          .recorded = has_digest_elsewhere ? FileToCopy::Recorded::nowhere
                                                           : FileToCopy::Recorded::in_list,
                          .blob = find_in(blobs_, path),
                          .undigested = find_in(undigested_, path),
                          .listed_there = find_in(their_blobs_, to)});
    planned_.insert(path);
    // A list that cannot be used may have had the digest of a file that is damaged by now.
    for (const Finding& finding : faults_) {
      const StorePath at = StorePath::parse_or_top(finding.path);
      const bool had_its_digest =
          !blobs_.contains(path) && is_checksum_list(at.name()) && path.within(at.parent());
      if (at == path || had_its_digest) {
        copy.faults.push_back(finding);
      }
    }
  }

  // An index, a sidecar or a preview begins with its model's name, with or without the ending.
  void find_files_named_after_models() {
    std::multimap<std::string, std::string> models_by_start;
    for (const auto& [model, parts] : parts_of_) {
      models_by_start.emplace(model, model);
      models_by_start.emplace(Path(model).replace_extension().generic_string(), model);
    }
    for (const StorePath& path : others_) {
      for (Path start = path.text(); start.has_extension();) {
        const auto [first, end] =
            models_by_start.equal_range(start.replace_extension().generic_string());
        for (auto model = first; model != end; ++model) {
          named_after_[model->second].insert(path);
          is_named_after_a_model_.insert(path);
        }
        if (first != end) {
          break;
        }
      }
    }
  }

  void add_model(const Model& model) {
    ModelToCopy copy{.name = model.name, .faults = faults_of_model(ends_.wanted, model.name)};
    const StorePath main_file = StorePath::parse_or_top(model.name);
    const std::set<StorePath>& parts = parts_of_[model.name];
    const std::set<StorePath>& named = named_after_[model.name];
    for (const StorePath& companion : companions_in_[main_file.parent()]) {
      if (others_.contains(companion) && !is_named_after_a_model_.contains(companion) &&
          companion.name() != kPipelineIndex) {
        add_file(copy, companion);
      }
    }
    // Programs find a set by its first part or its index, so those come last.
    std::vector<StorePath> ordered(parts.rbegin(), parts.rend());
    std::stable_partition(ordered.begin(), ordered.end(),
                          [&](const StorePath& part) { return part != main_file; });
    ordered.insert(ordered.end(), named.begin(), named.end());
    std::ranges::for_each(ordered, [&](const StorePath& part) { add_file(copy, part); });
    if (!copy.files.empty() || !copy.faults.empty()) {
      plan_.models.push_back(std::move(copy));
    }
  }

  void add_other_files() {
    using Kind = ModelToCopy::Kind;
    // A checksum list may name a pipeline's index, so it comes after that.
    const auto turn_of = [](const StorePath& path) {
      return is_checksum_list(path.name()) ? 2 : static_cast<int>(path.name() == kPipelineIndex);
    };
    for (const int turn : {0, 1, 2}) {
      for (const StorePath& path : others_) {
        if (ends_.wants_everything && !planned_.contains(path) && turn_of(path) == turn) {
          const Kind kind = turn == 0 ? Kind::other_file : Kind::list_of_contents;
          add_file(plan_.models.emplace_back(ModelToCopy{path.text(), kind}), path);
        }
      }
    }
  }

  // The rest of its set, and the configuration beside it.
  [[nodiscard]] std::set<StorePath> files_that_go_with(const StorePath& file) {
    std::set<StorePath> files{file};
    KnownFiles beside;
    for (const StorePath& path : others_) {
      if (path.within(file.parent())) {
        beside.emplace(path, std::nullopt);
      }
    }
    Builder scratch(ends_.source.root, ends_.stop);
    for (const FileSet& set : find_sets(scratch, beside, {})) {
      if (set.index == file || std::ranges::count(set.present, file) > 0) {
        files.insert(set.present.begin(), set.present.end());
        files.insert(set.index.value_or(file));
      }
    }
    for (const StorePath& companion : companions_in_[file.parent()]) {
      if (companion.name() != kPipelineIndex) {
        files.insert(companion);
      }
    }
    return files;
  }

  // All of a --local-dir is one repo, unless the user named a file or a directory in it.
  void add_download() {
    const StorePath& part = ends_.part;
    const bool is_directory = !others_.contains(part);
    const StorePath top = is_directory ? part : part.parent();
    ModelToCopy copy{.name = part.is_top() ? ends_.source.root.filename().string() : part.name(),
                     .faults = faults_,
                     .is_whole_directory = true};
    for (const StorePath& path : is_directory ? others_ : files_that_go_with(part)) {
      if (path.within(top)) {
        add_file(copy, path, top);
      }
    }
    if (copy.files.empty() && copy.faults.empty()) {
      throw Failure(fmt::format("{} holds no models", ends_.source.path_to(part)));
    }
    plan_.models.push_back(std::move(copy));
  }

  const CopyEnds& ends_;
  const std::map<StorePath, const Blob*> blobs_ = by_path(ends_.source.blobs);
  const std::map<StorePath, const UndigestedFile*> undigested_ = by_path(ends_.source.undigested);
  const std::map<StorePath, const Blob*> their_blobs_ = by_path(ends_.destination.blobs);
  std::map<std::string, std::set<StorePath>> parts_of_;  // By model.
  std::set<StorePath> others_;                           // The files that are no model's parts.
  std::map<std::string, std::set<StorePath>> named_after_;
  std::set<StorePath> is_named_after_a_model_;
  std::map<StorePath, std::vector<StorePath>> companions_in_;  // By directory.
  std::vector<Finding> faults_;
  std::set<StorePath> planned_;
  CopyPlan plan_{.assembles_directories = true, .may_have_programs = true};
};

}  // namespace

CopyPlan plan_copy(const CopyEnds& ends) {
  return PlainCopyPlanner(ends).plan();
}

}  // namespace blobcheck::stores::files
