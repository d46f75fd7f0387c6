#include <algorithm>

#include "base/shell.h"
#include "base/text.h"
#include "hubs/hub.h"
#include "stores/files/listed_files.h"
#include "stores/files/moved_files.h"
#include "stores/files/training_runs.h"
#include "stores/generic.h"
#include "stores/model_files.h"
#include "stores/pieces.h"
#include "stores/sets.h"
#include "stores/skipped_paths.h"

namespace blobcheck::stores::files {
namespace {

class PlainFileReader {
 public:
  PlainFileReader(Builder& builder, const DirectoryContents& contents, const Purpose& purpose)
      : builder_(builder),
        contents_(contents),
        purpose_(purpose),
        listed_(read_checksum_lists(builder, contents, purpose)) {}

  ListedFiles read() && {
    const KnownFiles here = files_that_are_here();
    const std::vector<FileSet> sets = find_sets(builder_, here, {});
    const std::vector<FileSet> pieces = find_pieces(builder_, here);
    std::ranges::for_each(sets, [&](const FileSet& set) { name_parts_of(set); });
    std::ranges::for_each(pieces, [&](const FileSet& set) { name_parts_of(set); });
    std::ranges::for_each(pieces, [&](const FileSet& set) { add_pieces(set); });
    for (const auto& [path, file] : listed_.files) {
      add_listed(path, file);
    }
    for (const auto& [path, type] : contents_.files) {
      add_unlisted(path);
    }
    for (const FileSet& set : sets) {
      std::ranges::for_each(set.present, [&](const StorePath& part) { add_unseen_part(part); });
      std::ranges::for_each(set.absent, [&](const StorePath& part) { add_absent_part(set, part); });
    }
    describe_external_data(builder_, sets);
    std::ranges::for_each(contents_.companions,
                          [&](const StorePath& path) { add_companion(path); });
    describe_store();
    return std::move(listed_);
  }

 private:
  void name_parts_of(const FileSet& set) {
    for (const auto* const parts : {&set.present, &set.absent}) {
      for (const StorePath& part : *parts) {
        set_of_.emplace(part, set.name.text());
      }
    }
    if (set.index) {
      set_of_.emplace(*set.index, set.name.text());
    }
    for (const auto& [path, layout] : set.layouts) {
      external_data_.insert(path);
    }
  }

  [[nodiscard]] KnownFiles files_that_are_here() const {
    KnownFiles known;
    for (const auto& [path, type] : contents_.files) {
      const auto file = listed_.files.find(path);
      known.emplace_hint(
          known.end(), path,
          file == listed_.files.end() ? std::nullopt : std::optional(file->second.digest));
    }
    return known;
  }

  // `model` is empty for a file that belongs to none.
  Use use_of(const StorePath& path, const std::string& model,
             const std::optional<StorePath>& list) {
    if (!model.empty()) {
      builder_.add_model(model).key = model;
    }
    const bool is_weights =
        !model.empty() && (format_promised_by(path.name()) || external_data_.contains(path));
    return {builder_.add_referrer({.model = model, .path = list.value_or(path)}),
            is_weights ? "model" : "file"};
  }

  [[nodiscard]] std::string model_of(const StorePath& path) const {
    const auto set = set_of_.find(path);
    return set == set_of_.end() ? path.text() : set->second;
  }

  void add_listed(const StorePath& path, const ListedFile& file) {
    if (builder_.find_blob(path) != nullptr) {
      return;
    }
    const auto format = format_promised_by(path.name());
    // A damaged file may no longer begin as it did, so its ending has to do.
    const bool is_model =
        purpose_.every_file_is_a_model || set_of_.contains(path) ||
        (format && (is_named_as_weights(path.name()) || is_model_file(builder_, path)));
    PlainFile plain = file.plain_file(builder_, path);
    Use use = use_of(path, is_model ? model_of(path) : "", file.list);
    use.declared_size = published_size_of(plain);
    if (!plain.provenance) {
      plain.provenance = file.provenance;
    }
    plain.tensor_data_hash = file.tensor_data_hash;
    if (auto origin = plain.provenance ? hubs::origin_of(*plain.provenance) : std::nullopt) {
      builder_.inventory().referrers[use.referrer].recovery =
          recovery_by({.origin = std::move(origin)});
    }
    Blob& blob = builder_.blob(path, file.digest);
    blob.uses.push_back(use);
    blob.format = contents_.companions.contains(path) ? ModelFormat::companion : format;
    if (const std::string cure = cure_of_transfer(path); !cure.empty()) {
      consequences_.emplace(file.digest.hex, fmt::format("{}: {}.", path, cure));
    }
    blob.is_listed = true;
    blob.is_absent_part = file.is_absent;
    if (file.is_absent) {
      moved_.look_for(path, plain);
    }
    blob.plain = std::make_shared<const PlainFile>(std::move(plain));
  }

  void add_unlisted(const StorePath& path) {
    if (format_promised_by(path.name()) && !listed_.files.contains(path) &&
        (set_of_.contains(path) || is_model_file(builder_, path))) {
      add_undigested(path);
    }
  }

  // One with another ending, or behind a symlink to a directory.
  void add_unseen_part(const StorePath& path) {
    if (!listed_.files.contains(path) && !undigested_.contains(path) &&
        builder_.find_blob(path) == nullptr) {
      add_undigested(path);
    }
  }

  UndigestedFile& add_undigested(const StorePath& path) {
    undigested_.insert(path);
    UndigestedFile file{.path = path,
                        .format = format_promised_by(path.name()).value_or(ModelFormat::archive),
                        .uses = {use_of(path, model_of(path), std::nullopt)},
                        .is_surely_model = true,
                        .may_be_lfs_pointer = contents_.may_be_lfs_pointer(path)};
    if (purpose_.is_beside_store) {
      file.kind = FindingKind::not_checked;
      const Path full = builder_.path_to(path);
      file.message =
          fmt::format("the model file {} has no digest, so only its structure was checked: run {}",
                      full, shell_line({"blobcheck", "seal", full.parent_path().string()}));
    }
    add_cure(file);
    return builder_.inventory().undigested.emplace_back(std::move(file));
  }

  // aria2 writes under the final name, at the final size, and deletes this when it has finished.
  [[nodiscard]] std::optional<StorePath> control_file_of(const StorePath& path) const {
    StorePath control = path.parent() / (path.name() + ".aria2");
    return contents_.files.contains(control) ? std::optional(std::move(control)) : std::nullopt;
  }

  // Firefox keeps the final name with an empty file, and writes to STEM.RANDOM.ENDING.part.
  [[nodiscard]] bool is_placeholder_of_download(const StorePath& path) const {
    const std::string& text = path.text();
    const std::string stem = text.substr(0, text.find('.', text.rfind('/') + 1)) + '.';
    const std::string ending = text.substr(text.rfind('.') + 1) + ".part";
    for (auto other = contents_.files.lower_bound(StorePath::parse_or_top(stem + '!'));
         other != contents_.files.end() && other->first.text().starts_with(stem); ++other) {
      if (other->first.text().ends_with(ending) &&
          is_being_written(builder_.path_to(other->first))) {
        const auto file = platform::info_if_known(builder_.path_to(path));
        return file && file->size() == 0;
      }
    }
    return false;
  }

  // Empty unless the files around it show a download or a join that did not finish.
  [[nodiscard]] std::string cure_of_transfer(const StorePath& path) const {
    if (const auto control = control_file_of(path)) {
      if (is_being_written(builder_.path_to(*control))) {
        return "Let aria2 finish, or resume the download if it has stopped";
      }
      return fmt::format("aria2 left {} beside it, so run the same download again to resume it",
                         control->name());
    }
    const auto join = joins_.find(path);
    return join == joins_.end() ? "" : join->second;
  }

  void add_cure(UndigestedFile& file) {
    file.cure = cure_of_transfer(file.path);
    if (const auto control = control_file_of(file.path)) {
      file.is_unfinished = true;
      file.message = "it is still being downloaded";
      file.kind = is_being_written(builder_.path_to(*control)) ? FindingKind::unstable
                                                               : FindingKind::no_digest;
    } else if (has_download_under_way(file.path.parent()) &&
               is_placeholder_of_download(file.path)) {
      file.is_unfinished = true;
      file.kind = FindingKind::unstable;
    } else if (file.cure.empty() && (contents_.training_directories.contains(file.path.parent()) ||
                                     is_named_as_training_save(builder_.path_to(file.path)))) {
      file.cure =
          "A training run saved it, and a full disk or a killed job probably cut the save short. "
          "There is nothing to download: resume from the previous checkpoint";
    }
  }

  // A good one is no model file, so it gets no finding for lack of a digest.
  void add_companion(const StorePath& path) {
    if (!listed_.files.contains(path) && !undigested_.contains(path) &&
        builder_.find_blob(path) == nullptr && begins_as_bad_companion(builder_, path)) {
      builder_.inventory().undigested.push_back(
          {.path = path,
           .format = ModelFormat::companion,
           .uses = {use_of(path, purpose_.every_file_is_a_model ? path.text() : "", std::nullopt)},
           .may_be_lfs_pointer = contents_.may_be_lfs_pointer(path)});
    }
  }

  [[nodiscard]] std::string what_to_do_with(const FileSet& pieces) const {
    if (!pieces.absent.empty()) {
      return "Download the missing pieces, and check again to see how to join them";
    }
    for (const StorePath& piece : pieces.present) {
      if (control_file_of(piece)) {
        return fmt::format("{}: {}", piece.name(), cure_of_transfer(piece));
      }
    }
    return "Join them: " + line_to_join(builder_, pieces);
  }

  void add_pieces(const FileSet& pieces) {
    const std::string& model = pieces.name.text();
    for (const StorePath& piece : pieces.present) {
      (void)use_of(piece, model,
                   std::nullopt);  // So that a piece, as an argument, means the model.
    }
    if (!builder_.is_absent(pieces.name)) {
      if (is_partly_joined(builder_, pieces)) {
        joins_.emplace(pieces.name,
                       "It is shorter than the pieces beside it, so join them again: " +
                           line_to_join(builder_, pieces));
      }
      return;
    }
    const bool are_listed = std::ranges::all_of(
        pieces.present, [&](const StorePath& piece) { return listed_.files.contains(piece); });
    builder_
        .note(are_listed || purpose_.is_beside_store ? FindingKind::not_checked
                                                     : FindingKind::no_digest,
              pieces.present.front(),
              fmt::format("{} is cut into raw pieces, which no program can load. {}",
                          pieces.name.name(), what_to_do_with(pieces)),
              model)
        .has_own_cure = true;
    for (const StorePath& piece : pieces.absent) {
      add_absent_part(pieces, piece);
    }
  }

  bool has_download_under_way(const StorePath& directory) {
    if (!busy_directories_) {
      busy_directories_.emplace();
      for (const auto& [path, type] : contents_.files) {
        if (is_partial_download(path.name()) && is_being_written(builder_.path_to(path))) {
          busy_directories_->insert(path.parent());
        }
      }
    }
    return busy_directories_->contains(directory);
  }

  void add_absent_part(const FileSet& set, const StorePath& path) {
    if (!listed_.files.contains(path)) {
      mark_as_absent_part(add_undigested(path), set,
                          has_download_under_way(path.parent()) ? AbsentPart::may_be_arriving
                                                                : AbsentPart::missing);
    }
  }

  [[nodiscard]] std::string advice_on_metadata() const {
    bool has_index = false;
    bool has_list = false;
    for (const Finding& finding : builder_.inventory().findings) {
      if (finding.kind == FindingKind::manifest_invalid) {
        const bool is_index = promises_weight_index(StorePath::parse_or_top(finding.path).name());
        (is_index ? has_index : has_list) = true;
      }
    }
    std::vector<std::string> sentences;
    if (has_index) {
      sentences.emplace_back("Download the index again, from where the model came from.");
    }
    if (has_list || !has_index) {
      sentences.emplace_back(
          "A checksum list has no digest of its own. Restore a copy of it, or correct it in an "
          "editor. If `blobcheck seal` wrote the list, delete it and seal again: a corrupt file "
          "keeps its recorded digest.");
    }
    return join(sentences, " ");
  }

  [[nodiscard]] StoreAdvice advice() const {
    const std::string root = builder_.root().string();
    StoreAdvice advice{
        .after_repair = "After a repair, restart any program that has the model loaded.",
        .bad_manifest = advice_on_metadata(),
        .damaged_plain_file =
            "If a damaged file has no publisher, download it again from where you got it",
        .has_plain_files = true};
    const auto is_in_own_list = [](const auto& file) {
      return file.second.list == StorePath(kListName);
    };
    if (listed_.files.empty()) {
      advice.damaged_plain_file += '.';
    } else {
      advice.damaged_plain_file += fmt::format(
          ", or repair it from a backup: {} --from BACKUP. If you left a file out on purpose, add "
          "--ignore-missing.",
          shell_line({"blobcheck", "repair",
                      builder_.path_to(purpose_.named_list.value_or(StorePath())).string()}));
      if ((!purpose_.is_beside_store || builder_.recorded().has_records_in({})) &&
          std::ranges::all_of(listed_.files, is_in_own_list)) {
        advice.deleted_plain_file = " If you deleted it on purpose, remove it from the list: " +
                                    shell_line({"blobcheck", "seal", root, "--update"});
      }
    }
    if (!purpose_.is_beside_store && listed_.fault_above.empty() && !undigested_.empty() &&
        !store_around(root, builder_.stop())) {
      advice.record_digests = {
          Step::Purpose::recheck,
          {"blobcheck", "seal", root},
          "Record the digests, so that later checks notice any change and need "
          "no network. A file with no publisher is trusted as it is now:"};
    }
    return advice;
  }

  void describe_store() {
    Inventory& inventory = builder_.inventory();
    inventory.advice = advice();
    inventory.advice.consequences.merge(consequences_);
    if (!listed_.fault_above.empty() && !inventory.undigested.empty()) {
      builder_.note(FindingKind::not_checked, {}, listed_.fault_above);
      inventory.shared_metadata.emplace_back();
    }
    for (const StorePath& symlink : contents_.dangling_symlinks) {
      if (listed_.files.contains(symlink) ||
          generic::digest_in_name(symlink.parent().name(), symlink.name())) {
        continue;
      }
      builder_.note(FindingKind::not_checked, symlink,
                    message_about({SkippedPath::What::symlink, builder_.path_to(symlink)}));
    }
  }

  Builder& builder_;
  const DirectoryContents& contents_;
  const Purpose& purpose_;
  ListedFiles listed_;
  MovedFiles moved_{builder_,
                    [this](const StorePath& path) { return listed_.files.contains(path); }};
  std::map<StorePath, std::string> set_of_;
  std::set<StorePath> undigested_;
  std::set<StorePath> external_data_;
  std::map<StorePath, std::string> joins_;  // The cures of files that were joined only in part.
  std::map<std::string, std::string> consequences_;
  std::optional<std::set<StorePath>> busy_directories_;
};

}  // namespace

ListedFiles add_plain_files(Builder& builder, const DirectoryContents& contents,
                            const Purpose& purpose) {
  return PlainFileReader(builder, contents, purpose).read();
}

}  // namespace blobcheck::stores::files
