// Each finding gives its steps whatever the others are, and order_advice chooses among them. So
// shards that are merged advise what one run does.

#include "advice/advice.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "advice/remedy.h"
#include "base/shell.h"
#include "platform/ownership.h"
#include "platform/safe_path_walk.h"
#include "repair/in_place/overwrite.h"
#include "repair/manifest_restorer.h"
#include "repair/own_directories.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/quarantine.h"
#include "repair/sources/other_stores.h"
#include "verify/diagnosis.h"
#include "verify/scope.h"

namespace blobcheck::advice {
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
    for (const repair::DamagedBlob& damaged : repair::damaged_blobs_in(report, inventory)) {
      const Finding& finding = *damaged.finding;
      const bool is_being_reverted =
          finding.has_action(Action::Kind::planned) || failure_of(finding).has_value() ||
          (finding.modified &&
           repair::interrupted_patch_of(inventory.blobs[damaged.blob],
                                        repair::quarantined_files_if_known(inventory)) != nullptr);
      if (finding.is_users_change() && !is_being_reverted) {
        users_changes_.push_back(damaged);
      } else if (repair::calls_for_repair(finding)) {
        in_need_.push_back({damaged});
      }
    }
    if (!in_need_.empty()) {
      NextRepair next{!as_a_writer().empty() || root_to_change() != inventory.root,
                      invocation.may_go_online || (!invocation.is_offline && lacks_plain_http())};
      for (Case& one : in_need_) {
        one.copies = copies_in_other_stores(one);
        next.has_copy_elsewhere = !one.copies.empty();
        one.remedy = remedy_for(one, inventory, invocation, next);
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
    if (has_any(Remedy::repair) || has_any(Remedy::repair_in_place) || has_other_file_to_repair()) {
      advise_repair();
    } else if (has_damage_for_publisher()) {
      advise_repair(
          {"--online"},
          "Find the damaged files' publishers, and download only what is damaged. This asks "
          "Hugging Face and Civitai");
    } else if (report_.has_open(Severity::damage)) {
      advise_on_damage();
    } else {
      advise_on_unverified();
    }
    advise_on_users_changes();
    explain_plain_files();
    explain_suspects();
    suggest_other_sources();
    add_consequences();
    report_.notes.insert(report_.notes.begin(), to_do_.begin(), to_do_.end());
    order_advice(report_.advice);
  }

 private:
  struct Case : repair::DamagedBlob {
    Remedy remedy = Remedy::wait;
    std::vector<repair::OtherStores::File> copies;
  };

  [[nodiscard]] std::vector<repair::OtherStores::File> copies_in_other_stores(
      const Case& one) const {
    if (!invocation_.other_stores) {
      return {};
    }
    std::vector<std::uint64_t> sizes{one.finding->size.value_or(0)};
    if (const auto declared = one.finding->declared_size) {
      sizes = {static_cast<std::uint64_t>(*declared)};
    }
    return invocation_.other_stores->candidates_for(inventory_, inventory_.blobs[one.blob], sizes);
  }

  // The advised repair is of this store alone, so it must be told of the others.
  [[nodiscard]] Words options_for_other_stores() const {
    constexpr std::size_t kMostNamedFiles = 3;
    std::set<Path> files;
    std::set<Path> roots;
    for (const Case& one : in_need_) {
      for (const repair::OtherStores::File& copy : one.copies) {
        files.insert(copy.path);
        roots.insert(copy.root);
      }
    }
    Words options;
    for (const Path& source : files.size() <= kMostNamedFiles ? files : roots) {
      options.insert(options.end(), {"--from", source.string()});
    }
    return options;
  }

  [[nodiscard]] bool has_any(Remedy remedy) const {
    return std::ranges::count(in_need_, remedy, &Case::remedy) > 0;
  }

  void add(const std::vector<Step>& steps) {
    report_.advice.insert(report_.advice.end(), steps.begin(), steps.end());
  }

  [[nodiscard]] Words blobcheck(const Words& verb, const Path& root, const Words& options,
                                const std::optional<Words>& models = std::nullopt) const {
    Words paths;
    for (const stores::NamedPart& part : store_.parts) {
      paths.push_back(part.path.string());
    }
    if (!store_.named_list.empty()) {
      paths.push_back(store_.named_list.string());
    }
    return Words{"blobcheck"} + verb + (paths.empty() ? Words{root.string()} : paths) +
           invocation_.options + options + models.value_or(model_options_);
  }

  [[nodiscard]] Words as_a_writer() const {
    if (!invocation_.is_read_by_others &&
        (platform::is_administrator() || platform::is_writable(inventory_.root))) {
      return {};
    }
    return platform::command_prefix_as_owner_of(inventory_.root);
  }

  // The store's real path, if a command that changes it would refuse the symlink to it.
  [[nodiscard]] const Path& root_to_change() const {
    if (!platform::is_administrator() || store_.real_root == inventory_.root) {
      return inventory_.root;
    }
    std::set<StorePath> directories{StorePath()};
    for (const repair::DamagedBlob& damaged : in_need_) {
      directories.insert(inventory_.blobs[damaged.blob].path.parent());
    }
    for (const StorePath& directory : directories) {
      try {
        repair::require_inside(inventory_, directory);
      } catch (const platform::SymlinkRefused&) {
        return store_.real_root;
      } catch (const Failure&) {
        // Another path to the store would not help with that.
      }
    }
    return inventory_.root;
  }

  // Null unless the finding reports damage to a file that has no digest.
  [[nodiscard]] const UndigestedFile* undigested_behind(const Finding& finding) const {
    const auto file =
        finding.is_open(Severity::damage) ? undigested_.find(finding.path) : undigested_.end();
    return file != undigested_.end() ? file->second : nullptr;
  }

  // Whether --online could give a digest to the file of this finding, and has not been tried.
  [[nodiscard]] bool may_have_publisher(const Finding& finding) const {
    const auto file = undigested_.find(finding.path);
    return !invocation_.has_asked_publishers && !invocation_.is_offline &&
           file != undigested_.end() && !finding.has_own_cure &&
           file->second->kind != FindingKind::not_checked &&
           (inventory_.advice.has_plain_files ||
            (file->second->is_recorded && !finding.files.empty()));
  }

  [[nodiscard]] bool has_damage_for_publisher() const {
    return std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      return finding.is_open(Severity::damage) && may_have_publisher(finding);
    });
  }

  [[nodiscard]] bool has_other_file_to_repair() const {
    const auto may_work = [](const Finding& finding) {
      const RepairFailure failed = failure_of(finding).value_or(RepairFailure::temporary);
      return failed == RepairFailure::temporary || failed == RepairFailure::origin_needs_plain_http;
    };
    for (const auto& [finding, file] : repair::unreadable_manifests_in(report_, inventory_)) {
      if (!inventory_.read_only_reason.empty() || !may_work(finding)) {
        continue;
      }
      const bool has_copy = inventory_.implied_metadata.contains(file.path) ||
                            invocation_.has_protection_elsewhere ||
                            repair::has_protection(inventory_, file.path);
      if (finding.has_action(Action::Kind::planned) ||
          (has_copy && (!invocation_.has_run_repair || failure_of(finding)))) {
        return true;
      }
    }
    return std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      const UndigestedFile* const file = undigested_behind(finding);
      return file != nullptr && file->once_known && may_work(finding);
    });
  }

  void add_consequences() {
    const auto& consequences = inventory_.advice.consequences;
    for (const Finding& finding : report_.findings) {
      if (finding.digest && finding.has_wrong_digest &&
          consequences.contains(finding.digest->hex)) {
        report_.notes.push_back(consequences.at(finding.digest->hex));
      }
    }
  }

  void advise_on_users_changes() {
    if (users_changes_.empty()) {
      return;
    }
    std::set<Path> lists;
    std::set<Path> sidecars;
    bool may_ask_publisher = false;
    bool may_be_header = false;
    for (const repair::DamagedBlob& change : users_changes_) {
      const PlainFile& file = *inventory_.blobs[change.blob].plain;
      (file.source == PlainFile::Source::sidecar ? sidecars : lists).insert(file.list);
      const Blob& blob = inventory_.blobs[change.blob];
      may_ask_publisher |= verify::rests_on_sidecar_alone(blob);
      may_be_header |= blob.format == ModelFormat::safetensors && file.tensor_data_hash.empty() &&
                       change.finding->kind == FindingKind::digest_mismatch;
    }
    if (may_ask_publisher && !invocation_.has_asked_publishers && !invocation_.is_offline &&
        report_.advice.empty()) {
      advise_repair({"--online"},
                    "Compare each changed file with its publisher's. This repairs a damaged copy, "
                    "and leaves a file of your own");
    }
    if (!sidecars.empty()) {
      to_do_.emplace_back(fmt::format(
          "{} has the digest of the file as it was downloaded.{} To keep a changed file, give it "
          "another name, or commit it if Git tracks it.",
          *sidecars.begin(),
          may_be_header
              ? " Some programs, such as SwarmUI, rewrite a model's header, which does no harm."
              : ""));
    }
    std::vector<std::string> other_lists;
    for (const Path& list : lists) {
      const std::string directory = list.parent_path().string();
      if (list.filename() != std::string(kSealedListName)) {
        other_lists.push_back(list.string());
      } else if (model_options_.empty() && store_.is_whole() &&
                 StorePath::within(inventory_.root, list)) {
        report_.advice.push_back({Step::Purpose::tidy,
                                  as_a_writer() + Words{"blobcheck", "seal", directory, "--update"},
                                  "If all the changes above are your own, record them:"});
      } else {
        report_.advice.push_back(
            {Step::Purpose::tidy, Words{"blobcheck", directory},
             "`blobcheck seal` records all the changes in a directory at once, so see "
             "them all first:"});
      }
    }
    if (!other_lists.empty()) {
      to_do_.emplace_back(fmt::format(
          "To keep a changed file, delete its old digest from {}, or delete that list if it has no "
          "other{}.",
          other_lists.front(), other_lists.size() > 1 ? ", and likewise for the others" : ""));
    }
    const Words revert = blobcheck({"repair"}, root_to_change(), invocation_.repair_options);
    to_do_.emplace_back(
        fmt::format("To undo the changes and get the recorded version back, run: {}",
                    shell_line(as_a_writer() + revert + Words{"--revert"})));
  }

  void explain_plain_files() {
    const bool is_needed = std::ranges::any_of(in_need_,
                                               [&](const repair::DamagedBlob& damaged) {
                                                 return inventory_.blobs[damaged.blob].is_listed;
                                               }) ||
                           std::ranges::any_of(report_.findings, [&](const Finding& finding) {
                             const UndigestedFile* const file = undigested_behind(finding);
                             return file != nullptr && !finding.has_own_cure &&
                                    !(file->is_absent_part && !finding.files.empty());
                           });
    if (is_needed && !inventory_.advice.damaged_plain_file.empty()) {
      const bool lacks_origin = std::ranges::any_of(
          in_need_, [](const Case& one) { return one.remedy == Remedy::refetch; });
      if (lacks_origin && inventory_.advice.has_plain_files && !invocation_.has_asked_publishers &&
          !invocation_.is_offline) {
        report_.notes.push_back(
            "If a damaged file came from Hugging Face or Civitai, this may repair it: " +
            shell_line(as_a_writer() + blobcheck({"repair"}, root_to_change(), {"--online"})));
      }
      std::string& help = to_do_.emplace_back(inventory_.advice.damaged_plain_file);
      const bool is_any_missing = std::ranges::any_of(
          in_need_, [](const Case& one) { return one.finding->kind == FindingKind::missing; });
      if (is_any_missing && model_options_.empty() && store_.is_whole() &&
          !invocation_.is_of_one_shard) {
        help += inventory_.advice.deleted_plain_file;
      }
    }
  }

  void explain_suspects() {
    const auto suspect = std::ranges::find_if(report_.findings, [](const Finding& finding) {
      return finding.kind == FindingKind::suspect && !finding.has_own_cure;
    });
    if (suspect != report_.findings.end() && !may_have_publisher(*suspect)) {
      const Path path = inventory_.path_to(StorePath::parse_or_top(suspect->path));
      std::string& help = to_do_.emplace_back(fmt::format(
          "Download each suspect file again, or first compare it with the digest on its "
          "publisher's page: {} --digest HEX.",
          shell_line({"blobcheck", path.string()})));
      if (inventory_.advice.record_digests) {
        help +=
            " If it matches, the file was published so, and `blobcheck seal --force` accepts it.";
      }
    }
    const auto has_own_cure = [](const Finding& finding) {
      return finding.has_own_cure &&
             (finding.is_open(Severity::damage) || finding.kind == FindingKind::suspect);
    };
    if (to_do_.empty() && report_.advice.empty() &&
        std::ranges::any_of(report_.findings, has_own_cure)) {
      to_do_.emplace_back("Do what the message for each file says, then check again.");
    }
  }

  [[nodiscard]] bool lacks_plain_http() const {
    const auto is_plain_http = [](const Referrer& referrer) {
      return referrer.origin() && referrer.origin()->address.starts_with("http://");
    };
    const auto met_plain_http = [](const Finding& finding) {
      return finding.needs_plain_http ||
             failure_of(finding) == RepairFailure::origin_needs_plain_http;
    };
    return !invocation_.allows_plain_http &&
           (std::ranges::any_of(inventory_.referrers, is_plain_http) ||
            std::ranges::count(invocation_.mirrors, "http://", &net::Mirror::scheme) > 0 ||
            std::ranges::any_of(report_.findings, met_plain_http));
  }

  // Whether a repair with --quick would see every fault that this run has found.
  [[nodiscard]] bool may_repair_quickly() const {
    // Another user or node has other stamps, which may still vouch for the damaged blob.
    const bool has_same_stamps = as_a_writer().empty() && root_to_change() == inventory_.root &&
                                 !invocation_.is_read_by_others && !invocation_.is_of_one_shard;
    const auto needs_full_read = [&](const Finding& finding) {
      return finding.kind == FindingKind::unloadable ||
             (finding.severity() != Severity::notice && undigested_.contains(finding.path));
    };
    return invocation_.has_left_stamps && has_same_stamps && !invocation_.has_asked_publishers &&
           std::ranges::none_of(report_.findings, needs_full_read);
  }

  void advise_repair(const Words& more_options = {}, std::string note = {}) {
    Words options = invocation_.repair_options + more_options + options_for_other_stores();
    if (lacks_plain_http()) {
      options.emplace_back("--insecure");
    }
    if (has_any(Remedy::repair_in_place)) {
      std::erase(options, "--by-copy");
      options.emplace_back("--in-place");
    }
    if (more_options.empty() && may_repair_quickly()) {
      options.emplace_back("--quick");
    }
    if (has_any(Remedy::repair_in_place)) {
      note = "There is no room for a copy on this disk, so repair the damaged files in place";
    } else if (note.empty()) {
      note = invocation_.has_run_repair ? "Deal with any cause given above, then run the repair"
                                        : "Repair the damaged files";
    }
    note += inventory_.advice.after_repair.empty() ? ":" : ". " + inventory_.advice.after_repair;
    report_.advice.push_back({Step::Purpose::repair,
                              as_a_writer() + blobcheck({"repair"}, root_to_change(), options),
                              note});
  }

  void advise_on_damage() {
    if (!inventory_.read_only_reason.empty()) {
      to_do_.push_back("blobcheck changes nothing in this store: " + inventory_.read_only_reason +
                       '.');
    } else {
      advise_quarantine();
      advise_rescues();
    }
    if (has_any(Remedy::wait)) {
      explain_waiting();
    }
    advise_refetch();
    advise_on_misplaced_files();
  }

  void explain_waiting() {
    const auto any_waits = [&](const auto& test) {
      return std::ranges::any_of(
          in_need_, [&](const Case& one) { return one.remedy == Remedy::wait && test(one); });
    };
    const auto needs_restore = [](const Case& one) {
      return failure_of(*one.finding) == RepairFailure::no_room_for_copy &&
             (one.finding->quarantined_to || one.finding->kind == FindingKind::missing);
    };
    const auto needs_login = [&](const Case& one) {
      return is_in_the_way(one) && failure_of(*one.finding) == RepairFailure::origin_wants_login;
    };
    if (any_waits(needs_restore)) {
      to_do_.emplace_back(
          "There is no room for a copy. If the blob is in quarantine, put it back with `blobcheck "
          "quarantine restore`, then repair with --in-place.");
    } else if (any_waits(needs_login)) {
      to_do_.emplace_back(
          "If the application can log in where blobcheck cannot, repeat the repair with "
          "--quarantine, which prints the command to download the model again. The model will not "
          "load until that succeeds.");
    } else if (!any_waits(lacks_source)) {
      to_do_.emplace_back("Deal with the cause given above, then repair again.");
    }
    if (report_.advice.empty() && any_waits([&](const Case& one) { return is_in_the_way(one); })) {
      report_.notes.emplace_back(
          "The damaged files stay where they are, since a model may still run.");
    }
    if (!inventory_.advice.lost_blob.empty() && std::ranges::any_of(in_need_, lacks_source)) {
      report_.notes.emplace_back(inventory_.advice.lost_blob);
    }
  }

  static bool lacks_source(const Case& one) {
    const auto failed = failure_of(*one.finding);
    return failed == RepairFailure::origin_lacks_blob ||
           failed == RepairFailure::origin_unreachable;
  }

  // The note on plain files says this too.
  void suggest_other_sources() {
    const auto could_use_one = [&](const Case& one) {
      return (!inventory_.blobs[one.blob].is_listed ||
              inventory_.advice.damaged_plain_file.empty()) &&
             (lacks_source(one) || failure_of(*one.finding) == RepairFailure::origin_has_bad_copy);
    };
    if (has_any(Remedy::repair) || std::ranges::none_of(in_need_, could_use_one)) {
      return;
    }
    std::string note =
        "Repair again with `--from DIR`, where DIR holds an intact copy under any name: a backup, "
        "another machine's store or the original download.";
    if (invocation_.is_offline) {
      note += " If the model came from a registry, you can leave out --offline instead.";
    } else if (has_any(Remedy::wait)) {
      note += " Or repair again when the server can supply the file.";
    }
    to_do_.push_back(note);
  }

  void add_quarantine(const std::optional<Words>& models, std::string note) {
    report_.advice.push_back(
        {Step::Purpose::quarantine,
         as_a_writer() + blobcheck({}, root_to_change(), {"--quarantine"}, models),
         std::move(note)});
  }

  // Where some blobs must stay, only the models that have none of those are named.
  void advise_quarantine() {
    std::set<std::string> to_refetch;
    std::set<std::string> to_spare;
    bool moves_any = false;
    bool spares_any = false;
    for (const Case& one : in_need_) {
      if (is_in_the_way(one)) {
        (one.remedy == Remedy::refetch ? moves_any : spares_any) = true;
        (one.remedy == Remedy::refetch ? to_refetch : to_spare)
            .insert(one.finding->models.begin(), one.finding->models.end());
      }
    }
    Words models;
    for (const Model& model : inventory_.models) {
      if (to_refetch.contains(model.name) && !to_spare.contains(model.name)) {
        models.insert(models.end(), {"--model", model.name});
      }
    }
    if (moves_any && (!spares_any || !models.empty())) {
      add_quarantine(spares_any ? std::optional(models) : std::nullopt,
                     "Move the damaged files to quarantine. Otherwise the application takes them "
                     "for intact and does not download them again:");
    }
  }

  // For a model that does not load for lack of a blob without which it can be recreated.
  void advise_rescues() {
    std::map<std::size_t, bool> can_be_rescued;
    for (const Case& one : in_need_) {
      const FindingKind kind = one.finding->kind;
      const bool is_lost = (kind == FindingKind::missing || kind == FindingKind::zero_filled ||
                            kind == FindingKind::truncated) &&
                           lacks_source(one);
      for (const Use& use : inventory_.blobs[one.blob].uses) {
        can_be_rescued.try_emplace(use.referrer, true).first->second &=
            is_lost && use.need == Use::Need::to_load;
      }
    }
    for (const auto& [index, is_possible] : can_be_rescued) {
      const Referrer& referrer = inventory_.referrers[index];
      if (is_possible && referrer.rescue() && !report_.has_open(Severity::unverified) &&
          std::ranges::count(inventory_.models, referrer.model, &Model::name) > 0) {
        add_quarantine(Words{"--model", referrer.model},
                       "Move the damaged files to quarantine, or they would be used again:");
        report_.advice.push_back(*referrer.rescue());
      }
    }
  }

  [[nodiscard]] bool is_in_the_way(const repair::DamagedBlob& damaged) const {
    return blocks_a_download(*damaged.finding, inventory_.blobs[damaged.blob]);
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
          !finding.repaired && misplaced_file_of(finding) == nullptr) {
        paths.insert(finding.path);
      }
    }
    return paths;
  }

  void advise_refetch() {
    std::set<std::size_t> referrers;
    for (const Case& one : in_need_) {
      if (one.finding->severity() != Severity::damage || one.remedy != Remedy::refetch) {
        continue;
      }
      const Blob& blob = inventory_.blobs[one.blob];
      for (const Use& use : blob.uses) {
        referrers.insert(use.referrer);
      }
      if (const auto step = inventory_.advice.before_refetch.find(blob.digest.hex);
          step != inventory_.advice.before_refetch.end()) {
        report_.advice.emplace_back(step->second).command = as_a_writer() + step->second.command;
      }
    }
    for (const Finding& finding : report_.findings) {
      // A download would take a file that is there for intact, and no digest lets us move it.
      if (const UndigestedFile* const file = undigested_behind(finding);
          file != nullptr && file->is_absent_part) {
        referrers.insert(file->uses.front().referrer);
      }
    }
    const std::set<std::string_view> manifests = bad_manifests();
    if (!manifests.empty() && !inventory_.advice.bad_manifest.empty()) {
      to_do_.push_back(inventory_.advice.bad_manifest);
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
        add(referrer.refetch());
      }
    }
    add(inventory_.advice.refetch);
  }

  void advise_on_files_without_digest(const Words& check) {
    const auto any = [&](const auto& test) { return std::ranges::any_of(report_.findings, test); };
    const auto lacks_digest = [&](const Finding& finding) {
      return (finding.kind == FindingKind::no_digest || finding.kind == FindingKind::differs) &&
             undigested_.contains(finding.path);
    };
    const auto is_suspect = [](const Finding& finding) {
      return finding.kind == FindingKind::suspect;
    };
    const bool may_seal = inventory_.advice.record_digests && !any(is_suspect);
    const Words online = check + invocation_.publisher_options;
    // What could not be read may have the digests.
    const bool may_lack_only_rights = any([](const Finding& one) {
      return one.has_error(ErrorKind::denied) && !platform::is_administrator();
    });

    if (!may_lack_only_rights && any([&](const Finding& one) {
          return (lacks_digest(one) || is_suspect(one)) && may_have_publisher(one);
        })) {
      report_.advice.push_back(
          {Step::Purpose::recheck, online + Words{"--online"},
           fmt::format(
               "Compare the files with their publishers' digests. This asks Hugging Face and "
               "Civitai{}:",
               may_seal
                   ? "; for files of your own, or with no network, run `blobcheck seal` instead"
                   : "")});
    } else if (any([](const Finding& one) { return one.needs_plain_http; })) {
      report_.advice.push_back({Step::Purpose::recheck, online + Words{"--insecure"},
                                "If you trust the network to that server, allow plain HTTP:"});
    } else if (any([](const Finding& one) { return one.lookup_failed; })) {
      report_.advice.push_back(
          {Step::Purpose::recheck, online, "Deal with the cause given above, then ask again:"});
    } else if (may_seal && any(lacks_digest)) {
      Step& step = report_.advice.emplace_back(*inventory_.advice.record_digests);
      step.command = as_a_writer() + step.command + invocation_.publisher_options;
    }
  }

  void advise_on_unverified() {
    std::set<Words> readers;
    bool is_unstable = false;
    for (const Finding& finding : report_.findings) {
      if (finding.has_error(ErrorKind::denied) && !platform::is_administrator()) {
        const StorePath path = StorePath::parse_or_top(finding.path);
        readers.insert(platform::command_prefix_as_owner_of(inventory_.path_to(path)));
      }
      is_unstable |= finding.kind == FindingKind::unstable;
    }
    const Words check = blobcheck({}, inventory_.root, {});
    for (const Words& as_reader : readers) {
      report_.advice.push_back({Step::Purpose::recheck, as_reader + check,
                                "Run the check as a user who may read the store:"});
    }
    advise_on_files_without_digest(check);
    if (is_unstable) {
      report_.advice.push_back(
          {Step::Purpose::recheck,
           (invocation_.is_read_by_others ? as_a_writer() : Words()) + check,
           "Check again when nothing is writing to the store. If two reads still differ, test this "
           "machine's memory and disk before you replace any file:"});
    }
  }

  StoreReport& report_;
  const stores::Store& store_;
  const Inventory& inventory_;
  const Invocation& invocation_;
  std::vector<Case> in_need_;  // Those that call for a repair.
  std::vector<repair::DamagedBlob> users_changes_;
  std::unordered_map<std::string_view, const UndigestedFile*> undigested_;
  Words model_options_;
  // Notes that say what to do, most useful first. With no step, the first ends the text report.
  std::vector<std::string> to_do_;
};

void point_out_recurring_damage(StoreReport& report, const Inventory& inventory) {
  constexpr std::uint64_t kTooOften = 3;
  const auto is_wrong = [](const Finding& finding) {
    return finding.digest && finding.has_wrong_digest && !finding.modified;
  };
  if (std::ranges::none_of(report.findings, is_wrong)) {
    return;
  }
  std::map<std::pair<std::string, std::string>, std::uint64_t> times;
  for (const repair::QuarantinedFile& item : repair::quarantined_files_if_known(inventory)) {
    const auto kind = item.record ? finding_kind_named(item.record->kind) : std::nullopt;
    if (item.file && kind && !item.record->is_by_product &&
        Finding{*kind}.severity() == Severity::damage) {
      ++times[{item.digest.hex, item.record->path.text()}];
    }
  }
  for (const Finding& finding : report.findings) {
    const std::uint64_t count = is_wrong(finding) ? times[{finding.digest->hex, finding.path}] +
                                                        (finding.quarantined_to ? 0 : 1)
                                                  : 0;
    if (count >= kTooOften) {
      report.notes.emplace_back(fmt::format(
          "{} has been damaged {} times, so the fault is probably in this machine. Test its memory "
          "(memtest86+) and its disk (smartctl -a) before you download it again.",
          finding.path, count));
      return;
    }
  }
}

}  // namespace

void advise(StoreReport& report, const stores::Store& store, const Inventory& inventory,
            const Invocation& invocation) {
  Adviser(report, store, inventory, invocation).advise();
  point_out_recurring_damage(report, inventory);
}

}  // namespace blobcheck::advice
