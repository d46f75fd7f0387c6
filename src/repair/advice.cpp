// Each finding gives its steps whatever the others are, and settle_course chooses among them. So
// shards that are merged advise what one run does.

#include "repair/advice.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "domain/messages/repair.h"
#include "platform/ownership.h"
#include "platform/route.h"
#include "repair/damaged_blob.h"
#include "repair/own_folders.h"
#include "verify/scope.h"

namespace blobcheck::repair {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Adviser {
 public:
  Adviser(StoreReport& report, const stores::Store& store, const Inventory& inventory,
          const Invocation& invocation)
      : report_(report), store_(store), inventory_(inventory), invocation_(invocation) {
    for (const DamagedBlob& damaged : damaged_blobs_in(report, inventory)) {
      if (calls_for_repair(*damaged.finding)) {
        in_need_.push_back(damaged);
      }
    }
    for (const UndigestedFile& file : inventory.undigested) {
      undigested_.emplace(file.path.text(), &file);
    }
    for (const std::string& model : invocation.models) {
      if (verify::has_model(store, inventory, model)) {
        model_options_.insert(model_options_.end(), {"--model", model});
      }
    }
  }

  void advise() {
    if (!invocation_.sources_failed && (is_any(&Adviser::can_be_repaired) || has_part_to_fetch())) {
      advise_repair();
    } else if (report_.has_open(Severity::damage)) {
      advise_on_damage();
    } else {
      advise_on_doubt();
    }
    explain_plain_files();
    settle_course(report_.advice);
  }

 private:
  [[nodiscard]] bool is_any(bool (Adviser::*test)(const DamagedBlob&) const) const {
    return std::any_of(in_need_.begin(), in_need_.end(),
                       [&](const DamagedBlob& damaged) { return (this->*test)(damaged); });
  }

  void add(const std::vector<Step>& steps) {
    report_.advice.insert(report_.advice.end(), steps.begin(), steps.end());
  }

  [[nodiscard]] Words blobcheck(const Words& verb, const Path& root, const Words& options) const {
    Words paths;
    for (const stores::NamedPart& part : store_.parts) {
      paths.push_back(part.path.string());
    }
    return Words{"blobcheck"} + verb + (paths.empty() ? Words{root.string()} : paths) +
           invocation_.options + options + model_options_;
  }

  [[nodiscard]] Words as_a_writer() const {
    if (platform::is_administrator() || platform::is_writable(inventory_.root)) {
      return {};
    }
    return platform::command_prefix_as_owner_of(inventory_.root);
  }

  // The store's real path, if a command that changes it would be refused the link to it.
  [[nodiscard]] const Path& root_to_change() const {
    if (!platform::is_administrator() || store_.real_root == inventory_.root) {
      return inventory_.root;
    }
    std::set<StorePath> folders{StorePath()};
    for (const DamagedBlob& damaged : in_need_) {
      folders.insert(inventory_.blobs[damaged.blob].path.parent());
    }
    for (const StorePath& folder : folders) {
      try {
        require_inside(inventory_, folder);
      } catch (const platform::LinkRefused&) {
        return store_.real_root;
      } catch (const Failure&) {
        // Another path to the store would not help with that.
      }
    }
    return inventory_.root;
  }

  [[nodiscard]] bool can_be_repaired(const DamagedBlob& damaged) const {
    const Finding& finding = *damaged.finding;
    const std::vector<Use>& uses = inventory_.blobs[damaged.blob].uses;
    const bool has_origin = std::any_of(uses.begin(), uses.end(), [&](const Use& use) {
      return inventory_.referrers[use.referrer].origin.has_value();
    });
    return inventory_.why_frozen(inventory_.blobs[damaged.blob]).empty() &&
           (has_origin || finding.found_at || finding.has_action(Action::Kind::planned) ||
            (finding.kind == FindingKind::oversized && !invocation_.has_run_repair));
  }

  // Null unless the finding tells of damage to a file that has no digest.
  [[nodiscard]] const UndigestedFile* undigested_behind(const Finding& finding) const {
    const auto file =
        finding.is_open(Severity::damage) ? undigested_.find(finding.path) : undigested_.end();
    return file != undigested_.end() ? file->second : nullptr;
  }

  [[nodiscard]] bool has_part_to_fetch() const {
    return std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      const UndigestedFile* const file = undigested_behind(finding);
      return file != nullptr && file->once_known;
    });
  }

  void explain_plain_files() {
    const bool is_needed = std::ranges::any_of(in_need_,
                                               [&](const DamagedBlob& damaged) {
                                                 return inventory_.blobs[damaged.blob].is_listed;
                                               }) ||
                           std::ranges::any_of(report_.findings, [&](const Finding& finding) {
                             return undigested_behind(finding) != nullptr;
                           });
    if (is_needed && !inventory_.plain_file_help.empty()) {
      report_.notes.push_back(inventory_.plain_file_help);
    }
  }

  [[nodiscard]] bool has_plain_http_origin() const {
    const auto& referrers = inventory_.referrers;
    return std::any_of(referrers.begin(), referrers.end(), [](const Referrer& referrer) {
      return referrer.origin && referrer.origin->address.starts_with("http://");
    });
  }

  void advise_repair() {
    Words options = invocation_.repair_options;
    if (has_plain_http_origin() &&
        std::find(options.begin(), options.end(), "--insecure") == options.end()) {
      options.emplace_back("--insecure");
    }
    report_.advice.push_back(
        {Step::Purpose::repair, as_a_writer() + blobcheck({"repair"}, root_to_change(), options),
         about_repair::RunRepair{invocation_.has_run_repair, inventory_.after_repair}});
  }

  void advise_on_damage() {
    if (!inventory_.frozen_because.empty()) {
      report_.notes.emplace_back(about_repair::StoreIsFrozen{inventory_.frozen_because});
    } else if (is_any(&Adviser::is_in_the_way)) {
      report_.advice.push_back({Step::Purpose::quarantine,
                                as_a_writer() + blobcheck({}, root_to_change(), {"--quarantine"}),
                                about_repair::Plain::move_damage_aside});
    }
    advise_refetch();
    advise_on_misplaced_files();
  }

  [[nodiscard]] bool is_in_the_way(const DamagedBlob& damaged) const {
    const Finding& finding = *damaged.finding;
    return finding.severity() == Severity::damage && finding.kind != FindingKind::missing &&
           !finding.quarantined_to && !inventory_.blobs[damaged.blob].is_manifest &&
           !inventory_.blobs[damaged.blob].is_listed;
  }

  // Null if the finding is about no misplaced file.
  [[nodiscard]] const std::optional<Step>* misplaced_file_of(const Finding& finding) const {
    const auto& files = inventory_.misplaced_files;
    const auto path = files.empty() ? std::nullopt : StorePath::parse(finding.path);
    const auto file = path ? files.find(*path) : files.end();
    return file != files.end() ? &file->second : nullptr;
  }

  void advise_on_misplaced_files() {
    for (const Finding& finding : report_.findings) {
      if (const auto* const move = misplaced_file_of(finding); move != nullptr && *move) {
        Step& step = report_.advice.emplace_back(**move);
        step.command = as_a_writer() + step.command;
      }
    }
  }

  [[nodiscard]] std::set<std::string_view> bad_manifests() const {
    std::set<std::string_view> paths;
    for (const Finding& finding : report_.findings) {
      if ((finding.kind == FindingKind::manifest_invalid ||
           finding.kind == FindingKind::manifest_size) &&
          misplaced_file_of(finding) == nullptr) {
        paths.insert(finding.path);
      }
    }
    return paths;
  }

  void advise_refetch() {
    std::set<std::size_t> referrers;
    for (const auto& [finding, index] : in_need_) {
      if (finding->severity() != Severity::damage) {
        continue;
      }
      const Blob& blob = inventory_.blobs[index];
      for (const Use& use : blob.uses) {
        referrers.insert(use.referrer);
      }
      if (const auto step = inventory_.before_refetch.find(blob.digest.hex);
          step != inventory_.before_refetch.end()) {
        report_.advice.push_back(step->second);
      }
    }
    for (const Finding& finding : report_.findings) {
      // A download would take a file that is there for sound, and no digest lets us move it.
      if (const UndigestedFile* const file = undigested_behind(finding);
          file != nullptr && file->is_absent_part) {
        referrers.insert(file->uses.front().referrer);
      }
    }
    const std::set<std::string_view> manifests = bad_manifests();
    if (!manifests.empty() && !inventory_.bad_manifest_help.empty()) {
      report_.notes.push_back(inventory_.bad_manifest_help);
    }
    // With --model, a shared blob has users that were not asked about.
    std::set<std::string_view> models{""};
    for (const Model& model : inventory_.models) {
      models.insert(model.name);
    }
    for (std::size_t i = 0; i < inventory_.referrers.size(); ++i) {
      const Referrer& referrer = inventory_.referrers[i];
      if ((referrers.contains(i) || manifests.contains(referrer.path.text())) &&
          models.contains(referrer.model)) {
        add(referrer.refetch);
      }
    }
    add(inventory_.refetch);
  }

  void advise_on_doubt() {
    std::set<Words> readers;
    bool is_unstable = false;
    for (const Finding& finding : report_.findings) {
      if (finding.has_error(ErrorKind::denied) && !platform::is_administrator()) {
        const StorePath path = StorePath::parse(finding.path).value_or(StorePath());
        readers.insert(platform::command_prefix_as_owner_of(inventory_.path_to(path)));
      }
      is_unstable |= finding.kind == FindingKind::unstable;
    }
    const Words check = blobcheck({}, inventory_.root, {});
    for (const Words& as_reader : readers) {
      report_.advice.push_back(
          {Step::Purpose::recheck, as_reader + check, about_repair::Plain::check_as_reader});
    }
    const auto lacks_digest = [&](const Finding& finding) {
      return finding.kind == FindingKind::no_digest && undigested_.contains(finding.path);
    };
    if (inventory_.record_digests && std::ranges::any_of(report_.findings, lacks_digest)) {
      Step& step = report_.advice.emplace_back(*inventory_.record_digests);
      step.command = as_a_writer() + step.command;
    }
    if (is_unstable) {
      report_.advice.push_back(
          {Step::Purpose::recheck, check, about_repair::Plain::check_when_idle});
    }
  }

  StoreReport& report_;
  const stores::Store& store_;
  const Inventory& inventory_;
  const Invocation& invocation_;
  std::vector<DamagedBlob> in_need_;  // Those that call for a repair.
  std::unordered_map<std::string_view, const UndigestedFile*> undigested_;
  Words model_options_;
};

}  // namespace

void advise(StoreReport& report, const stores::Store& store, const Inventory& inventory,
            const Invocation& invocation) {
  Adviser(report, store, inventory, invocation).advise();
}

}  // namespace blobcheck::repair
