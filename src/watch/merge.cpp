#include "watch/merge.h"

#include "base/text.h"

namespace blobcheck::watch {
namespace {

// Such a fault may hide uses of blobs anywhere in the store.
bool needs_whole_store(const Finding& finding) {
  return finding.severity() == Severity::damage || finding.kind == FindingKind::unreadable ||
         finding.kind == FindingKind::no_store;
}

void merge_blob(Blob& known, Blob found) {
  if (known.uses.empty()) {
    known = std::move(found);
    return;
  }
  std::ranges::move(found.uses, std::back_inserter(known.uses));
  std::ranges::move(found.manifest_aliases, std::back_inserter(known.manifest_aliases));
  sort_unique(known.manifest_aliases);
  known.is_manifest |= found.is_manifest;
  if (!known.format) {
    known.format = found.format;
  }
}

}  // namespace

std::vector<std::pair<FindingKind, std::string_view>> outline_of_findings(
    const Inventory& inventory) {
  std::vector<std::pair<FindingKind, std::string_view>> outline;
  for (const Finding& finding : inventory.findings) {
    if (finding.severity() != Severity::notice) {
      outline.emplace_back(finding.kind, finding.path);
    }
  }
  for (const UndigestedFile& file : inventory.undigested) {
    outline.emplace_back(file.kind, file.path.text());
  }
  std::ranges::sort(outline);
  return outline;
}

PartMerge::PartMerge(const std::vector<StorePath>& parts, Inventory& found) : found_(found) {
  for (const StorePath& part : parts) {
    parts_.insert(part.text());
  }
  for (const Blob& blob : found.blobs) {
    found_blobs_.emplace(blob.path, found_blobs_.size());
  }
}

bool PartMerge::covers(std::string_view path) const {
  for (std::size_t end = path.size(); end != std::string_view::npos; end = path.rfind('/')) {
    path = path.substr(0, end);
    if (parts_.contains(path)) {
      return true;
    }
  }
  return false;
}

std::vector<std::size_t> PartMerge::replaced_referrers(const Inventory& whole) const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < whole.referrers.size(); ++i) {
    if (covers(whole.referrers[i].path.text())) {
      indices.push_back(i);
    }
  }
  return indices;
}

bool PartMerge::involves_no_fault(const Inventory& whole) const {
  const auto is_new_trouble = [&](const Finding& finding) {
    return needs_whole_store(finding) || !covers(finding.path);
  };
  const auto is_old_trouble = [&](const Finding& finding) {
    return finding.kind == FindingKind::no_store ||
           (needs_whole_store(finding) && covers(finding.path));
  };
  const auto is_misplaced = [&](const auto& file) { return covers(file.first.text()); };
  return found_.kind == whole.kind && !whole.is_empty() && found_.warnings == whole.warnings &&
         found_.misplaced_files.empty() && found_.advice.before_refetch.empty() &&
         std::ranges::none_of(found_.findings, is_new_trouble) &&
         std::ranges::none_of(found_.blobs, &Blob::is_unread_manifest) &&
         std::ranges::none_of(whole.findings, is_old_trouble) &&
         std::ranges::none_of(whole.misplaced_files, is_misplaced);
}

bool PartMerge::fits(const Inventory& whole) const {
  const std::vector<std::size_t> replaced = replaced_referrers(whole);
  if (!involves_no_fault(whole) || replaced.size() > found_.referrers.size()) {
    return false;
  }
  const auto is_still_there = [&](std::size_t referrer) {
    return std::ranges::count(found_.models, whole.referrers[referrer].model, &Model::name) > 0;
  };
  const auto is_accounted_for = [&](const Blob& blob) {
    const auto is_replaced = [&](const Use& use) {
      return std::ranges::binary_search(replaced, use.referrer);
    };
    if (blob.is_unread_manifest && std::ranges::any_of(blob.uses, is_replaced)) {
      return false;  // Every use may be known now.
    }
    const auto found = found_blobs_.find(blob.path);
    if (found == found_blobs_.end()) {
      return !covers(blob.path.text());
    }
    return found_.blobs[found->second].digest == blob.digest && !blob.is_unread_manifest;
  };
  return std::ranges::all_of(replaced, is_still_there) &&
         std::ranges::all_of(whole.blobs, is_accounted_for);
}

bool PartMerge::changes_findings_of(const Inventory& whole) const {
  auto known = outline_of_findings(whole);
  std::erase_if(known, [&](const auto& one) { return !covers(one.second); });
  return known != outline_of_findings(found_);
}

// The new referrers take the places of those that they replace, so no other use is renumbered.
void PartMerge::merge_referrers(Inventory& whole) {
  std::vector<std::size_t> indices = replaced_referrers(whole);
  if (!indices.empty()) {
    for (Blob& blob : whole.blobs) {
      const auto is_replaced = [&](const Use& use) {
        return std::ranges::binary_search(indices, use.referrer);
      };
      if (std::erase_if(blob.uses, is_replaced) > 0 && blob.uses.empty()) {
        blob = {
            .digest = blob.digest, .path = blob.path, .quarantine_parent = blob.quarantine_parent};
      }
    }
  }
  for (std::size_t i = 0; i < found_.referrers.size(); ++i) {
    if (i == indices.size()) {
      indices.push_back(whole.referrers.size());
      whole.referrers.emplace_back();
    }
    whole.referrers[indices[i]] = std::move(found_.referrers[i]);
  }
  const auto renumber = [&](std::vector<Use>& uses) {
    for (Use& use : uses) {
      use.referrer = indices[use.referrer];
    }
  };
  for (Blob& blob : found_.blobs) {
    renumber(blob.uses);
  }
  for (UndigestedFile& file : found_.undigested) {
    renumber(file.uses);
    if (file.once_known) {
      Blob blob = *file.once_known;
      renumber(blob.uses);
      file.once_known = std::make_shared<const Blob>(std::move(blob));
    }
  }
}

std::vector<std::size_t> PartMerge::apply_to(Inventory& whole) && {
  merge_referrers(whole);

  constexpr std::size_t kNew = SIZE_MAX;
  std::vector<std::size_t> indices(found_.blobs.size(), kNew);
  for (std::size_t i = 0; i < whole.blobs.size(); ++i) {
    if (const auto found = found_blobs_.find(whole.blobs[i].path); found != found_blobs_.end()) {
      indices[found->second] = i;
    }
  }
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] == kNew) {
      indices[i] = whole.blobs.size();
      whole.blobs.emplace_back();
    }
    merge_blob(whole.blobs[indices[i]], std::move(found_.blobs[i]));
  }

  for (Model& model : found_.models) {
    std::erase_if(whole.models, [&](const Model& known) { return known.name == model.name; });
    whole.models.push_back(std::move(model));
  }
  const auto replace = [&](auto& known, auto& found, const auto& path_of) {
    std::erase_if(known, [&](const auto& one) { return covers(path_of(one)); });
    std::ranges::move(found, std::back_inserter(known));
  };
  const auto path_of_file = [](const auto& file) -> std::string_view { return file.path.text(); };
  replace(whole.undigested, found_.undigested, path_of_file);
  replace(whole.metadata, found_.metadata, path_of_file);
  replace(whole.findings, found_.findings,
          [](const Finding& finding) -> std::string_view { return finding.path; });
  replace(whole.loose_files, found_.loose_files,
          [](const StorePath& path) -> std::string_view { return path.text(); });
  for (const StorePath& parent : found_.quarantine_parents) {
    if (std::ranges::count(whole.quarantine_parents, parent) == 0) {
      whole.quarantine_parents.push_back(parent);
    }
  }
  whole.advice.consequences.merge(found_.advice.consequences);
  whole.knows_every_use &= found_.knows_every_use;
  return indices;
}

}  // namespace blobcheck::watch
