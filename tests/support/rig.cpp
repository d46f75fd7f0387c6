#include "support/rig.h"

#include "base/text.h"

namespace blobcheck::test {

Rig::Rig() : settings{.settling_time = {}, .stride = kStride, .largest_small_blob = kStride} {}

engine::Context Rig::begin_run() {
  stop_ = {};
  bytes_served_ = 0;
  disk.clear_record();
  meter_.begin(Activity::checking, 0);
  return {settings,
          StopCondition(stop_.get_token(), deadline),
          pool_,
          disk,
          rate_,
          meter_,
          keeps_state ? &state_.emplace(state_directory.path(), store.path()) : nullptr};
}

CheckRun Rig::list() {
  return {store.as_store(), store.inventory(), scope, begin_run()};
}

std::vector<engine::Outcome> Rig::inspect_all(const std::vector<std::string>& contents) {
  std::vector<engine::Target> targets;
  targets.reserve(contents.size());
  for (const std::string& content : contents) {
    targets.push_back({StorePath(OllamaStore::blob_path(content)), reference_digest(content)});
  }
  return engine::Engine(store.path(), begin_run()).inspect(targets);
}

void Rig::overwrite(const std::string& content, std::string_view bytes) {
  const std::string path = OllamaStore::blob_path(content);
  store.write(path, bytes);
  store.backdate(path, last_backdating_ += std::chrono::minutes(1));
}

void Rig::interrupt_after(std::uint64_t bytes) {
  disk.after_read = [this, bytes](const Read& read, std::span<std::byte> /*bytes*/) {
    bytes_served_ += read.range.length;
    if (bytes_served_ >= bytes) {
      stop_.request_stop();
    }
  };
}

void Rig::choose_kernel_and_jobs(Random& random) {
  const auto& kernels = hash::available_kernels();
  settings.kernel = &kernels[random.below(kernels.size())];
  settings.jobs = random.between(1, 4);
}

std::string kinds_of(const std::vector<Finding>& findings) {
  std::vector<std::string> kinds;
  kinds.reserve(findings.size());
  for (const Finding& finding : findings) {
    kinds.emplace_back(name_of(finding.kind));
  }
  return join(kinds, " ");
}

}  // namespace blobcheck::test
