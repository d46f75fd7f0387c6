#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "hash/hasher.h"
#include "hash/known_answer.h"
#include "hash/rate.h"
#include "operations/check.h"
#include "platform/error.h"
#include "selftest/selftest.h"

namespace blobcheck::selftest {
namespace {

using namespace std::chrono_literals;
using Kind = FindingKind;

constexpr std::uint64_t kSmallWeights = 300 * kKiB + 17;
constexpr std::uint64_t kSegmentedWeights = 13 * kMiB + 3;

void require(bool is_so, const char* otherwise) {
  if (!is_so) {
    throw std::runtime_error(otherwise);
  }
}

std::string outcome_text(Verdict verdict, const std::vector<Kind>& kinds) {
  std::string text(name_of(verdict));
  for (const Kind kind : kinds) {
    text += fmt::format(" [{}]", name_of(kind));
  }
  return text;
}

// On exFAT or a share, macOS keeps the extended attributes of each NAME in a ._NAME beside it.
bool is_about_macos_metadata(const Finding& finding) {
  return finding.kind == Kind::stray &&
         StorePath::parse_or_top(finding.path).name().starts_with("._");
}

// A trial that passes if `damage` leads to one finding, of this kind.
Trial finds(Kind kind, std::string description, bool is_for_each_kernel,
            std::function<void(Stage&)> damage) {
  const Verdict verdict = StoreReport{.findings = {Finding{kind}}}.verdict();
  return {std::string(name_of(kind)), std::move(description), is_for_each_kernel, kSmallWeights,
          [=, damage = std::move(damage)](Stage& stage) {
            damage(stage);
            stage.expect(verdict, {kind});
          }};
}

void remove_weights(Stage& stage) {
  stage.store.blobs().remove(stage.store.weights_name());
}

// Permissions do not stop root, but a name that is too long stops anyone.
void make_weights_unreadable(Stage& stage) {
  remove_weights(stage);
  try {
    stage.store.blobs().make_symlink(stage.store.weights_name(), std::string(1000, 'x'));
  } catch (const platform::Error& error) {
    throw TrialSkipped(error.message());
  }
}

void use_a_cache_with_an_etag(Stage& stage) {
  const auto cached = platform::Durability::cached;
  const platform::Directory cache = stage.store.root().make_child("hub", cached);
  cache.make_child("models--selftest", cached)
      .make_child("blobs", cached)
      .publish("etag", "x", cached);
  stage.request.stores.paths = {cache.path()};
}

// A safetensors file whose header is not valid JSON.
std::string broken_model() {
  return std::string("\x08\0\0\0\0\0\0\0", 8) + R"({"w":{,}data)";
}

void use_a_directory_with_a_broken_model(Stage& stage) {
  const auto cached = platform::Durability::cached;
  const platform::Directory plain = stage.store.root().make_child("plain", cached);
  plain.publish("model.safetensors", broken_model(), cached);
  stage.request.stores.paths = {plain.path()};
}

// The zeros begin and end within rows of 1 KiB.
void use_a_directory_with_a_holed_model(Stage& stage) {
  use_a_directory_with_a_broken_model(stage);
  const std::string header = R"({"w":{"dtype":"F16","shape":[512,512],"data_offsets":[0,524288]}})";
  std::string weights(512 * kKiB, '\x11');
  weights.replace(100 * kKiB + 300, 200 * kKiB, 200 * kKiB, '\0');
  platform::Directory::open(stage.request.stores.paths[0])
      .publish("model.safetensors",
               static_cast<char>(header.size()) + std::string(7, '\0') + header + weights,
               platform::Durability::cached);
}

void seal_a_broken_model(Stage& stage) {
  use_a_directory_with_a_broken_model(stage);
  const std::string line =
      hash::digest_of(Algorithm::sha256, broken_model()).hex + "  model.safetensors\n";
  platform::Directory::open(stage.request.stores.paths[0])
      .publish("SHA256SUMS", line, platform::Durability::cached);
}

void kernel_is_correct(Stage& stage) {
  const hash::Kernel& kernel = *stage.request.reading.kernel;
  require(hash::gives_known_answer(kernel),
          "the digest is wrong, so no check will use this kernel");
  double best = 0;
  for (int sample = 0; sample < 100; ++sample) {
    best = std::max(best, hash::sample_rate(kernel));
  }
  stage.measured =
      fmt::format(", at {}/s on one core", format_size(static_cast<std::uint64_t>(best)));
}

void intact_store_passes(Stage& stage) {
  require(stage.expect(Verdict::clean, {}).blobs.verified == stage.store.blob_count(),
          "not every blob was verified");
}

void checkpoints_locate_damage(Stage& stage) {
  intact_store_passes(stage);
  intact_store_passes(stage);
  stage.store.flip_bit(9 * kMiB);
  require(stage.expect(Verdict::damaged, {Kind::digest_mismatch}).findings[0].ranges ==
              Ranges{{8 * kMiB, 4 * kMiB}},
          "the damage was not located");
}

void a_changing_file_is_unstable(Stage& stage) {
  std::atomic<bool> is_checked{false};
  const auto writer = std::async(std::launch::async, [&] {
    for (std::uint64_t size = kSmallWeights; !is_checked; std::this_thread::sleep_for(2ms)) {
      stage.store.resize_weights(++size);
    }
  });
  const std::shared_ptr<void> stop_writer(nullptr, [&](void*) { is_checked = true; });
  stage.request.reading.rate_limit = kMiB;
  stage.expect(Verdict::incomplete, {Kind::unstable});
}

void a_deadline_is_no_pass(Stage& stage) {
  stage.call.deadline = 0s;
  stage.expect(Verdict::incomplete, std::vector(stage.store.blob_count(), Kind::not_reached));
}

void quick_sees_a_write(Stage& stage) {
  std::this_thread::sleep_for(2100ms);  // A file that changed more recently gets no stamp.
  intact_store_passes(stage);
  stage.request.reading.quick = true;
  if (stage.expect(Verdict::clean, {}).blobs.unchanged == 0) {
    throw TrialSkipped("file times cannot be trusted here, so --quick reads every file");
  }
  stage.store.flip_bit(kMiB);
  stage.expect(Verdict::damaged, {Kind::digest_mismatch});
}

void direct_reads_see_damage(Stage& stage) {
  stage.request.reading.from_disk = true;
  intact_store_passes(stage);
  stage.store.flip_bit(kSmallWeights - 1);
  if (stage.expect(Verdict::damaged, {Kind::digest_mismatch}).direct_reads_were_refused) {
    throw TrialSkipped("this file system has no direct reads, so --from-disk may read a cache");
  }
}

// On a file system that cannot sync, this says why nothing would be changed.
void require_syncs(Stage& stage) {
  stage.store.root().publish("synced", "", platform::Durability::synced);
  stage.store.root().remove("synced");
}

void offline_repair_succeeds(Stage& stage, bool in_place) {
  operations::Request offline = stage.request;
  offline.repair = {.offline = true, .in_place = in_place};
  require(operations::repair(stage.runtime, offline, stage.call).verdict() == Verdict::clean,
          "the repair failed");
  intact_store_passes(stage);
}

void parity_repairs(Stage& stage, bool in_place) {
  require_syncs(stage);
  require(operations::protect(stage.runtime, stage.request, stage.call).verdict() == Verdict::clean,
          "the parity could not be saved");
  stage.store.flip_bit(9 * kMiB);
  stage.expect(Verdict::damaged, {Kind::digest_mismatch});
  offline_repair_succeeds(stage, in_place);
}

void repair_uses_quarantine(Stage& stage) {
  require_syncs(stage);
  stage.store.resize_weights(kSmallWeights + 1);
  stage.request.quarantine = true;
  stage.expect(Verdict::damaged, {Kind::oversized});
  stage.request.quarantine = false;
  stage.expect(Verdict::damaged, {Kind::missing});
  offline_repair_succeeds(stage, false);
}

std::vector<Trial> trials_of_bytes() {
  return {
      {"kernel", "it computes a known digest correctly", true, kSmallWeights, kernel_is_correct},
      {"intact", "an intact store passes", true, kSmallWeights, intact_store_passes},
      finds(Kind::zero_filled, "a blob of nothing but zeros", true,
            [](Stage& s) { s.store.overwrite_weights(0, std::string(kSmallWeights, '\0')); }),
      finds(Kind::zero_ranges, "4 KiB of zeros in a blob", true,
            [](Stage& s) { s.store.overwrite_weights(64 * kKiB, std::string(4 * kKiB, '\0')); }),
      finds(Kind::digest_mismatch, "one wrong bit", true, [](Stage& s) { s.store.flip_bit(1000); }),
      finds(Kind::truncated, "one byte too few", true,
            [](Stage& s) { s.store.resize_weights(kSmallWeights - 1); }),
      finds(Kind::oversized, "one byte too many", true,
            [](Stage& s) { s.store.resize_weights(kSmallWeights + 1); }),
      {"checkpoints", "a second check locates one wrong bit", true, kSegmentedWeights,
       checkpoints_locate_damage},
  };
}

std::vector<Trial> trials_of_files() {
  const auto edited = [](const char* from, const char* to) {
    return [=](Stage& s) {
      std::string manifest = s.store.manifest();
      s.store.write_manifest(
          manifest.replace(manifest.find(from), std::string_view(from).size(), to));
    };
  };
  const auto litter = [](std::string name) {
    return [name = std::move(name)](Stage& s) {
      s.store.blobs().publish(name, "x", platform::Durability::cached);
    };
  };
  return {
      finds(Kind::missing, "a deleted blob", false, remove_weights),
      finds(Kind::not_a_file, "a directory where a blob should be", false,
            [](Stage& s) {
              remove_weights(s);
              (void)s.store.blobs().make_child(s.store.weights_name(),
                                               platform::Durability::cached);
            }),
      finds(Kind::manifest_invalid, "a manifest of zeros", false,
            [](Stage& s) { s.store.write_manifest(std::string(s.store.manifest().size(), '\0')); }),
      finds(Kind::manifest_size, "a wrong size in a manifest", false,
            edited("\"size\":55", "\"size\":54")),
      finds(Kind::malformed, "a model file with a broken header", false,
            use_a_directory_with_a_broken_model),
      finds(Kind::suspect, "a hole in weights that have no digest", false,
            use_a_directory_with_a_holed_model),
      finds(Kind::unloadable, "a broken header in a file whose digest matches", false,
            seal_a_broken_model),
      finds(Kind::unreadable, "a blob that cannot be opened", false, make_weights_unreadable),
      finds(Kind::no_store, "a path with no store", false,
            [](Stage& s) { s.request.stores.paths[0] /= "absent"; }),
      finds(Kind::no_digest, "a file with no digest to check against", false,
            use_a_cache_with_an_etag),
      {"unstable", "a blob that changes while it is read", false, kSmallWeights,
       a_changing_file_is_unstable},
      {"not-reached", "a deadline that passes before the check ends", false, kSmallWeights,
       a_deadline_is_no_pass},
      finds(Kind::not_checked, "a second store inside the store", false,
            [](Stage& s) {
              s.store.root()
                  .make_child("images", platform::Durability::cached)
                  .publish("oci-layout", "{}", platform::Durability::cached);
            }),
      finds(Kind::orphan, "an unreferenced blob is not damage", false,
            [](Stage& s) { s.store.add_blob("abc"); }),
      finds(Kind::partial, "an unfinished download is not damage", false,
            litter("sha256-" + std::string(64, 'a') + "-partial")),
      finds(Kind::stray, "a stray file is not damage", false, litter("notes.txt")),
      finds(Kind::manifest_quirk, "an oddly spelled digest is not damage", false,
            edited("sha256:", "sha256-")),
      {"--from-disk", "direct reads find one wrong bit", false, kSmallWeights,
       direct_reads_see_damage},
      {"--quick", "a write since the last check is noticed", false, 2 * kMiB, quick_sees_a_write},
      {"repair", "a blob is quarantined, and then repaired", false, kSmallWeights,
       repair_uses_quarantine},
      {"protect", "parity repairs a blob through a copy", false, kSegmentedWeights,
       [](Stage& s) { parity_repairs(s, false); }},
      {"--in-place", "parity repairs a blob in place", false, kSegmentedWeights,
       [](Stage& s) { parity_repairs(s, true); }},
  };
}

}  // namespace

StoreReport Stage::expect(Verdict verdict, const std::vector<FindingKind>& kinds) {
  Report report = check(runtime, request, call);
  std::erase_if(report.stores.at(0).findings, is_about_macos_metadata);
  std::vector<FindingKind> found;
  for (const Finding& finding : report.stores[0].findings) {
    found.push_back(finding.kind);
  }
  if (report.verdict() != verdict || found != kinds) {
    throw std::runtime_error(fmt::format("expected {}, but the check reported {}",
                                         outcome_text(verdict, kinds),
                                         outcome_text(report.verdict(), found)));
  }
  return std::move(report.stores[0]);
}

std::vector<Trial> all_trials() {
  std::vector<Trial> trials = trials_of_bytes();
  const std::vector<Trial> more = trials_of_files();
  trials.insert(trials.end(), more.begin(), more.end());
  return trials;
}

}  // namespace blobcheck::selftest
