// A check has four steps. Each takes values and gives values, so a repair can run it again on what
// it has changed, or on a store as it would be with another manifest, and still have the old
// result.
//
// 1. The engine reads every blob that has no outcome yet.
// 2. `assess` turns the inventory and the outcomes into findings.
// 3. Nothing locks the store, so a missing blob or a bad manifest may only mean that a model was
//    pulled or removed meanwhile. Such findings need a second look: the store is listed again, and
//    steps 1 and 2 are repeated for what is new. See second_look.h.
// 4. Missing blobs are looked for under other names, and the headers of model files are read. Those
//    with no digest are then read to their ends, for the content check.
//
// Any system call may hang, and the caller must then report what is known without us. So each step
// also passes what it learns to a CheckProgress, which another thread can read.

#include "verify/check.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "engine/small_file_hasher.h"
#include "platform/error.h"
#include "platform/limits.h"
#include "verify/content_check.h"
#include "verify/diagnosis.h"
#include "verify/edited_header.h"
#include "verify/misnamed.h"
#include "verify/progress.h"
#include "verify/structure.h"

namespace blobcheck::verify {
namespace {

using namespace std::chrono_literals;
using engine::Outcome;
using engine::Target;

constexpr int kMostLooks = 5;

// Damage that only an earlier run saw is reported for lack of a read, too.
bool is_unread(const Outcome& outcome) {
  return outcome.status == Outcome::Status::not_reached ||
         (outcome.status == Outcome::Status::mismatch && outcome.since_ns != 0);
}

std::uint64_t expected_size(const Blob& blob) {
  return static_cast<std::uint64_t>(Inventory::declared_size(blob).value_or(platform::kPageBytes));
}

void publish(const CheckContext& context, const Observations& known) {
  if (context.progress != nullptr) {
    context.progress->start_over(known);
  }
}

// The fast path can only find a file intact. It gives what it saw of the others, by blob.
std::map<std::size_t, engine::EarlierMisread> hash_tiny_blobs(const CheckContext& context,
                                                              Observations& known,
                                                              std::span<const std::size_t> blobs) {
  constexpr std::size_t kBlobsInBatch = 128;
  const Inventory& inventory = *known.inventory;
  std::uint64_t bytes = 0;
  for (const std::size_t blob : blobs) {
    bytes += expected_size(inventory.blobs[blob]);
  }
  context.engine.context().meter.begin(Activity::checking, bytes);
  std::mutex mutex;
  std::map<std::size_t, engine::EarlierMisread> misreads;
  const std::size_t batches = (blobs.size() + kBlobsInBatch - 1) / kBlobsInBatch;
  context.engine.context().threads().for_each(batches, [&](std::size_t batch) {
    const auto rest = blobs.subspan(batch * kBlobsInBatch);
    std::vector<Target> targets;
    for (const std::size_t blob : rest.first(std::min(kBlobsInBatch, rest.size()))) {
      targets.push_back(target_for(inventory.blobs[blob]));
    }
    auto results = engine::SmallFileHasher(inventory.root, context.engine).hash_all(targets);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (results[i].intact) {
        set_outcome(context, known, rest[i], std::move(*results[i].intact));
      }
      if (results[i].earlier_misread) {
        const std::lock_guard lock(mutex);
        misreads.emplace(rest[i], *results[i].earlier_misread);
      }
    }
  });
  return misreads;
}

void read_new_blobs(const CheckContext& context, Observations& known,
                    const engine::Share& share = {}, const std::function<bool()>& may_read = {}) {
  const Inventory& inventory = *known.inventory;
  std::vector<std::size_t> blobs;
  std::vector<std::size_t> tiny;
  for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
    if (!known.outcomes[i] && context.scope.has(inventory.blobs[i])) {
      blobs.push_back(i);
      if (expected_size(inventory.blobs[i]) <= engine::SmallFileHasher::kLargestFile) {
        tiny.push_back(i);
      }
    }
  }
  std::map<std::size_t, engine::EarlierMisread> misreads;
  if (engine::SmallFileHasher::suits(context.engine.context(), tiny.size())) {
    misreads = hash_tiny_blobs(context, known, tiny);
    std::erase_if(blobs, [&](std::size_t blob) { return known.outcomes[blob].has_value(); });
  }
  std::vector<Target> targets;
  targets.reserve(blobs.size());
  for (const std::size_t blob : blobs) {
    Target& target = targets.emplace_back(target_for(inventory.blobs[blob]));
    if (const auto misread = misreads.find(blob); misread != misreads.end()) {
      target.earlier_misread = &misread->second;
    }
  }
  const auto take = [&](std::size_t i, const Outcome& outcome) {
    set_outcome(context, known, blobs[i], outcome);
  };
  const std::vector<Outcome> found = context.engine.inspect(targets, {take, share, may_read});
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].is_intact() || !known.outcomes[blobs[i]]) {
      take(i, found[i]);
    }
  }
}

// So that a later step reads them, if there is time for one.
void forget_unread(const CheckContext& context, Outcomes& outcomes) {
  if (context.stop().is_met()) {
    return;
  }
  for (std::optional<Outcome>& outcome : outcomes) {
    if (outcome && is_unread(*outcome)) {
      outcome.reset();
    }
  }
}

// Replaces `known` with a new listing. Nothing, with no effect, if there was no time for that.
std::optional<SecondLook> look_again(const CheckContext& context, Observations& known,
                                     const FindingKeys& unconfirmed) {
  SecondLook look(known.inventory->root, unconfirmed);
  if (look.may_be_half_written()) {
    (void)context.stop().sleep_until(StopCondition::Clock::now() + 250ms);
  }
  std::optional<Observations> fresh = refresh(context, known);
  if (!fresh) {
    return std::nullopt;
  }
  known = std::move(*fresh);
  publish(context, known);
  return look;
}

void finish_look(const CheckContext& context, Observations& known, const SecondLook& look) {
  known.confirmed = look.unchanged();
  publish(context, known);
}

// Reading may use up a deadline, or hang, and a missing blob must be reported all the same. So
// with a deadline, the second look comes before the first read.
void begin_reading(const CheckContext& context, Observations& known, const engine::Share& share) {
  known.outcomes.resize(known.inventory->blobs.size());
  publish(context, known);
  if (!context.stop().deadline() || !context.can_list() ||
      std::ranges::any_of(known.outcomes, [](const auto& one) { return one.has_value(); })) {
    read_new_blobs(context, known, share);
    return;
  }
  FindingKeys unconfirmed;
  read_new_blobs(context, known, share, [&] {
    unconfirmed = needing_second_look(known.inventory->findings, *known.inventory, known.outcomes);
    return std::ranges::includes(known.confirmed, unconfirmed);
  });
  if (std::ranges::includes(known.confirmed, unconfirmed)) {
    return;
  }
  forget_unread(context, known.outcomes);
  const std::optional<SecondLook> look = look_again(context, known, unconfirmed);
  read_new_blobs(context, known, share, [&] {
    if (look) {
      finish_look(context, known, *look);
    }
    return true;
  });
}

// In a guessed store, one file that matches its name shows that the names are digests. Where a
// finding depends on that, other shards' files are read too, so that all shards agree.
bool other_shard_has_matching_name(const CheckContext& context, const Observations& known) {
  const Inventory& inventory = *known.inventory;
  if (!context.scope.shard || !is_still_guessed(inventory, known.outcomes)) {
    return false;
  }
  bool is_needed = false;
  std::vector<std::pair<std::uint64_t, const Blob*>> others;
  for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
    if (const Blob& blob = inventory.blobs[i]; !blob.is_listed && known.outcomes[i]) {
      is_needed |= only_differs_from_its_name(*known.outcomes[i]);
    } else if (!blob.is_listed) {
      others.emplace_back(0, &blob);
    }
  }
  for (auto& [size, blob] : others) {
    if (!is_needed || context.stop().is_met()) {
      return false;
    }
    size = platform::info_if_known(inventory.path_to(blob->path))
               .value_or(platform::FileInfo())
               .size();
  }
  std::sort(others.begin(), others.end());
  // One match is enough, so the smallest come first, in batches that double.
  for (std::size_t first = 0; first < others.size() && !context.stop().is_met();
       first = 2 * first + 1) {
    std::vector<Target> batch;
    for (std::size_t i = first; i < std::min(2 * first + 1, others.size()); ++i) {
      batch.push_back({others[i].second->path, others[i].second->digest, Target::Purpose::probe});
    }
    const std::vector<Outcome> probed = context.engine.inspect(batch);
    if (std::ranges::any_of(probed, &Outcome::is_intact)) {
      return true;
    }
  }
  return false;
}

void look_for_edited_headers(const CheckContext& context, Observations& known) {
  const Inventory& inventory = *known.inventory;
  std::vector<std::size_t> blobs;
  for (std::size_t i = 0; i < known.outcomes.size(); ++i) {
    if (known.outcomes[i] && awaits_tensor_hash(inventory.blobs[i], *known.outcomes[i])) {
      blobs.push_back(i);
    }
  }
  context.engine.context().threads().for_each(blobs.size(), [&](std::size_t i) {
    Outcome outcome = *known.outcomes[blobs[i]];
    compare_tensor_data(inventory.root, inventory.blobs[blobs[i]], outcome, context.engine);
    set_outcome(context, known, blobs[i], std::move(outcome));
  });
}

StoreReport assess_with_second_looks(const CheckContext& context, Observations& known) {
  bool has_matching_name = false;
  const auto assess_now = [&] {
    look_for_edited_headers(context, known);
    has_matching_name = other_shard_has_matching_name(context, known);
    distrust_unread_manifests(*known.inventory, known.outcomes);
    // What the reader's threads freed is of no use to this one, and each blob may get a finding.
    constexpr std::size_t kVeryManyBlobs = 50'000;
    if (known.outcomes.size() >= kVeryManyBlobs) {
      platform::return_free_memory();
    }
    return assess(*known.inventory, known.outcomes, has_matching_name);
  };
  const auto give_up = [&](Unconfirmed why) {
    return assess_confirmed_only(*known.inventory, known.outcomes, known.confirmed, why,
                                 has_matching_name);
  };
  StoreReport report = assess_now();
  for (int looks = 1; context.can_list(); ++looks) {
    const FindingKeys unconfirmed =
        needing_second_look(report.findings, *known.inventory, known.outcomes);
    if (std::ranges::includes(known.confirmed, unconfirmed)) {
      break;
    }
    report = {};
    if (looks == kMostLooks) {
      return give_up(Unconfirmed::store_kept_changing);
    }
    const std::optional<SecondLook> look = look_again(context, known, unconfirmed);
    if (!look) {
      return give_up(Unconfirmed::out_of_time);
    }
    read_new_blobs(context, known);
    report = assess_now();
    finish_look(context, known, *look);
  }
  return report;
}

bool still_holds(const Outcome& outcome, const Path& path, platform::Disk& disk) {
  using Status = Outcome::Status;
  if (!outcome.is_intact() && outcome.status != Status::mismatch &&
      outcome.status != Status::not_a_file) {
    return outcome.status != Status::absent;
  }
  try {
    const auto now = disk.examine(path);
    return now && now->is_unchanged(outcome.info);
  } catch (const platform::Error&) {
    return false;
  }
}

// Throws Stopped.
Inventory list_again(const CheckContext& context, const Inventory& before) {
  Inventory fresh = context.store.read(context.stop());
  narrow(context.store, fresh, context.scope);
  for (const Model& model : before.models) {
    if (!context.scope.models.empty() && !has_model(context.store, fresh, model.name)) {
      fresh.models.push_back(model);
      fresh.findings.push_back(model_was_removed(model.name));
    }
  }
  return fresh;
}

}  // namespace

void set_outcome(const CheckContext& context, Observations& known, std::size_t blob,
                 std::optional<Outcome> outcome) {
  known.outcomes[blob] = std::move(outcome);
  if (context.progress != nullptr) {
    context.progress->note_outcome(known, blob);
  }
}

Target target_for(const Blob& blob) {
  if (!blob.name_is_certain) {
    return {blob.path, blob.digest, Target::Purpose::probe};
  }
  return {blob.path, blob.digest,
          blob.is_unread_manifest ? Target::Purpose::judge_anew : Target::Purpose::judge,
          blob.format ? test_for_loadable(*blob.format) : nullptr, &blob.quarantine_parent};
}

std::string name_of_part(const stores::Store& store, const Scope& scope) {
  return scope.name() + join(store.models_named(), " ") + store.named_list.filename().string();
}

Observations start_with(const stores::Store& store, Inventory listing, const Scope& scope) {
  narrow(store, listing, scope);
  return {std::make_shared<const Inventory>(std::move(listing))};
}

CheckResult check(const CheckContext& context, Observations known) {
  begin_reading(context, known, {});
  StoreReport report = assess_with_second_looks(context, known);
  const Inventory& inventory = *known.inventory;
  point_out_misnamed(report, inventory, known.outcomes, context.engine);
  Examinations examinations =
      examine_model_files(inventory, known.outcomes, context.scope, context.engine);
  if (!context.engine.context().settings.quick && !inventory.undigested.empty()) {
    if (context.progress != nullptr) {
      context.progress->note_examinations(std::make_shared<const Examinations>(examinations));
    }
    check_contents(inventory, examinations, known.examinations.get(), context.engine);
  }
  add_structure(report, inventory, known.outcomes, examinations, context.scope);
  report.bytes_read = context.engine.bytes_read();
  known.examinations = std::make_shared<const Examinations>(std::move(examinations));
  if (context.progress != nullptr) {
    context.progress->note_examinations(known.examinations);
  }
  return {std::move(known), std::move(report)};
}

Observations read_share(const CheckContext& context, Observations known,
                        const engine::Share& share) {
  begin_reading(context, known, share);
  forget_unread(context, known.outcomes);
  return known;
}

bool is_all_read(const Observations& known, const Scope& scope) {
  for (std::size_t i = 0; i < known.inventory->blobs.size(); ++i) {
    const bool is_read =
        i < known.outcomes.size() && known.outcomes[i] && !is_unread(*known.outcomes[i]);
    if (!is_read && scope.has(known.inventory->blobs[i])) {
      return false;
    }
  }
  return true;
}

std::optional<Observations> refresh(const CheckContext& context, const Observations& known) {
  const Inventory& before = *known.inventory;
  Observations fresh{.inventory = known.inventory, .examinations = known.examinations};
  try {
    if (context.can_list()) {
      fresh.inventory = std::make_shared<const Inventory>(list_again(context, before));
    }
  } catch (const Stopped&) {
    return std::nullopt;
  }
  std::unordered_map<std::string_view, std::size_t> index_of;
  for (std::size_t i = 0; i < known.outcomes.size(); ++i) {
    if (known.outcomes[i]) {
      index_of.emplace(before.blobs[i].path.text(), i);
    }
  }
  fresh.outcomes.resize(fresh.inventory->blobs.size());
  const auto keep_if_unchanged = [&](std::size_t i) {
    const Blob& blob = fresh.inventory->blobs[i];
    const auto old = index_of.find(blob.path.text());
    if (old != index_of.end() && before.blobs[old->second].digest == blob.digest &&
        still_holds(*known.outcomes[old->second], before.path_to(blob.path),
                    context.engine.context().disk)) {
      fresh.outcomes[i] = known.outcomes[old->second];
    }
  };
  context.engine.context().threads().for_each(fresh.outcomes.size(), keep_if_unchanged,
                                              Threads::kShortTasks);
  return fresh;
}

}  // namespace blobcheck::verify
