#include "repair/advice.h"

#include <algorithm>
#include <set>

#include "platform/file_info.h"
#include "platform/process.h"
#include "base/text.h"
#include "net/remote.h"
#include "repair/quarantine/set_aside.h"

namespace blobcheck::repair {
namespace {

using Words = std::vector<std::string>;

// The words that run a command as whoever owns the nearest thing to `path` that can be seen.
Words as_owner_of(std::string path) {
  while (path.size() > 1 && !platform::info_if_known(path)) {
    path = parent_of(path);
  }
  const auto info = platform::info_if_known(path);
  if (!info || info->owner.user == 0 || info->owner.user == platform::current_user()) {
    return {"sudo"};
  }
  return {"sudo", "-u", platform::user_name(info->owner.user)};
}

class Adviser {
 public:
  Adviser(StoreReport& report, const Inventory& store, const Invocation& invocation)
      : report_(report), store_(store), invocation_(invocation) {
    for (const DamagedBlob& patient : damaged_blobs_in(report, store)) {
      if (patient.finding->severity() == Severity::damage) {
        damaged_.push_back(patient);
      }
      if (can_be_repaired(patient)) {
        repairable_.push_back(patient);
      }
    }
  }

  void advise() {
    if (!repairable_.empty() && !invocation_.sources_failed) {
      advise_repair();
    } else if (report_.has_open(Severity::damage)) {
      advise_on_damage();
    } else {
      advise_on_doubt();
    }
  }

 private:
  void add(const Step& step) {
    if (given_.insert(step.command).second) {
      report_.advice.push_back(step);
    }
  }

  [[nodiscard]] Words blobcheck(Words prefix, const Words& before, const Words& after) const {
    prefix.emplace_back("blobcheck");
    for (const Words& words : {before, Words{store_.root}, invocation_.options, after}) {
      prefix.insert(prefix.end(), words.begin(), words.end());
    }
    for (const std::string& model : invocation_.models) {
      if (verify::has_model(store_, model)) {
        prefix.insert(prefix.end(), {"--model", model});
      }
    }
    return prefix;
  }

  [[nodiscard]] Words as_a_writer() const {
    return platform::is_root() || platform::is_writable(store_.root) ? Words() : as_owner_of(store_.root);
  }

  [[nodiscard]] bool can_be_repaired(const DamagedBlob& patient) const {
    const Finding& finding = *patient.finding;
    const Blob& blob = store_.blobs[patient.blob];
    return store_.frozen_because.empty() &&
           (finding.severity() == Severity::damage || finding.errno_name == "EIO") &&
           (!addresses_of(store_, blob).empty() || !finding.found_at.empty() ||
            (finding.kind == FindingKind::oversized && !invocation_.has_run_repair) ||
            finding.action.starts_with("would "));
  }

  // Nothing follows this step: a pull after it could swap the model that it has just mended.
  void advise_repair() {
    Words options = invocation_.repair_options;
    const bool has_plain_endpoint =
        std::any_of(repairable_.begin(), repairable_.end(), [&](const DamagedBlob& patient) {
          const auto addresses = addresses_of(store_, store_.blobs[patient.blob]);
          return !addresses.empty() && addresses.front().url.starts_with("http://");
        });
    if (has_plain_endpoint &&
        std::find(options.begin(), options.end(), "--insecure") == options.end()) {
      options.emplace_back("--insecure");
    }
    std::string note = invocation_.has_run_repair
                           ? "When nothing above stands in the way, put the right bytes back:"
                           : "Put the right bytes back, fetching only what is damaged:";
    if (!store_.after_repair.empty()) {
      note.back() = '.';
      note += ' ' + store_.after_repair;
    }
    add({blobcheck(as_a_writer(), {"repair"}, options), note});
  }

  void advise_on_damage() {
    if (!store_.frozen_because.empty()) {
      report_.notes.push_back("blobcheck changes nothing here: " + store_.frozen_because + '.');
    } else if (std::any_of(damaged_.begin(), damaged_.end(),
                           [&](const DamagedBlob& patient) { return is_in_the_way(patient); })) {
      add({blobcheck(as_a_writer(), {}, {"--quarantine"}),
           "Move the damaged files aside, or they would be taken for sound and not fetched "
           "again:"});
    }
    advise_refetch();
    advise_on_misplaced_files();
  }

  void advise_on_misplaced_files() {
    for (const Finding& finding : report_.findings) {
      const auto file = store_.misplaced_files.find(finding.path);
      if (file != store_.misplaced_files.end() && file->second) {
        Step move{as_a_writer(), file->second->note};
        const Words& words = file->second->command;
        move.command.insert(move.command.end(), words.begin(), words.end());
        add(move);
      }
    }
  }

  [[nodiscard]] bool is_in_the_way(const DamagedBlob& patient) const {
    return patient.finding->kind != FindingKind::missing &&
           patient.finding->quarantined_to.empty() && !store_.blobs[patient.blob].is_manifest;
  }

  void advise_refetch() {
    std::set<std::size_t> referrers;
    for (const DamagedBlob& patient : damaged_) {
      const Blob& blob = store_.blobs[patient.blob];
      for (const Use& use : blob.uses) {
        referrers.insert(use.referrer);
      }
      if (const auto step = store_.before_refetch.find(blob.digest.hex);
          step != store_.before_refetch.end()) {
        add(step->second);
      }
    }
    std::set<std::string_view> bad_manifests;
    for (const Finding& finding : report_.findings) {
      if ((finding.kind == FindingKind::manifest_invalid ||
           finding.kind == FindingKind::manifest_size) &&
          !store_.misplaced_files.contains(finding.path)) {
        bad_manifests.insert(finding.path);
      }
    }
    if (!bad_manifests.empty() && !store_.bad_manifest_help.empty()) {
      report_.notes.push_back(store_.bad_manifest_help);
    }
    // With --model, a shared blob has users that were not asked about.
    std::set<std::string_view> models{""};
    for (const Model& model : store_.models) {
      models.insert(model.name);
    }
    for (std::size_t i = 0; i < store_.referrers.size(); ++i) {
      const Referrer& referrer = store_.referrers[i];
      if ((referrers.contains(i) || bad_manifests.contains(referrer.path)) &&
          models.contains(referrer.model)) {
        std::for_each(referrer.refetch.begin(), referrer.refetch.end(),
                      [&](const Step& step) { add(step); });
      }
    }
    std::for_each(store_.refetch.begin(), store_.refetch.end(),
                  [&](const Step& step) { add(step); });
  }

  void advise_on_doubt() {
    for (const Finding& finding : report_.findings) {
      if (finding.errno_name == "EACCES" && !platform::is_root()) {
        add({blobcheck(as_owner_of(store_.path_to(finding.path)), {}, {}),
             "Run the check as a user who may read the store:"});
        return;
      }
    }
    if (std::any_of(report_.findings.begin(), report_.findings.end(),
                    [](const Finding& finding) { return finding.kind == FindingKind::unstable; })) {
      add({blobcheck({}, {}, {}),
           "Check again when nothing is writing to the store. If two reads still differ, test "
           "this machine's memory and disk before you replace any file:"});
    }
  }

  StoreReport& report_;
  const Inventory& store_;
  const Invocation& invocation_;
  std::vector<DamagedBlob> damaged_;
  std::vector<DamagedBlob> repairable_;
  std::set<Words> given_;
};

}  // namespace

void advise(StoreReport& report, const Inventory& store, const Invocation& invocation) {
  Adviser(report, store, invocation).advise();
}

}  // namespace blobcheck::repair
