#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "domain/inventory.h"
#include "engine/engine.h"
#include "hash/hasher.h"
#include "verify/examination.h"

// The check of a model file that has no digest, by its weights.
namespace blobcheck::verify {

// Whether the header leaves anything for that check to find.
bool calls_for_content_check(const UndigestedFile& file, const Examination& seen);

// It rides on a read by the engine. Only from the first chunk to `finish` does it hold much memory.
class ContentCheck final : public engine::ChunkObserver {
 public:
  // Without `compares_weak_digest`, the chunks may come in any order.
  ContentCheck(Question question, const Examination& seen, const engine::Context& context,
               bool compares_weak_digest);

  [[nodiscard]] bool needs_order() const override { return has_weak_digest_; }
  void take(std::span<const std::byte> chunk, std::uint64_t offset) override;

  // `read` is the engine's outcome. A wrong digest is no failure.
  std::shared_ptr<const Content> finish(const engine::Outcome& read);

 private:
  void read_layout();
  void judge(Content& content);

  const Question question_;
  const platform::FileInfo info_;
  const engine::Context& context_;
  const bool has_weak_digest_;
  std::mutex mutex_;  // Until `scan_` is there.
  std::unique_ptr<formats::ContentScan> scan_;
  std::string broken_structure_;
  std::optional<hash::Hasher> hasher_;
};

// Gives `content` to the examination of each undigested file that calls for it. A file that has not
// changed since `earlier`, which may be null, is not read again.
void check_contents(const Inventory& inventory, Examinations& examinations,
                    const Examinations* earlier, engine::Engine& engine);

}  // namespace blobcheck::verify
