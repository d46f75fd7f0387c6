#include <algorithm>

#include "stores/builder.h"
#include "stores/huggingface/readers.h"

namespace blobcheck::stores::huggingface {
namespace {

// A shared payload is named by a Xet hash, so only a repo's link to it says what it should hold.
void note_unlinked_payloads(Builder& builder) {
  builder.walk("blobs", {}, [&](const StorePath& path, const platform::Entry& entry) {
    if (Digest::from_hex(Algorithm::sha256, entry.name) && builder.find_blob(path) == nullptr) {
      builder.note(FindingKind::no_digest, path,
                   "it was not checked: no repo links to this shared file, and its own name is not "
                   "a SHA-256");
    }
  });
}

// An entry at the top of the cache.
struct TopEntry {
  StorePath path;
  std::optional<Repo> repo;  // Nothing for a stray.
};

void read_entry(Builder& builder, const Hub& hub, const TopEntry& entry) {
  if (!entry.repo) {
    builder.note_stray(entry.path);
    return;
  }
  builder.note_if_it_leads_out(entry.path);
  (void)builder.list(entry.path, entry.repo->name);  // Reports it if it is unreadable or dangling.
  read_repo(builder, hub, *entry.repo);
}

void read_entries(Builder& builder, const Hub& hub, const std::vector<TopEntry>& entries) {
  read_in_parts(builder, entries.size(), "blobs",
                [&](Builder& part, std::size_t index) { read_entry(part, hub, entries[index]); });
}

// False, with no effect, if the other repos must be read too. Repos share only what is in blobs/.
bool read_only_wanted_repos(Builder& builder, const Hub& hub,
                            const std::vector<TopEntry>& entries) {
  const auto& is_wanted = builder.reading().is_wanted;
  if (!is_wanted || !builder.is_absent("blobs")) {
    return false;
  }
  Builder part(builder.root(), {}, builder.reading());
  std::vector<TopEntry> wanted;
  for (const TopEntry& entry : entries) {
    if (entry.repo) {
      part.add_model(entry.repo->name);
    }
    if (!entry.repo || is_wanted(entry.repo->name)) {
      wanted.push_back(entry);
    } else {
      part.leave_uses_unknown();
    }
  }
  read_entries(part, hub, wanted);
  // Symlinks may still lead there, and a lost payload is reported with all its users.
  if (std::ranges::any_of(part.inventory().blobs, [](const Blob& blob) {
        return blob.path.text().starts_with("blobs/");
      })) {
    return false;
  }
  builder.append(std::move(part));
  return true;
}

}  // namespace

void read_cache(Builder& builder) {
  const Hub hub;
  Inventory& inventory = builder.inventory();
  const bool has_downloads = is_local_dir(inventory.root);  // Then its reader reports the strays.
  std::vector<TopEntry> entries;
  for (const platform::Entry& entry : builder.list({})) {
    const auto repo = repo_in_directory(entry.name);
    if (repo && (entry.type == FileType::symlink || builder.is_directory({}, entry))) {
      inventory.quarantine_parents.push_back(repo->directory);
      entries.push_back({repo->directory, repo});
    } else if (!has_downloads && !belongs_to_cache(entry.name)) {
      entries.push_back({StorePath(entry.name)});
    }
  }
  if (has_downloads) {
    for (const TopEntry& entry : entries) {
      read_entry(builder, hub, entry);  // A download's record may name a file of any repo.
    }
  } else if (read_only_wanted_repos(builder, hub, entries)) {
    return;
  } else {
    read_entries(builder, hub, entries);
  }
  note_unlinked_payloads(builder);
}

}  // namespace blobcheck::stores::huggingface
