#include "advice/store_facts.h"

#include <algorithm>
#include <map>
#include <string>
#include <unordered_set>

#include "platform/directory.h"
#include "platform/error.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/quarantine.h"
#include "repair/work_directory.h"

namespace blobcheck::advice {
namespace {

constexpr std::size_t kMostSpareFilesListed = 64;

// One listing of a directory of protection costs less than a look for each blob.
class ProtectedDigests {
 public:
  ProtectedDigests() = default;
  explicit ProtectedDigests(const Path& directory) {
    try {
      for (platform::Entry& entry : platform::Directory::open(directory).list()) {
        names_.insert(std::move(entry.name));
      }
    } catch (const platform::Error&) {
      return;  // What cannot be read protects nothing.
    }
  }

  [[nodiscard]] bool has(const Digest& digest) const {
    return !names_.empty() && (names_.contains(repair::name_of_copy(digest)) ||
                               names_.contains(repair::name_of_parity(digest)));
  }

 private:
  std::unordered_set<std::string> names_;
};

class OwnProtection {
 public:
  OwnProtection(const Inventory& store, const std::vector<StorePath>& own_parents) {
    for (const StorePath& parent : own_parents) {
      by_parent_.emplace(parent, store.path_to(protection_in(parent)));
    }
  }

  bool has(const Blob& blob) {
    if (const auto own = by_parent_.find(blob.quarantine_parent);
        own != by_parent_.end() && own->second.has(blob.digest)) {
      return true;
    }
    return blob.plain && std::ranges::any_of(blob.plain->recorded_in, [&](const Path& own) {
             return by_directory_.try_emplace(own, own / kProtectionDirectory)
                 .first->second.has(blob.digest);
           });
  }

 private:
  std::map<StorePath, ProtectedDigests> by_parent_;
  std::map<Path, ProtectedDigests> by_directory_;
};

std::uint64_t size_on_disk(const Inventory& store, const StorePath& path) {
  const auto file = platform::info_if_known(store.path_to(path));
  return file ? file->size() : 0;
}

std::uint64_t size_when_intact(const Blob& blob, const engine::Outcome& outcome) {
  const std::int64_t declared =
      outcome.is_intact() ? -1 : Inventory::declared_size(blob).value_or(-1);
  return declared < 0 ? outcome.info.size() : static_cast<std::uint64_t>(declared);
}

SpareFiles spare_files(const verify::CheckResult& checked, FindingKind kind) {
  SpareFiles spare;
  for (const Finding& finding : checked.report.findings) {
    const auto path = finding.kind == kind ? StorePath::parse(finding.path) : std::nullopt;
    if (path && spare.listed.size() < kMostSpareFilesListed) {
      spare.listed.push_back(*path);
    } else if (path) {
      spare.others.add(finding.size ? *finding.size : size_on_disk(*checked.inventory, *path));
    }
  }
  return spare;
}

Holdings holdings_of(const verify::CheckResult& checked, const StoreFacts& facts,
                     const std::optional<Path>& elsewhere) {
  const Inventory& store = *checked.inventory;
  Holdings holdings{.models = store.models.size(),
                    .orphans = spare_files(checked, FindingKind::orphan),
                    .partials = spare_files(checked, FindingKind::partial),
                    .is_pruned = store.prunes_unreferenced_blobs};
  OwnProtection own(store, facts.own_parents);
  ProtectedDigests kept_elsewhere;
  if (elsewhere) {
    kept_elsewhere =
        ProtectedDigests(*elsewhere / repair::protection_directory_of(facts.real_root));
    holdings.protected_elsewhere = 0;
  }
  const bool has_symlinks = std::ranges::any_of(
      store.blobs, [](const Blob& blob) { return blob.symlink_target.has_value(); });
  std::unordered_set<std::string_view> counted_once;
  for (std::size_t i = 0; i < checked.outcomes.size(); ++i) {
    const Blob& blob = store.blobs[i];
    if (!checked.outcomes[i] || (has_symlinks && !counted_once.insert(blob.digest.hex).second)) {
      continue;
    }
    const std::uint64_t size = size_when_intact(blob, *checked.outcomes[i]);
    holdings.bytes += size;
    holdings.protected_bytes += own.has(blob) ? size : 0;
    if (kept_elsewhere.has(blob.digest)) {
      *holdings.protected_elsewhere += size;
    }
  }
  for (const UndigestedFile& file : store.undigested) {
    holdings.bytes += size_on_disk(store, file.path);
  }
  return holdings;
}

}  // namespace

StoreFacts facts_of_scope(const stores::Store& store, const verify::Scope& scope,
                          std::int64_t began_ns) {
  StoreFacts facts{.real_root = store.real_root, .began_ns = began_ns};
  if (!store.is_whole()) {
    facts.coverage = Coverage::named_files;
  } else if (!scope.models.empty() || (scope.shard && scope.shard->count > 1)) {
    facts.coverage = Coverage::part;
  }
  return facts;
}

void add_facts_of_check(StoreFacts& facts, const verify::CheckResult& checked,
                        const std::optional<Path>& elsewhere) {
  const Inventory& store = *checked.inventory;
  if (store.kind.empty()) {
    return;
  }
  for (const auto* const parents : {&store.quarantine_parents, &store.linkable_directories}) {
    for (const StorePath& parent : *parents) {
      if (platform::is_directory(store.path_to(parent / kOwnDirectory))) {
        facts.own_parents.push_back(parent);
      }
    }
  }
  if (facts.coverage == Coverage::whole) {
    facts.holdings = holdings_of(checked, facts, elsewhere);
    return;
  }
  for (std::size_t i = 0; i < checked.outcomes.size(); ++i) {
    if (checked.outcomes[i] && checked.outcomes[i]->is_intact()) {
      facts.intact.push_back(store.blobs[i].path);
    }
  }
}

Amount measure_quarantine(const Path& root, const std::vector<StorePath>& own_parents) {
  Inventory store{.root = root, .quarantine_parents = own_parents};
  if (std::ranges::count(own_parents, StorePath()) == 0) {
    store.quarantine_parents.emplace_back();
  }
  // One of them may be a symlink to another disk, and this only reads.
  store.linkable_directories = own_parents;
  Amount amount;
  std::unordered_set<StorePath> leftovers;
  for (const repair::Leftover& leftover : repair::find_leftovers(store)) {
    if (leftovers.insert(leftover.path()).second) {
      amount.add(leftover.size);
    }
  }
  for (const repair::QuarantinedFile& item : repair::quarantined_files(store)) {
    if (item.file) {
      amount.add(item.file->size());
    }
  }
  return amount;
}

}  // namespace blobcheck::advice
