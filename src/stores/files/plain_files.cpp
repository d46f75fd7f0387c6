#include <algorithm>

#include "base/shell.h"
#include "base/text.h"
#include "stores/files/listed_files.h"
#include "stores/files/moved_files.h"
#include "stores/generic.h"
#include "stores/model_files.h"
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
    const std::vector<FileSet> sets = find_sets(builder_, files_that_are_here(), {});
    for (const FileSet& set : sets) {
      for (const auto* const parts : {&set.present, &set.absent}) {
        for (const StorePath& part : *parts) {
          set_of_.emplace(part, set.name.text());
        }
      }
      if (set.index) {
        set_of_.emplace(*set.index, set.name.text());
      }
    }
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
    describe_store();
    return std::move(listed_);
  }

 private:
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
    const bool is_weights = !model.empty() && format_promised_by(path.name());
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
    const Use use = use_of(path, is_model ? model_of(path) : "", file.list);
    Blob& blob = builder_.blob(path, file.digest);
    blob.uses.push_back(use);
    blob.format = format;
    blob.is_listed = true;
    blob.is_absent_part = file.is_absent;
    PlainFile plain = builder_.recorded().plain_file(
        path, file.digest, file.list ? builder_.path_to(*file.list) : file.list_above);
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
    if (!listed_.files.contains(path) && !undigested_.contains(path)) {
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
    return builder_.inventory().undigested.emplace_back(std::move(file));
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

  [[nodiscard]] StoreAdvice advice() const {
    const std::string root = builder_.root().string();
    StoreAdvice advice{
        .after_repair = "After a repair, restart any program that has the model loaded.",
        .bad_manifest =
            "A checksum list or an index has no digest of its own. Restore a copy of it, or "
            "correct it in an editor. If `blobcheck seal` wrote the list, delete it and seal "
            "again: a corrupt file keeps its recorded digest.",
        .damaged_plain_file =
            "Nothing here records where a plain file came from, so download a damaged one again"};
    const auto is_in_own_list = [](const auto& file) {
      return file.second.list == StorePath(kListName);
    };
    if (listed_.files.empty()) {
      advice.damaged_plain_file += '.';
    } else {
      advice.damaged_plain_file += fmt::format(
          ", or repair it from a backup: {} --from BACKUP. If you left a file out on purpose, add "
          "--ignore-missing.",
          shell_line({"blobcheck", "repair", root}));
      if (!purpose_.is_beside_store && std::ranges::all_of(listed_.files, is_in_own_list)) {
        advice.deleted_plain_file = " If you deleted it on purpose, remove it from the list: " +
                                    shell_line({"blobcheck", "seal", root, "--update"});
      }
    }
    if (!purpose_.is_beside_store && listed_.fault_above.empty() && !undigested_.empty() &&
        !store_around(root, builder_.stop())) {
      advice.record_digests = {Step::Purpose::recheck,
                               {"blobcheck", "seal", root},
                               "Record the digests, so that later checks notice any change. This "
                               "trusts the files as they are now. To check them against the "
                               "publisher's digests, save those as SHA256SUMS instead:"};
    }
    return advice;
  }

  void describe_store() {
    Inventory& inventory = builder_.inventory();
    inventory.advice = advice();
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
  std::optional<std::set<StorePath>> busy_directories_;
};

}  // namespace

ListedFiles add_plain_files(Builder& builder, const DirectoryContents& contents,
                            const Purpose& purpose) {
  return PlainFileReader(builder, contents, purpose).read();
}

}  // namespace blobcheck::stores::files
