#include "stores/passed_over.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/paths.h"
#include "base/escape.h"
#include "base/text.h"

namespace blobcheck::stores {
namespace {

std::string what_was_passed_over(const Sighting& seen) {
  switch (seen.what) {
    case Sighting::What::store:
      return fmt::format("the {} store {} was not checked", seen.kind, seen.path);
    case Sighting::What::digest_named_files:
      return fmt::format("the digest-named files in {} were not checked", seen.path);
    case Sighting::What::link:
      return fmt::format("the link {}, to {}, was not followed", seen.path,
                         platform::link_target(seen.path).value_or("a folder"));
    case Sighting::What::closed_folder:
      return fmt::format("{} may hold a store, and this user cannot read it", seen.path);
    case Sighting::What::unfinished_search:
      return fmt::format("{} has too many folders to search them all for other stores", seen.path);
  }
  return {};
}

std::string how_to_check(const Sighting& seen) {
  if (seen.what == Sighting::What::unfinished_search) {
    return "name any that you know of";
  }
  return fmt::format("{}run {}{}", seen.is_in_usual_place ? "add --all, or " : "",
                     seen.what == Sighting::What::closed_folder ? "sudo " : "",
                     shell_line({"blobcheck", seen.path}));
}

std::string seen_from(const std::string& root, const std::string& path) {
  std::string way_up;
  std::string above = root;
  for (; !platform::path_below(above, path + '/'); above = parent_of(platform::resolved_path(above))) {
    way_up = join_path(way_up, "..");
  }
  const std::string way = join_path(way_up, platform::path_below(above, path).value_or(""));
  return way.empty() ? "." : way;
}

// A download's folder may have digest-named files among those that its records name.
bool has_blobs_in(const Inventory& inventory, const std::string& folder) {
  return std::any_of(inventory.blobs.begin(), inventory.blobs.end(),
                     [&](const Blob& blob) { return blob.path.starts_with(folder + '/'); });
}

}  // namespace

bool PassedOver::cover(const std::string& root) {
  return covered_.insert(platform::resolved_path(root)).second;
}

bool PassedOver::is_covered(const Sighting& sighting, const std::string& resolved) const {
  if (sighting.what == Sighting::What::store) {
    return covered_.contains(resolved);
  }
  const bool is_link = sighting.what == Sighting::What::link;
  for (std::string above = resolved; above.size() > 1; above = parent_of(above)) {
    if ((is_link && covered_.contains(above)) ||
        (sighting.what == Sighting::What::digest_named_files &&
         named_.contains({sighting.what, above}))) {
      return true;
    }
  }
  return false;
}

std::vector<Sighting> PassedOver::take_new(std::vector<Sighting> sightings) {
  std::vector<Sighting> fresh;
  for (Sighting& sighting : sightings) {
    const std::string resolved = platform::resolved_path(sighting.path);
    if (!is_covered(sighting, resolved) && named_.emplace(sighting.what, resolved).second) {
      fresh.push_back(std::move(sighting));
    }
  }
  return fresh;
}

void note_passed_over(Inventory& inventory, const std::vector<Sighting>& sightings) {
  for (const Sighting& seen : sightings) {
    std::string path = seen_from(inventory.root, seen.path);
    if (seen.what != Sighting::What::digest_named_files || !has_blobs_in(inventory, path)) {
      inventory.findings.push_back(
          {.kind = FindingKind::not_checked,
           .path = std::move(path),
           .message = what_was_passed_over(seen) + ": " + how_to_check(seen),
           .role = seen.what == Sighting::What::store ? "store" : ""});
    }
  }
}

}  // namespace blobcheck::stores
