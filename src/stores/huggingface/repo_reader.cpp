#include "stores/huggingface/repo_reader.h"

#include <fmt/core.h>

#include <set>

#include "io/paths.h"
#include "model/text.h"
#include "stores/huggingface/tree.h"

namespace blobcheck::stores::huggingface {
namespace {

// One file of one snapshot.
struct SnapshotFile {
  std::string commit;
  std::string name;  // Within the snapshot.
  std::string path;
  const TreeEntry* entry = nullptr;
};

class RepoReader {
 public:
  RepoReader(Builder& builder, const Hub& hub, const Repo& repo)
      : builder_(builder),
        hub_(hub),
        repo_(repo),
        blob_folder_(join_path(repo.folder, "blobs")),
        has_quarantine_(io::is_folder(builder.path_to(join_path(repo.folder, kOwnFolder)))) {}

  void read() {
    builder_.walk(join_path(repo_.folder, "refs"), repo_.name,
                  [&](const std::string& path, const io::Entry& entry) { read_ref(path, entry); });
    const std::string snapshots = join_path(repo_.folder, "snapshots");
    for (const io::Entry& entry : builder_.list(snapshots, repo_.name)) {
      if (builder_.is_folder(snapshots, entry)) {
        read_snapshot(join_path(snapshots, entry.name), entry.name);
      } else {
        builder_.note_stray(join_path(snapshots, entry.name));
      }
    }
    for (const io::Entry& entry : builder_.list(blob_folder_, repo_.name)) {
      if (!linked_blobs_.contains(entry.name)) {
        add_unlinked_blob(entry.name);
      }
    }
  }

 private:
  [[nodiscard]] std::string tree_path(const std::string& commit) const {
    return fmt::format("{}/trees/{}.json", repo_.folder, commit);
  }

  void read_ref(const std::string& path, const io::Entry& entry) {
    if (is_litter(entry.name) || entry.name.ends_with(".tmp")) {
      builder_.note_stray(path);
    } else if (const auto text = builder_.read_metadata(path, repo_.name);
               text && !is_commit(trimmed(*text))) {
      builder_.note_invalid(path, "it does not hold a commit's hash", repo_.name);
    }
  }

  void read_snapshot(const std::string& folder, const std::string& commit) {
    const std::optional<Tree> tree = read_tree(builder_, tree_path(commit), repo_.name);
    builder_.walk(folder, repo_.name, [&](const std::string& path, const io::Entry& entry) {
      SnapshotFile file{commit, path.substr(folder.size() + 1), path};
      file.entry = tree && tree->contains(file.name) ? &tree->at(file.name) : nullptr;
      if (const auto target =
              entry.type == io::FileType::link ? blob_linked_by(path) : std::nullopt) {
        add_linked_file(file, *target);
      } else if (file.entry == nullptr && entry.type != io::FileType::link &&
                 (tree || is_litter(entry.name))) {
        builder_.note_stray(path);
      } else {
        add_plain_file(file);
      }
    });
    if (tree && has_quarantine_) {
      add_files_not_here(folder, commit, *tree);
    }
  }

  // The name in this repo's blobs/ that a link leads to, whether or not that is there.
  [[nodiscard]] std::optional<std::string> blob_linked_by(const std::string& path) const {
    const auto target = io::link_destination(builder_.path_to(path));
    if (target && parent_of(*target) == resolved_blob_folder_) {
      return base_name(*target);
    }
    return std::nullopt;
  }

  // Moving only a link into the shared store would leave the bad bytes to be linked again.
  Blob& blob_named(const std::string& name, const Digest& digest) {
    std::string path = join_path(blob_folder_, name);
    const auto target = io::link_destination(builder_.path_to(path));
    const auto shared = target
                            ? io::path_below(io::resolved_path(builder_.path_to("blobs")), *target)
                            : std::nullopt;
    if (shared) {
      const Blob* const known = builder_.find_blob("blobs/" + *shared);
      path = known == nullptr || known->digest == digest ? "blobs/" + *shared : path;
    } else if (target && builder_.find_blob(path) == nullptr) {
      builder_.note_if_it_leads_out(path);
    }
    return blob_at(path, digest);
  }

  Blob& blob_at(const std::string& path, const Digest& digest) {
    Blob& blob = builder_.blob(path, digest);
    blob.quarantine_parent = repo_.folder;
    return blob;
  }

  Use use_by(const SnapshotFile& file) {
    Referrer referrer = hub_.referrer(repo_, file.commit, file.name, builder_.inventory().root);
    referrer.path = file.entry != nullptr ? tree_path(file.commit) : file.path;
    return {builder_.add_referrer(std::move(referrer)), file.name,
            file.entry != nullptr ? file.entry->size : std::nullopt};
  }

  void add_linked_file(SnapshotFile file, const std::string& blob_name) {
    linked_blobs_.insert(blob_name);
    std::optional<Digest> digest = digest_of_etag(blob_name);
    if (const auto listed = file.entry != nullptr ? file.entry->digest : std::nullopt) {
      if (!digest || blob_name == file.entry->blob_id) {
        digest = listed;
      } else if (digest->algorithm == listed->algorithm && digest != listed) {
        builder_.note_invalid(
            file.path,
            fmt::format("it is a link to the blob {}, but this revision's {} is {}", blob_name,
                        file.name, listed->hex),
            repo_.name);
        file.entry = nullptr;
      }
    }
    if (!digest) {
      note_undigested(file, join_path(blob_folder_, blob_name));
      return;
    }
    const Use use = use_by(file);
    blob_named(blob_name, *digest).uses.push_back(use);
  }

  // In a cache without links, or a link that leads somewhere else than to a blob.
  void add_plain_file(const SnapshotFile& file) {
    builder_.note_if_it_leads_out(file.path);
    if (file.entry == nullptr || !file.entry->digest) {
      note_undigested(file, file.path);
      return;
    }
    const Use use = use_by(file);
    blob_at(file.path, *file.entry->digest).uses.push_back(use);
  }

  void note_undigested(const SnapshotFile& file, const std::string& path) {
    if (!undigested_.insert(path).second) {
      return;
    }
    if (builder_.look_at(path, repo_.name)) {
      builder_
          .note(FindingKind::no_digest, path, "nothing in the cache says what its digest should be",
                repo_.name)
          .files = {fmt::format("{} at {}", file.name, file.commit)};
    } else if (io::obstacle_on(builder_.path_to(path)) == builder_.path_to(path)) {
      builder_.note_invalid(file.path, "it is a link that leads to no file", repo_.name);
    }
  }

  void add_files_not_here(const std::string& folder, const std::string& commit, const Tree& tree) {
    for (const auto& [name, entry] : tree) {
      const SnapshotFile file{commit, name, join_path(folder, name), &entry};
      if (entry.digest && !io::link_target(builder_.path_to(file.path)) &&
          builder_.find_blob(file.path) == nullptr) {
        builder_.inventory().never_fetched.push_back(
            {*entry.digest, file.path, {use_by(file)}, repo_.folder});
      }
    }
  }

  void add_unlinked_blob(const std::string& name) {
    const std::string path = join_path(blob_folder_, name);
    if (const auto digest = digest_of_etag(name)) {
      blob_named(name, *digest);
      return;
    }
    builder_.inventory().loose_files.push_back(path);
    if (name.ends_with(".incomplete")) {
      builder_.note_partial(path);
    } else if (is_litter(name) || name.find('.') != std::string::npos) {
      builder_.note_stray(path);
    } else {
      builder_.note(FindingKind::no_digest, path, "its name is a server's ETag, and no digest",
                    repo_.name);
    }
  }

  Builder& builder_;
  const Hub& hub_;
  const Repo& repo_;
  const std::string blob_folder_;
  const std::string resolved_blob_folder_ = io::resolved_path(builder_.path_to(blob_folder_));
  const bool has_quarantine_;
  std::set<std::string> linked_blobs_;
  std::set<std::string> undigested_;
};

}  // namespace

bool is_litter(std::string_view name) {
  return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
         name == ".directory" || name.starts_with("._") || name.ends_with('~');
}

void read_repo(Builder& builder, const Hub& hub, const Repo& repo) {
  builder.add_model(repo.name);
  RepoReader(builder, hub, repo).read();
}

}  // namespace blobcheck::stores::huggingface
