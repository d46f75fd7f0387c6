#include "stores/huggingface/local_dir.h"

#include <map>
#include <set>

#include "base/text.h"
#include "hubs/hub.h"
#include "stores/files/listed_files.h"
#include "stores/files/moved_files.h"
#include "stores/huggingface/hub.h"
#include "stores/huggingface/readers.h"
#include "stores/huggingface/tree.h"
#include "stores/model_files.h"
#include "stores/sets.h"

namespace blobcheck::stores::huggingface {
namespace {

constexpr std::string_view kRecordsParent = ".cache/huggingface";
constexpr std::string_view kDownloads = ".cache/huggingface/download";
constexpr std::string_view kMetadataSuffix = ".metadata";

std::vector<Step> steps_to_refetch(const std::string& file, const std::string& commit,
                                   const Path& root) {
  return {{Step::Purpose::prepare,
           {"blobcheck", "repair", "--kind", "huggingface", "--quarantine"},
           "If you have a Hugging Face cache, repair it first, because a download copies files "
           "from it without checking them:"},
          {Step::Purpose::refetch,
           download_command("ORG/NAME", file, {"--revision", commit, "--local-dir", root.string()}),
           "Download the same revision again. This directory does not record its repo, so replace "
           "ORG/NAME with it:"}};
}

// Nothing if the path is no record.
std::optional<StorePath> file_recorded_in(const StorePath& path) {
  const std::string name = path.name();
  if (!name.ends_with(kMetadataSuffix) || is_junk(name)) {
    return std::nullopt;
  }
  const std::string stem = name.substr(0, name.size() - kMetadataSuffix.size());
  if (!is_plain_name(stem)) {
    return std::nullopt;
  }
  return (path.parent() / stem).within(StorePath(kDownloads));
}

class LocalDirReader {
 public:
  explicit LocalDirReader(Builder& builder) : builder_(builder) {}

  void read() {
    builder_.walk(StorePath(kDownloads), {},
                  [&](const StorePath& path, const platform::Entry& entry) {
                    if (entry.name.ends_with(".incomplete")) {
                      builder_.note_partial(path);
                      is_downloading_ |= is_being_written(builder_.path_to(path));
                    } else if (const auto file = file_recorded_in(path)) {
                      read_record(path, *file);
                    }
                  });
    look_for_moved_files();
    const std::set<StorePath> plain = add_sealed_directory();
    for (const StorePath& directory : directories_) {
      for (const platform::Entry& entry : builder_.list(directory)) {
        const StorePath path = directory / entry.name;
        if (!files_.contains(path) && !directories_.contains(path) && !plain.contains(path) &&
            !(directory.is_top() && (entry.name == ".cache" || belongs_to_cache(entry.name)))) {
          add_unrecorded(path, entry);
        }
      }
    }
    point_out_files_sealed_above();
    const std::vector<FileSet> sets = find_sets(builder_, files_, {});
    describe_external_data(builder_, sets);
    mark_as_companions(builder_, companions_among(files_));
    for (const FileSet& set : sets) {
      for (const StorePath& part : set.absent) {
        add_absent_part(set, part);
      }
    }
  }

 private:
  void look_for_moved_files() {
    files::MovedFiles moved(builder_, [&](const StorePath& path) { return files_.contains(path); });
    for (Blob& blob : builder_.inventory().blobs) {
      if (blob.plain && builder_.is_absent(blob.path)) {
        PlainFile file = *blob.plain;
        moved.look_for(blob.path, file);
        blob.plain = std::make_shared<const PlainFile>(std::move(file));
      }
    }
  }

  // Returns the paths that it has dealt with, and their directories.
  std::set<StorePath> add_sealed_directory() {
    const StorePath list(kSealedListName);
    if (builder_.is_absent(list) || !may_have_sealed_files(builder_.root(), builder_.stop())) {
      return {};
    }
    files::DirectoryContents contents;
    files::walk_plain_directories(builder_, files::Reach::everywhere, contents);
    leave_out_downloads(builder_.root(), contents);
    Inventory& inventory = builder_.inventory();
    StoreAdvice advice = inventory.advice;
    files::add_plain_files(builder_, contents,
                           {.is_beside_store = true, .ignores_lists_above = true});
    advice.deleted_plain_file = inventory.advice.deleted_plain_file;
    advice.bad_manifest += ' ' + inventory.advice.bad_manifest;
    inventory.advice = std::move(advice);
    inventory.quarantine_parents.emplace_back();

    std::set<StorePath> paths{list};
    const auto add = [&](const auto& file) {
      for (StorePath path = file.path; paths.insert(path).second;) {
        path = path.parent();
      }
    };
    std::ranges::for_each(inventory.blobs, add);
    std::ranges::for_each(inventory.undigested, add);
    return paths;
  }

  // Their notices would say that they have no digest.
  void point_out_files_sealed_above() {
    for (UndigestedFile& file : builder_.inventory().undigested) {
      const Path path = builder_.path_to(file.path);
      const auto info =
          file.kind == FindingKind::not_checked ? platform::info_if_known(path) : std::nullopt;
      if (info && !builder_.recorded().earlier_records(file.path, info->identity).empty()) {
        file.message = fmt::format(
            "{} was sealed, and is verified by a check of the directory that has its {}", path,
            kSealedListName);
      }
    }
  }

  void add_unrecorded(const StorePath& path, const platform::Entry& entry) {
    if (!builder_.is_directory(path.parent(), entry) && is_model_file(builder_, path)) {
      files_.emplace(path, std::nullopt);
      builder_.inventory().undigested.push_back(
          {.path = path,
           .format = format_promised_by(entry.name),
           .uses = {{builder_.add_referrer({.path = path}), "model"}},
           .kind = FindingKind::not_checked,
           .message = unverified_model_file(builder_.path_to(path)),
           .quarantine_parent = StorePath(kRecordsParent)});
    } else {
      builder_.note(FindingKind::stray, path, "no download recorded it, so it was not checked");
    }
  }

  void add_absent_part(const FileSet& set, const StorePath& part) {
    const auto recorded = commit_of_.find(set.index.value_or(set.present.front()));
    const std::string commit = recorded == commit_of_.end() ? "" : recorded->second;
    const Tree* const tree = commit.empty() ? nullptr : trees_.read(commit);
    const bool is_published = tree == nullptr || tree->contains(part.text());
    if (tree != nullptr && is_published && !is_downloading_ && add_file(part, part, commit, {})) {
      builder_.find_blob(part)->is_absent_part = true;
      return;
    }
    Referrer referrer{.path = part, .file = FileName{part.text(), commit}};
    if (!commit.empty() && is_published) {
      referrer.recovery =
          recovery_by({.refetch = steps_to_refetch(part.text(), commit, builder_.root())});
    }
    UndigestedFile file{.path = part,
                        .uses = {{builder_.add_referrer(std::move(referrer)), part.text()}},
                        .quarantine_parent = StorePath(kRecordsParent)};
    const AbsentPart state = is_downloading_ ? AbsentPart::may_be_arriving : AbsentPart::missing;
    mark_as_absent_part(file, set, is_published ? state : AbsentPart::never_published);
    builder_.inventory().undigested.push_back(std::move(file));
  }

  // Three lines: the commit, the ETag and a time.
  void read_record(const StorePath& record, const StorePath& file) {
    files_.emplace(file, std::nullopt);
    for (StorePath directory = file.parent(); directories_.insert(directory).second;) {
      directory = directory.parent();
    }
    const auto text = builder_.read_metadata(record, {});
    const auto lines = split(text ? *text : std::string_view(), '\n');
    const bool is_valid =
        lines.size() >= 2 && is_commit(trimmed(lines[0])) && !trimmed(lines[1]).empty();
    if (text && !is_valid) {
      builder_.note_invalid(record, "it does not contain a commit and an ETag", {});
    }
    if (!(is_valid && add_file(record, file, std::string(trimmed(lines[0])), trimmed(lines[1]))) &&
        builder_.examine(file, {})) {
      builder_.inventory().undigested.push_back(
          {.path = file,
           .format = format_promised_by(file.name()),
           .uses = {{builder_.add_referrer({.path = record})}},
           .message = "its download record has no digest, so its content was not verified",
           .is_recorded = true,
           .quarantine_parent = StorePath(kRecordsParent)});
    }
  }

  bool add_file(const StorePath& record, const StorePath& file, const std::string& commit,
                std::string_view etag) {
    commit_of_.emplace(file, commit);
    const Tree* const tree = trees_.read(commit);
    const TreeEntry listed =
        tree != nullptr && tree->contains(file.text()) ? tree->at(file.text()) : TreeEntry();
    std::optional<Digest> digest = digest_of_etag(etag);
    if (listed.digest && (!digest || listed.goes_by(etag))) {
      digest = listed.digest;
    }
    if (!digest) {
      trees_.note_if_unreadable(commit);
      return false;
    }
    const auto size = digest == listed.digest ? listed.size : std::nullopt;
    PlainFile plain = builder_.recorded().plain_file(file, *digest, builder_.path_to(record),
                                                     StorePath(kRecordsParent));
    Recovery recovery{
        .origin = plain.provenance ? hubs::origin_of(*plain.provenance) : std::nullopt,
        .refetch = steps_to_refetch(file.text(), commit, builder_.root())};
    const std::size_t referrer =
        builder_.add_referrer({.path = size ? trees_.path_of(commit) : record,
                               .file = FileName{file.text(), commit},
                               .recovery = recovery_by(std::move(recovery))});
    builder_.note_if_it_leads_out(file);
    Blob& blob = builder_.blob(file, *digest);
    files_.insert_or_assign(file, digest);
    blob.format = format_promised_by(file.name());
    blob.quarantine_parent = StorePath(kRecordsParent);
    blob.plain = std::make_shared<const PlainFile>(std::move(plain));
    if (trees_.is_unreadable(commit) && may_be_another_hash(*digest, builder_.path_to(file))) {
      blob.unreadable_record = trees_.unreadable_file(commit);
    }
    blob.uses.push_back({referrer, file.text(), size});
    return true;
  }

  Builder& builder_;
  KnownFiles files_;
  std::map<StorePath, std::string> commit_of_;
  bool is_downloading_ = false;
  std::set<StorePath> directories_{StorePath()};
  TreeDirectory trees_{builder_, StorePath(kRecordsParent) / "trees", {}};
};

}  // namespace

bool is_local_dir(const Path& directory) {
  return platform::is_directory(StorePath(kDownloads).under(directory));
}

bool may_have_sealed_files(const Path& directory, const StopCondition& stop) {
  return is_local_dir(directory) && !is_downloaded(directory, StorePath(kSealedListName)) &&
         !is_hub_cache(directory, stop) &&
         store_at(directory, stop).value_or(Recognised()).kind == kind_named("huggingface");
}

bool is_downloaded(const Path& root, const StorePath& file) {
  for (StorePath directory = file; !directory.is_top();) {
    directory = directory.parent();
    const std::string inner = file.within(directory).value().text() + std::string(kMetadataSuffix);
    if (!platform::is_absent((directory / kDownloads / inner).under(root))) {
      return true;
    }
  }
  return false;
}

void leave_out_downloads(const Path& root, files::DirectoryContents& contents) {
  std::erase_if(contents.files, [&](const auto& file) { return is_downloaded(root, file.first); });
  std::erase_if(contents.companions,
                [&](const StorePath& path) { return is_downloaded(root, path); });
}

void read_local_dir(Builder& builder) {
  Inventory& inventory = builder.inventory();
  inventory.quarantine_parents.emplace_back(kRecordsParent);
  inventory.lock_directory = StorePath(kRecordsParent) / kOwnDirectory;
  LocalDirReader(builder).read();
}

}  // namespace blobcheck::stores::huggingface
