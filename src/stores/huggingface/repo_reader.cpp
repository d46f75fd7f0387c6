#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/system.h"
#include "platform/paths.h"
#include "platform/symlink_reader.h"
#include "stores/huggingface/readers.h"
#include "stores/huggingface/tree.h"
#include "stores/model_files.h"
#include "stores/sets.h"

namespace blobcheck::stores::huggingface {
namespace {

// One file of one snapshot.
struct SnapshotFile {
  const std::string& commit;
  std::string name;  // Within the snapshot.
  StorePath path;
  const TreeEntry* entry = nullptr;
};

const TreeEntry* entry_in(const Tree* tree, const std::string& name) {
  if (tree == nullptr) {
    return nullptr;
  }
  const auto found = tree->find(name);
  return found == tree->end() ? nullptr : &found->second;
}

struct ListedBlob : platform::Entry {
  bool is_linked = false;
};

class RepoReader {
 public:
  RepoReader(Builder& builder, const Hub& hub, const Repo& repo)
      : builder_(builder),
        hub_(hub),
        repo_(repo),
        blob_directory_(repo.directory / "blobs"),
        has_quarantine_(platform::is_directory(builder.path_to(repo.directory / kOwnDirectory))) {}

  void read() {
    const StorePath snapshots = repo_.directory / "snapshots";
    std::vector<std::string> commits;
    for (const platform::Entry& entry : builder_.list(snapshots, repo_.name)) {
      if (builder_.is_directory(snapshots, entry)) {
        commits.push_back(entry.name);
        trees_.read(entry.name);
        builder_.add_model(repo_.name)
            .revisions.push_back(
                {entry.name, entry.name, {snapshots / entry.name, trees_.path_of(entry.name)}});
      } else {
        builder_.note_stray(snapshots / entry.name);
      }
    }
    // Revisions share blobs, so any tree may be the one that explains a blob's name.
    trees_.read_the_rest();
    read_refs(builder_, repo_, commits);
    for (platform::Entry& entry : builder_.list(blob_directory_, repo_.name)) {
      const bool is_partial = is_partial_download(entry.name);
      is_downloading_ |=
          is_partial && is_being_written(builder_.path_to(blob_directory_ / entry.name));
      keeps_blobs_ |= !is_partial && !is_junk(entry.name);
      listed_blobs_.push_back({std::move(entry)});
    }
    for (const std::string& commit : commits) {
      read_snapshot(snapshots / commit, commit);
    }
    for (const ListedBlob& blob : listed_blobs_) {
      builder_.stop_if_overdue();
      if (!blob.is_linked) {
        add_unlinked_blob(blob);
      }
    }
    add_unlinked_payloads();
  }

 private:
  void read_snapshot(const StorePath& directory, const std::string& commit) {
    const Tree* const tree = trees_.read(commit);
    bool has_symlinks = false;
    bool has_files = false;
    const std::size_t earlier_findings = builder_.inventory().findings.size();
    KnownFiles known;
    builder_.walk(directory, repo_.name, [&](const StorePath& path, const platform::Entry& entry) {
      SnapshotFile file{commit, path.text().substr(directory.text().size() + 1), path};
      file.entry = entry_in(tree, file.name);
      has_files |= !is_junk(entry.name) || file.entry != nullptr;
      keeps_blobs_ |= entry.type == FileType::symlink;
      if (const auto target =
              entry.type == FileType::symlink ? blob_linked_by(path, entry.name) : std::nullopt) {
        has_symlinks = true;
        known.emplace_hint(known.end(), path, add_linked_file(std::move(file), *target));
      } else if (file.entry == nullptr && entry.type != FileType::symlink &&
                 (tree != nullptr || is_junk(entry.name))) {
        add_stray(file);
      } else {
        known.emplace(path, add_plain_file(file));
      }
    });
    const auto news = std::span(builder_.inventory().findings).subspan(earlier_findings);
    if (!has_files && std::ranges::count(news, FindingKind::unreadable, &Finding::kind) == 0) {
      note_empty_snapshot(directory, commit);
    }
    const std::vector<FileSet> sets = find_sets(builder_, known, repo_.name);
    describe_external_data(builder_, sets);
    describe_model(known, commit);
    for (const FileSet& set : sets) {
      for (const StorePath& part : set.absent) {
        add_absent_part(set, {commit, part.within(directory).value().text(), part}, tree);
      }
    }
    if (tree != nullptr && has_quarantine_) {
      add_files_not_here(directory, commit, *tree);
    } else if (has_quarantine_ && !has_symlinks) {
      // A plain file that was moved aside leaves no other trace.
      trees_.note_if_unreadable(commit);
    }
  }

  void describe_model(const KnownFiles& files, const std::string& commit) {
    std::vector<StorePath> companions = companions_among(files);
    for (StorePath& path : companions) {
      if (const auto stored = stored_as_.find(path); stored != stored_as_.end()) {
        path = stored->second;
      }
    }
    mark_as_companions(builder_, companions);
    stored_as_.clear();
    if (files.empty() || !repo_.directory.text().starts_with("models--") ||
        std::ranges::any_of(files, [](const auto& file) {
          return may_hold_weights(file.first.split_at_name().second);
        })) {
      return;
    }
    for (Revision& revision : builder_.add_model(repo_.name).revisions) {
      revision.lacks_weights |= revision.name == commit;
    }
  }

  void note_where_stored(const SnapshotFile& file, const StorePath& path) {
    if (is_named_as_companion(file.path.split_at_name().second)) {
      stored_as_.emplace(file.path, path);
    }
  }

  // `hf` makes a snapshot's directory only for a file that it is about to put there.
  void note_empty_snapshot(const StorePath& directory, const std::string& commit) {
    builder_.leave_uses_unknown();
    if (is_downloading_) {
      builder_.note(FindingKind::unstable, directory,
                    "this snapshot has no files yet, and a download is in progress; "
                    "check again when it has finished",
                    repo_.name);
      return;
    }
    builder_.note(
        FindingKind::missing, directory,
        fmt::format("this snapshot has no files, as after a copy that dropped symlinks or "
                    "an interrupted download; download revision {} of {} again, which "
                    "reuses the blobs that are here",
                    commit, repo_.name),
        repo_.name);
  }

  // People quantize a model where it lies.
  void add_stray(const SnapshotFile& file) {
    if (!is_model_file(builder_, file.path)) {
      builder_.note_stray(file.path);
      return;
    }
    builder_.inventory().undigested.push_back(
        {.path = file.path,
         .format = format_promised_by(file.path.name()),
         .uses = {use_by(file)},
         .kind = FindingKind::not_checked,
         .message = unverified_model_file(builder_.path_to(file.path)),
         .is_surely_model = true,
         .quarantine_parent = repo_.directory});
  }

  [[nodiscard]] std::optional<Digest> digest_of_blob(const std::string& name) const {
    const auto listed = trees_.large_files().find(name);
    return listed == trees_.large_files().end() ? digest_of_etag(name) : listed->second;
  }

  void note_uncertain_name(Blob& blob, const std::string& name, const std::string& commit) {
    auto unreadable = trees_.unreadable_file(commit);
    // A shared payload has the Xet hash for its name, so a symlink with another name has not.
    if (unreadable && !trees_.large_files().contains(name) && blob.path.name() == name &&
        may_be_another_hash(blob.digest, builder_.path_to(blob.path))) {
      blob.unreadable_record = std::move(unreadable);
    }
  }

  // The name in this repo's blobs/ that a symlink leads to, whether or not that is there.
  std::optional<std::string> blob_linked_by(const StorePath& path, const std::string& name) {
    const std::string_view directory(path.text().data(), path.text().size() - name.size());
    if (!symlinks_ || directory != directory_of_symlinks_) {
      symlinks_.emplace(builder_.path_to(path.parent()));
      directory_of_symlinks_ = directory;
    }
    const auto* const target = symlinks_->destination_of(name);
    if (target != nullptr && target->directory.native() == resolved_blob_directory_.native()) {
      return target->name;
    }
    return std::nullopt;
  }

  // Null if the listing of blobs/ lacked it.
  ListedBlob* listed_blob(const std::string& name) {
    const auto found = std::ranges::lower_bound(listed_blobs_, name, {}, &ListedBlob::name);
    return found != listed_blobs_.end() && found->name == name ? &*found : nullptr;
  }

  // Most caches have none, and resolving it costs a call for each directory above.
  const Path& resolved_shared_directory() {
    if (!resolved_shared_directory_) {
      resolved_shared_directory_ = platform::resolved_path(builder_.path_to("blobs"));
    }
    return *resolved_shared_directory_;
  }

  // Moving only a symlink into the shared store would leave the bad bytes to be linked again.
  Blob& blob_named(const std::string& name, const Digest& digest, const ListedBlob* listed) {
    StorePath path = blob_directory_ / name;
    if (listed != nullptr && listed->type != FileType::symlink) {
      return blob_at(path, digest);
    }
    const auto target = platform::link_destination(builder_.path_to(path));
    const auto shared =
        target ? StorePath::within(resolved_shared_directory(), *target) : std::nullopt;
    if (shared && !shared->is_top()) {
      const StorePath payload = StorePath("blobs") / shared->text();
      const Blob* const known = builder_.find_blob(payload);
      path = known == nullptr || known->digest == digest ? payload : path;
    } else if (target && builder_.find_blob(path) == nullptr) {
      builder_.note_if_it_leads_out(path);
    }
    return blob_at(path, digest);
  }

  Blob& blob_at(const StorePath& path, const Digest& digest) {
    Blob& blob = builder_.blob(path, digest);
    blob.quarantine_parent = repo_.directory;
    return blob;
  }

  std::shared_ptr<const Recovery> recovery_for(const SnapshotFile& file) {
    const bool has_dash = file.name.starts_with('-');
    auto& recovery = recoveries_[file.commit].at(has_dash ? 1 : 0);
    if (!recovery) {
      recovery = recovery_by(hub_.recovery(repo_, file.commit, has_dash, builder_.root()));
    }
    return recovery;
  }

  Use use_by(const SnapshotFile& file) {
    Referrer referrer{repo_.name, file.entry != nullptr ? trees_.path_of(file.commit) : file.path,
                      FileName{file.name, file.commit}, recovery_for(file)};
    return {builder_.add_referrer(std::move(referrer)), file.name,
            file.entry != nullptr ? file.entry->size : std::nullopt};
  }

  void add_use(Blob& blob, const SnapshotFile& file) {
    blob.uses.push_back(use_by(file));
    note_where_stored(file, blob.path);
    blob.format = blob.format ? blob.format : format_promised_by(file.path.name());
  }

  // These two give the file's digest, if it has one.
  std::optional<Digest> add_linked_file(SnapshotFile file, const std::string& blob_name) {
    ListedBlob* const in_directory = listed_blob(blob_name);
    if (in_directory != nullptr) {
      in_directory->is_linked = true;
    }
    std::optional<Digest> digest = digest_of_blob(blob_name);
    if (const auto listed = file.entry != nullptr ? file.entry->digest : std::nullopt) {
      if (!digest || file.entry->goes_by(blob_name)) {
        digest = listed;
      } else if (digest->algorithm == listed->algorithm && digest != listed) {
        builder_.note_invalid(
            file.path,
            fmt::format(
                "it is a symlink to the blob {}, but this revision's {} should be the blob {}",
                blob_name, file.name, listed->hex),
            repo_.name);
        file.entry = nullptr;
      }
    }
    if (!digest) {
      note_undigested(file, blob_directory_ / blob_name);
      return std::nullopt;
    }
    Blob& blob = blob_named(blob_name, *digest, in_directory);
    add_use(blob, file);
    if (file.entry == nullptr) {
      note_uncertain_name(blob, blob_name, file.commit);
    }
    return digest;
  }

  // In a cache without symlinks, or a symlink that leads somewhere else than to a blob.
  std::optional<Digest> add_plain_file(const SnapshotFile& file) {
    builder_.note_if_it_leads_out(file.path);
    auto digest = file.entry != nullptr ? file.entry->digest : std::nullopt;
    digest = digest ? digest : digest_in_dangling_symlink(file.path);
    digest = digest ? digest : digest_recorded_by_copy(file.path);
    if (!digest) {
      note_undigested(file, file.path);
      return std::nullopt;
    }
    Blob& blob = blob_at(file.path, *digest);
    add_use(blob, file);
    blob.symlink_target = symlink_target_of(file.path, *digest);
    return digest;
  }

  // `copy` cannot write a tree for these, since hf would take it for the list of all the files.
  std::optional<Digest> digest_recorded_by_copy(const StorePath& path) {
    return has_quarantine_ ? builder_.recorded().plain_digest(repo_.directory, path) : std::nullopt;
  }

  // An absolute symlink dangles when the cache is moved, and still ends in its blob's name.
  [[nodiscard]] std::optional<Digest> digest_in_dangling_symlink(const StorePath& path) const {
    const auto target = platform::link_target(builder_.path_to(path));
    if (!target || target->parent_path().filename() != "blobs" ||
        platform::info_if_known(builder_.path_to(path))) {
      return std::nullopt;
    }
    return digest_of_blob(target->filename().string());
  }

  // Few users of Windows may make a symlink, so there only a symlink is replaced by one.
  [[nodiscard]] std::optional<StorePath> symlink_target_of(const StorePath& file,
                                                           const Digest& digest) const {
    const bool is_for_symlink =
        keeps_blobs_ && (!kIsWindows || platform::link_target(builder_.path_to(file)));
    return is_for_symlink ? std::optional(blob_directory_ / digest.hex) : std::nullopt;
  }

  void add_absent_part(const FileSet& set, SnapshotFile file, const Tree* tree) {
    file.entry = entry_in(tree, file.name);
    if (!is_downloading_ && file.entry != nullptr && file.entry->digest) {
      Blob& blob = blob_at(file.path, *file.entry->digest);
      add_use(blob, file);
      blob.symlink_target = symlink_target_of(file.path, blob.digest);
      blob.is_absent_part = true;
      return;
    }
    UndigestedFile part{
        .path = file.path, .uses = {use_by(file)}, .quarantine_parent = repo_.directory};
    if (tree != nullptr && file.entry == nullptr) {
      auto& recovery = builder_.inventory().referrers.back().recovery;
      recovery = recovery_by(
          {.origin = recovery->origin, .file_name_argument = recovery->file_name_argument});
      mark_as_absent_part(part, set, AbsentPart::never_published);
    } else if (is_downloading_) {
      mark_as_absent_part(part, set, AbsentPart::may_be_arriving);
    } else {
      mark_as_absent_part(part, set, AbsentPart::missing);
      if (keeps_blobs_) {
        part.once_known = std::make_shared<Blob>(Blob{.path = file.path,
                                                      .uses = part.uses,
                                                      .quarantine_parent = repo_.directory,
                                                      .symlink_target = blob_directory_});
      }
    }
    builder_.inventory().undigested.push_back(std::move(part));
  }

  void note_undigested(const SnapshotFile& file, const StorePath& path) {
    trees_.note_if_unreadable(file.commit);
    note_where_stored(file, path);
    std::vector<UndigestedFile>& all = builder_.inventory().undigested;
    if (const auto known = undigested_.find(path); known != undigested_.end()) {
      all[known->second].uses.push_back(use_by(file));
    } else if (builder_.examine(path, repo_.name)) {
      undigested_.emplace(path, all.size());
      all.push_back({.path = path,
                     .format = format_promised_by(file.path.name()),
                     .uses = {use_by(file)},
                     .message = "the cache has no digest for it, so its content was not verified",
                     .is_recorded = true,
                     .quarantine_parent = repo_.directory});
    } else if (builder_.obstacle_on(path) == path) {
      builder_.note_invalid(file.path, "it is a symlink whose target does not exist", repo_.name);
    }
  }

  void add_files_not_here(const StorePath& directory, const std::string& commit, const Tree& tree) {
    for (const auto& [name, entry] : tree) {
      builder_.stop_if_overdue();
      const SnapshotFile file{commit, name, directory / name, &entry};
      if (entry.digest && !platform::link_target(builder_.path_to(file.path)) &&
          builder_.find_blob(file.path) == nullptr) {
        builder_.inventory().never_fetched.push_back(
            {.digest = *entry.digest,
             .path = file.path,
             .uses = {use_by(file)},
             .quarantine_parent = repo_.directory,
             .symlink_target = symlink_target_of(file.path, *entry.digest)});
      }
    }
  }

  void add_unlinked_blob(const ListedBlob& listed) {
    const std::string& name = listed.name;
    const StorePath path = blob_directory_ / name;
    if (const auto digest = digest_of_blob(name)) {
      note_uncertain_name(blob_named(name, *digest, &listed), name, {});
      return;
    }
    builder_.inventory().loose_files.push_back(path);
    if (is_partial_download(name)) {
      builder_.note_partial(path);
    } else if (is_junk(name) || name.find('.') != std::string::npos) {
      builder_.note_stray(path);
    } else {
      builder_.note(FindingKind::no_digest, path,
                    "it was not verified: its name is a server's ETag, not a digest", repo_.name);
      builder_.add_model(repo_.name).revisions.push_back({.paths = {path}});
    }
  }

  // Shared payloads that a tree lists by their Xet hash, whether or not a symlink leads there.
  void add_unlinked_payloads() {
    if (!platform::is_directory(builder_.path_to("blobs"))) {
      return;
    }
    for (const auto& [etag, digest] : trees_.large_files()) {
      builder_.stop_if_overdue();
      if (!Digest::from_hex(Algorithm::sha256, etag)) {
        continue;
      }
      const StorePath path = StorePath("blobs") / etag.substr(0, 2) / etag;
      if (builder_.find_blob(path) == nullptr &&
          platform::is_regular_file(builder_.path_to(path))) {
        blob_at(path, digest);
      }
    }
  }

  Builder& builder_;
  const Hub& hub_;
  const Repo& repo_;
  const StorePath blob_directory_;
  const Path resolved_blob_directory_ = platform::resolved_path(builder_.path_to(blob_directory_));
  std::optional<Path> resolved_shared_directory_;
  const bool has_quarantine_;
  TreeDirectory trees_{builder_, repo_.directory / "trees", repo_.name};
  std::map<std::string, std::array<std::shared_ptr<const Recovery>, 2>> recoveries_;  // By commit.
  std::vector<ListedBlob> listed_blobs_;  // Sorted by name.
  std::optional<platform::SymlinkReader> symlinks_;
  std::string directory_of_symlinks_;
  std::map<StorePath, std::size_t> undigested_;  // Indexes into the inventory's list.
  std::map<StorePath, StorePath> stored_as_;  // For the JSON and tokenizer files of one snapshot.
  bool keeps_blobs_ = false;                  // False in a cache without symlinks.
  bool is_downloading_ = false;
};

}  // namespace

bool is_junk(std::string_view name) {
  return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
         name == ".directory" || name.starts_with("._") || name.ends_with('~');
}

void read_repo(Builder& builder, const Hub& hub, const Repo& repo) {
  builder.add_model(repo.name);
  RepoReader(builder, hub, repo).read();
}

}  // namespace blobcheck::stores::huggingface
