#include "origin/published_files.h"

#include <algorithm>
#include <set>
#include "verify/diagnosis.h"

namespace blobcheck::origin {
namespace {

bool is_about_its_publisher(const Identity& identity) {
  return identity.result <= Result::damaged && identity.result != Result::edited;
}

void add_finding(Inventory& inventory, const Blob& blob, FindingKind kind,
                 const std::string& message) {
  inventory.findings.push_back({kind, blob.path.text(), message, inventory.models_of(blob)});
}

// The file counts as damaged only as it was when it was compared. A later write is an edit.
std::shared_ptr<const PlainFile> as_compared(const Blob& blob, const IdentifiedFile& file) {
  PlainFile plain = blob.plain ? *blob.plain : PlainFile();
  plain.is_sealed = false;
  plain.provenance = file.identity.file->where;
  if (blob.digest != file.identity.file->digest || !blob.plain) {
    plain.source = PlainFile::Source::publisher;
    plain.may_have_lost_record = false;
    plain.recorded = {file.local.seen ? file.local.seen->info.identity : FileIdentity()};
  }
  return std::make_shared<const PlainFile>(std::move(plain));
}

void take_from_publisher(Inventory& inventory, Blob& blob, const IdentifiedFile& file) {
  const hubs::PublishedFile& published = *file.identity.file;
  blob.plain = as_compared(blob, file);
  blob.digest = published.digest;
  const auto recovery = recovery_by({.origin = hubs::origin_of(published.where)});
  for (Use& use : blob.uses) {
    Referrer referrer = inventory.referrers[use.referrer];
    referrer.recovery = recovery;
    use.referrer = inventory.referrers.size();
    inventory.referrers.push_back(std::move(referrer));
    if (published.has_exact_size && file.identity.result == Result::damaged) {
      use.declared_size = static_cast<std::int64_t>(published.size);
    }
  }
}

void apply_identity(Inventory& inventory, Blob& blob, const IdentifiedFile& file) {
  const Identity& identity = file.identity;
  const bool is_sealed = blob.plain && blob.plain->is_sealed;
  if (is_about_its_publisher(identity)) {
    take_from_publisher(inventory, blob, file);
  }
  if (identity.result == Result::outdated || identity.result == Result::edited) {
    add_finding(inventory, blob,
                identity.result == Result::edited ? FindingKind::edited : FindingKind::outdated,
                identity.detail);
  } else if (is_sealed && identity.result == Result::differs) {
    add_finding(inventory, blob, FindingKind::differs, identity.detail);
  } else if (is_sealed && identity.result == Result::failed) {
    add_finding(inventory, blob, FindingKind::no_digest,
                "it has only the digest that `seal` took, and " + identity.detail);
  }

  const auto& seen = file.local.seen;
  if (identity.has_published_bytes() && seen && seen->content &&
      !seen->content->faults.nans.empty()) {
    add_finding(inventory, blob, FindingKind::manifest_quirk,
                "it was published with NaN in its weights, so downloading it again will not help");
    inventory.findings.back().tensors = seen->content->faults.tensors;
  }
}

}  // namespace

std::optional<Digest> digest_for(const IdentifiedFile& file) {
  if (is_about_its_publisher(file.identity)) {
    return file.identity.file->digest;
  }
  return file.identity.result == Result::edited ? file.local.digest : std::nullopt;
}

bool overrules_sidecar(const IdentifiedFiles& files, const Blob& blob) {
  const auto file = files.find(blob.path);
  return file != files.end() && file->second.identity.result <= Result::differs &&
         file->second.local.seen && verify::rests_on_sidecar_alone(blob);
}

void add_publishers(Inventory& inventory, const IdentifiedFiles& files) {
  for (const Blob& blob : inventory.blobs) {
    if (overrules_sidecar(files, blob)) {
      UndigestedFile& file = inventory.undigested.emplace_back(UndigestedFile{
          .path = blob.path, .format = blob.format, .uses = blob.uses, .is_surely_model = true});
      file.quarantine_parent = blob.quarantine_parent;
      if (const Identity& identity = files.at(blob.path).identity;
          identity.result == Result::differs || identity.file->digest != blob.digest) {
        add_finding(inventory, blob, FindingKind::manifest_quirk,
                    fmt::format("{} describes another file, so a check without --online reports "
                                "damage. To keep this one, give it another name",
                                blob.plain->list.filename().string()));
      }
    }
  }
  std::erase_if(inventory.blobs, [&](const Blob& blob) { return overrules_sidecar(files, blob); });

  std::set<StorePath> listed;
  for (Blob& blob : inventory.blobs) {
    if (const auto file = files.find(blob.path); file != files.end()) {
      listed.insert(blob.path);
      apply_identity(inventory, blob, file->second);
    }
  }
  for (const auto& [path, file] : files) {
    if (file.is_new && !listed.contains(path) && file.identity.result != Result::unknown &&
        std::ranges::count(inventory.undigested, path, &UndigestedFile::path) == 0) {
      inventory.referrers.push_back({.path = path});
      inventory.undigested.push_back(
          {.path = path, .uses = {{inventory.referrers.size() - 1, "file"}}});
    }
  }

  std::vector<UndigestedFile> rest;
  for (UndigestedFile& undigested : inventory.undigested) {
    const auto file = files.find(undigested.path);
    if (const auto digest = file != files.end() ? digest_for(file->second) : std::nullopt) {
      Blob& blob =
          inventory.blobs.emplace_back(Blob{.digest = *digest,
                                            .path = undigested.path,
                                            .uses = undigested.uses,
                                            .quarantine_parent = undigested.quarantine_parent,
                                            .format = file->second.local.format,
                                            .is_listed = !undigested.is_recorded,
                                            .is_absent_part = undigested.is_absent_part});
      apply_identity(inventory, blob, file->second);
      continue;
    }
    if (file != files.end() && !undigested.is_absent_part) {
      const Identity& identity = file->second.identity;
      undigested.message = identity.detail;
      if (identity.result == Result::differs) {
        undigested.kind = FindingKind::differs;
      } else if (identity.result == Result::failed) {
        undigested.kind = FindingKind::no_digest;
      }
      if (undigested.kind == FindingKind::not_checked) {
        undigested.message.insert(0, inventory.path_to(undigested.path).string() + ": ");
      }
    }
    rest.push_back(std::move(undigested));
  }
  inventory.undigested = std::move(rest);
}

}  // namespace blobcheck::origin
