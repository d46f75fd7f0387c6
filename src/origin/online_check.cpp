#include "origin/online_check.h"

#include <algorithm>
#include <deque>

#include <set>
#include "origin/identifier.h"
#include "origin/published_files.h"
#include "verify/content_check.h"
#include "verify/diagnosis.h"
#include "verify/undigested.h"

namespace blobcheck::origin {
namespace {

class OnlineCheck {
 public:
  OnlineCheck(const verify::CheckContext& context, verify::Observations known,
              const Options& options)
      : context_(context),
        known_(std::move(known)),
        listing_(known_.inventory),
        identifier_(*listing_, options, context.engine) {}

  void identify_files(bool repairs) {
    std::vector<UndigestedFile> undigested = announce();
    known_ = verify::read_share(context_, std::move(known_), {});
    hash(undigested);
    hash(files_that_contradict_sidecars());
    add_listed_files(repairs);
    if (context_.has_every_model() && listing_->advice.has_plain_files) {
      hash(other_files());
    }

    for (const bool is_blank : {false, true}) {
      for (auto& [path, file] : files_) {
        const auto& seen = file.local.seen;
        if (is_blank == (!seen || seen->leading_zeros == seen->info.size())) {
          file.identity = identifier_.identify(file.local);
        }
      }
    }
  }

  verify::CheckResult run(const CheckWork& work) && {
    const auto files = std::make_shared<const IdentifiedFiles>(std::move(files_));
    stores::Store store = context_.store;
    store.read = [files, read = store.read](const stores::ReadContext& reading) {
      Inventory inventory = read(reading);
      add_publishers(inventory, *files);
      return inventory;
    };
    const verify::CheckContext context{store,
                                       context_.scope,
                                       context_.engine,
                                       context_.may_list_again,
                                       context_.is_part,
                                       context_.progress};
    verify::CheckResult checked = work(context, observations_with(*files));
    describe_lookups(checked.report, *files);
    return checked;
  }

 private:
  [[nodiscard]] static bool lacks_publisher(const Inventory& inventory, const Blob& blob) {
    return blob.plain &&
           (blob.plain->is_sealed || std::ranges::none_of(blob.uses, [&](const Use& use) {
              return inventory.referrers[use.referrer].origin().has_value();
            }));
  }

  // Gives the files to hash.
  std::vector<UndigestedFile> announce() {
    std::vector<UndigestedFile> present;
    for (const UndigestedFile& file : listing_->undigested) {
      const bool is_absent = file.is_absent_part && file.kind == FindingKind::missing;
      // Its downloader would write into a repaired file, and the store knows a way to the other.
      if (file.is_unfinished || file.once_known || file.kind == FindingKind::unstable ||
          (file.is_absent_part && !is_absent)) {
        continue;
      }
      identifier_.announce(file.path, file.uses, nullptr);
      if (is_absent) {
        files_[file.path].local = {file.path, format_promised_by(file.path.name())};
      } else {
        present.push_back(file);
      }
    }
    for (const Blob& blob : listing_->blobs) {
      if (blob.plain && blob.plain->is_sealed) {
        identifier_.announce(blob.path, blob.uses, blob.plain.get());
      }
    }
    return present;
  }

  // The sidecar may be stale, and its mtime says little about which of the two changed.
  std::vector<UndigestedFile> files_that_contradict_sidecars() {
    std::vector<UndigestedFile> files;
    for (std::size_t i = 0; i < known_.outcomes.size(); ++i) {
      const Blob& blob = known_.inventory->blobs[i];
      const auto& outcome = known_.outcomes[i];
      if (verify::rests_on_sidecar_alone(blob) && outcome &&
          verify::only_differs_from_its_name(*outcome)) {
        identifier_.announce(blob.path, blob.uses, nullptr);
        files.push_back(
            {.path = blob.path, .format = blob.format, .uses = blob.uses, .is_surely_model = true});
      }
    }
    return files;
  }

  std::vector<UndigestedFile> other_files() {
    std::set<StorePath> blobs;
    for (const Blob& blob : listing_->blobs) {
      blobs.insert(blob.path);
    }
    std::vector<UndigestedFile> others;
    for (const StorePath& path : identifier_.other_published_files()) {
      if (!blobs.contains(path) &&
          std::ranges::count(listing_->undigested, path, &UndigestedFile::path) == 0) {
        others.push_back({.path = path, .format = format_promised_by(path.name())});
        new_paths_.insert(path);
      }
    }
    return others;
  }

  // A file that cannot be read is left out, and the check will say why.
  void hash(const std::vector<UndigestedFile>& files) {
    const engine::Context& reading = context_.engine.context();
    std::vector<LocalFile> locals(files.size());
    reading.threads().for_each(
        files.size(),
        [&](std::size_t i) {
          const UndigestedFile& file = files[i];
          locals[i] = {file.path, file.format, std::nullopt, examine(file), !file.is_recorded};
        },
        Threads::kShortTasks);

    std::deque<verify::ContentCheck> checks;
    std::vector<engine::Target> targets;
    for (std::size_t i = 0; i < files.size(); ++i) {
      targets.push_back(engine::target_to_learn(files[i].path));
      if (verify::calls_for_content_check(files[i], *locals[i].seen)) {
        targets.back().observer = &checks.emplace_back(verify::question_about(*listing_, files[i]),
                                                       *locals[i].seen, reading, false);
      }
    }
    const auto take = [&](std::size_t i, const engine::Outcome& outcome) {
      verify::Examination& seen = *locals[i].seen;
      if (auto* const check = static_cast<verify::ContentCheck*>(targets[i].observer)) {
        seen.content = check->finish(outcome);
      }
      if (outcome.evidence && !seen.failure && outcome.info.is_unchanged(seen.info)) {
        locals[i].digest = outcome.evidence->actual;
        identifier_.note_digest(locals[i]);
      }
    };
    context_.engine.inspect(targets, {take});
    for (LocalFile& local : locals) {
      if (const StorePath path = local.path; local.digest) {
        files_[path] = {.local = std::move(local), .is_new = new_paths_.contains(path)};
      }
    }
  }

  // A file that is no model is still looked at, for its size and its times.
  [[nodiscard]] verify::Examination examine(UndigestedFile file) const {
    file.format = file.format.value_or(ModelFormat::companion);
    return verify::examine(verify::question_about(*listing_, file), context_.engine.context());
  }

  // A publisher's list needs no look-up, unless a repair must know where to download from.
  void add_listed_files(bool repairs) {
    const Inventory& inventory = *known_.inventory;
    for (std::size_t i = 0; i < known_.outcomes.size(); ++i) {
      const Blob& blob = inventory.blobs[i];
      const auto& outcome = known_.outcomes[i];
      if (!outcome || !lacks_publisher(inventory, blob) ||
          (!blob.plain->is_sealed && (!repairs || outcome->is_intact()))) {
        continue;
      }
      identifier_.announce(blob.path, blob.uses, blob.plain.get());
      LocalFile local{blob.path, blob.format, blob.digest};
      if (outcome->is_intact()) {
        local.seen = examine({.path = blob.path, .format = blob.format, .is_surely_model = true});
      }
      if (!local.seen || local.seen->info.is_unchanged(outcome->info)) {
        files_[blob.path].local = std::move(local);
      }
    }
  }

  verify::Observations observations_with(const IdentifiedFiles& files) {
    auto inventory = std::make_shared<Inventory>(*known_.inventory);
    add_publishers(*inventory, files);
    auto examinations = std::make_shared<verify::Examinations>();
    // A blob whose sidecar was overruled has left its place, and its outcome no longer holds.
    auto earlier = std::exchange(known_.outcomes, {});
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      if (!overrules_sidecar(files, known_.inventory->blobs[i])) {
        known_.outcomes.push_back(std::move(earlier[i]));
      }
    }
    known_.outcomes.resize(inventory->blobs.size());
    for (std::size_t i = 0; i < inventory->blobs.size(); ++i) {
      const Blob& blob = inventory->blobs[i];
      const auto file = files.find(blob.path);
      if (file == files.end() || !digest_for(file->second) || !file->second.local.seen) {
        continue;
      }
      // Damage is read again, so that two reads must agree on it.
      if (file->second.identity.result == Result::damaged || !context_.scope.has(blob)) {
        known_.outcomes[i].reset();
      } else if (!known_.outcomes[i]) {
        known_.outcomes[i] = {.status = engine::Outcome::Status::verified,
                              .info = file->second.local.seen->info};
      }
    }
    for (const auto& [path, file] : files) {
      // A hash in the header was not compared on the way, and may yet verify the file.
      if (file.local.seen && !file.local.seen->structure.has_weak_digest) {
        examinations->emplace(path, *file.local.seen);
      }
    }
    return {inventory, std::move(known_.outcomes), known_.confirmed, examinations};
  }

  void describe_lookups(StoreReport& report, const IdentifiedFiles& files) const {
    for (Finding& finding : report.findings) {
      const auto file = files.find(StorePath::parse_or_top(finding.path));
      if (file == files.end()) {
        continue;
      }
      const Identity& identity = file->second.identity;
      finding.needs_plain_http = identity.needs_plain_http;
      finding.lookup_failed = identity.result == Result::failed;
      if (identity.result == Result::damaged && finding.has_wrong_digest) {
        finding.message += ". It is a damaged copy of " + describe(identity.file->where);
      } else if (finding.kind == FindingKind::unloadable && identity.has_published_bytes()) {
        finding.message += ": it was published broken, in " + describe(identity.file->where);
      } else if (!finding.digest && !identity.detail.empty() &&
                 finding.severity() != Severity::notice && finding.kind != FindingKind::no_digest &&
                 finding.kind != FindingKind::differs) {
        finding.actions.push_back({Action::Kind::remark, identity.detail});
      }
    }
    if (const std::string note = identifier_.hosts_note(); !note.empty()) {
      report.notes.push_back(note);
    }
    if (report.bytes_fetched) {
      *report.bytes_fetched += identifier_.bytes_fetched();
    }
  }

  const verify::CheckContext& context_;
  verify::Observations known_;
  const std::shared_ptr<const Inventory> listing_;  // As it was at first.
  Identifier identifier_;
  IdentifiedFiles files_;
  std::set<StorePath> new_paths_;
};

}  // namespace

verify::CheckResult with_publishers(const verify::CheckContext& context, verify::Observations known,
                                    const Options& options, bool repairs, const CheckWork& work) {
  if (!options.is_online) {
    return work(context, std::move(known));
  }
  OnlineCheck check(context, std::move(known), options);
  check.identify_files(repairs);
  return std::move(check).run(work);
}

}  // namespace blobcheck::origin
