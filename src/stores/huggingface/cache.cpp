#include "stores/huggingface/cache.h"

#include "stores/huggingface/local_dir.h"
#include "stores/huggingface/repo_reader.h"

namespace blobcheck::stores::huggingface {
namespace {

// A shared payload is named by a Xet hash, so only a repo's link to it says what it should hold.
void note_unlinked_payloads(Builder& builder) {
  builder.walk("blobs", {}, [&](const StorePath& path, const platform::Entry& entry) {
    if (Digest::from_hex(Algorithm::sha256, entry.name) && builder.find_blob(path) == nullptr) {
      builder.note(
          FindingKind::no_digest, path,
          Verbatim{"no repo links to this shared file, and its own name is not a SHA-256"});
    }
  });
}

}  // namespace

void read_cache(Builder& builder) {
  const Hub hub;
  Inventory& inventory = builder.inventory();
  const bool has_downloads = is_local_dir(inventory.root);  // Then its reader tells of strays.
  inventory.bad_manifest_help = Verbatim{
      "The cache's own records have no digest to be repaired by. `hf download` of that repo writes "
      "them again; move a bad one out of the cache first if it does not."};
  for (const platform::Entry& entry : builder.list({})) {
    const auto repo = repo_in_folder(entry.name);
    if (repo && (entry.type == FileType::link || builder.is_folder({}, entry))) {
      builder.note_if_it_leads_out(repo->folder);
      inventory.quarantine_parents.push_back(repo->folder);
      (void)builder.list(repo->folder, repo->name);  // Tells of one that is closed, or a dead link.
      read_repo(builder, hub, *repo);
    } else if (!has_downloads && !belongs_to_cache(entry.name)) {
      builder.note_stray(StorePath(entry.name));
    }
  }
  note_unlinked_payloads(builder);
}

}  // namespace blobcheck::stores::huggingface
