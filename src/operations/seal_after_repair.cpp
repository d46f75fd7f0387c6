#include <algorithm>
#include <map>

#include "base/shell.h"
#include "operations/seal.h"
#include "platform/paths.h"
#include "repair/protection/record_files.h"
#include "stores/files/sealing.h"

namespace blobcheck::operations {
namespace {

// `blobs` all have their digests from the one list.
void renew_lines(const Inventory& store, const std::vector<const Blob*>& blobs,
                 engine::Engine& engine) {
  const StopCondition& stop = engine.context().stop;
  const Path directory = blobs.front()->plain->list.parent_path();
  const stores::files::SealPlan plan = stores::files::plan_sealing(directory, false, stop, false);
  std::vector<SealEntry> entries;
  state::FileRecords records;
  for (const Blob* const blob : blobs) {
    const Path path = platform::resolved_path(store.path_to(blob->path));
    const auto inner = StorePath::within(platform::resolved_path(directory), path);
    // The list takes a SHA-256, which a hub does not give for a small file.
    const bool is_sha256 = blob->digest.algorithm == Algorithm::sha256;
    const engine::Outcome outcome =
        engine.probe(path, is_sha256 ? blob->digest : engine::target_to_learn({}).digest);
    if (inner && (is_sha256 ? outcome.is_intact() : outcome.evidence != nullptr)) {
      const Digest digest = is_sha256 ? blob->digest : outcome.evidence->actual.value();
      entries.push_back({.path = *inner, .fate = SealEntry::Fate::renewed, .digest = digest});
      repair::set_record(records, *inner, state::FileRecord::Role::plain_file, digest,
                         outcome.info.identity, blob->plain->provenance);
    }
  }
  repair::replace_list(plan.inventory, StorePath(kSealedListName), plan.listed.own_list,
                       stores::files::list_after(plan.listed, entries), stop, records);
}

}  // namespace

void renew_lines_of_repaired_files(verify::CheckResult& checked, engine::Engine& engine) {
  std::set<std::string_view> repaired;
  for (const Finding& finding : checked.report.findings) {
    if (finding.repaired) {
      repaired.insert(finding.path);
    }
  }
  std::map<Path, std::vector<const Blob*>> by_list;
  for (std::size_t i = 0; !repaired.empty() && i < checked.inventory->blobs.size(); ++i) {
    const Blob& blob = checked.inventory->blobs[i];
    if (blob.plain && blob.plain->source == PlainFile::Source::publisher &&
        blob.plain->list.filename() == std::string(kSealedListName) &&
        repaired.contains(blob.path.text())) {
      by_list[blob.plain->list].push_back(&blob);
    }
  }
  for (const auto& [list, blobs] : by_list) {
    try {
      renew_lines(*checked.inventory, blobs, engine);
    } catch (const Failure& failure) {
      checked.report.notes.push_back(fmt::format(
          "{} still has the damaged files' digests ({}). Run {}", list, failure.message(),
          shell_line({"blobcheck", "seal", list.parent_path().string(), "--update"})));
    }
  }
}

}  // namespace blobcheck::operations
