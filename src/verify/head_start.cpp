#include "verify/head_start.h"

#include <algorithm>

#include "verify/examination.h"

namespace blobcheck::verify {
namespace {

// They are held while the reader needs the most memory.
constexpr std::size_t kMostNames = 32768;
constexpr std::size_t kNamesInBatch = 32;
constexpr std::size_t kHexDigits = 64;

std::string_view last_digits_of(std::string_view name) {
  return name.substr(name.size() - std::min(name.size(), kHexDigits));
}

}  // namespace

void HeadStart::hear_of(const Path& folder, const std::vector<std::string>& sorted_names) {
  const engine::Context& context = engine_.context();
  if (!names_.empty() || !engine::Skimmer::suits(context, sorted_names.size())) {
    return;
  }
  const auto inner = StorePath::within(root_, folder);
  if (!inner ||
      !Digest::from_hex(Algorithm::sha256, last_digits_of(sorted_names[sorted_names.size() / 2]))) {
    return;
  }
  folder_ = *inner;
  const auto taken = std::span(sorted_names).first(std::min(sorted_names.size(), kMostNames));
  names_.assign(taken.begin(), taken.end());
  results_.resize(names_.size());
  threads_.reserve(context.settings.jobs);
  while (threads_.size() + 1 < context.settings.jobs) {
    std::function<void()> task = [this] { work(); };
    auto started = context.workers.pool().try_start(task);
    if (!started) {
      break;
    }
    threads_.push_back(std::move(*started));
  }
}

void HeadStart::work() {
  engine::Skimmer skimmer(root_, engine_);
  for (std::size_t first = 0;
       !is_over_ && (first = next_.fetch_add(kNamesInBatch)) < names_.size();) {
    std::vector<std::size_t> places;
    std::vector<engine::Target> targets;
    for (std::size_t i = first; i < std::min(first + kNamesInBatch, names_.size()); ++i) {
      if (auto digest = Digest::from_hex(Algorithm::sha256, last_digits_of(names_[i]))) {
        places.push_back(i);
        targets.push_back({.path = folder_ / names_[i],
                           .digest = std::move(*digest),
                           .content_test = test_for_loadable(ModelFormat::unnamed)});
      }
    }
    auto results = skimmer.skim(targets);
    for (std::size_t i = 0; i < places.size(); ++i) {
      results_[places[i]] = std::move(results[i]);
    }
  }
}

void HeadStart::end() {
  is_over_ = true;
  for (const std::future<void>& thread : threads_) {
    thread.wait();
  }
  names_.resize(std::min<std::size_t>(next_, names_.size()));
}

const engine::Skimmer::Result* HeadStart::result_for(const Blob& blob) const {
  const auto [way, name] = blob.path.split_at_name();
  if (way != folder_.text() || blob.digest.algorithm != Algorithm::sha256 ||
      blob.digest.hex != last_digits_of(name)) {
    return nullptr;
  }
  const auto found = std::lower_bound(names_.begin(), names_.end(), name);
  if (found == names_.end() || *found != name) {
    return nullptr;
  }
  const auto& result = results_[static_cast<std::size_t>(found - names_.begin())];
  const bool had_its_test = blob.format.value_or(ModelFormat::unnamed) == ModelFormat::unnamed;
  return (result.sound && had_its_test) || result.suspicion ? &result : nullptr;
}

}  // namespace blobcheck::verify
