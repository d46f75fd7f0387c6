#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "repair/damage_scan.h"
#include "repair/quarantine/quarantine.h"
#include "stores/store.h"

namespace blobcheck::repair {

// A blob whose intact bytes are wanted, and what is known that may lead to them.
struct WantedBlob {
  const Inventory& store;
  const stores::ApplicationRules& rules;
  std::span<const QuarantinedFile> quarantined;  // Those with its digest, oldest first.
  const Blob& blob;
  const engine::Outcome& judged;  // What the check saw under the blob's name.
  std::optional<StorePath> found_at;
  // What its header says. That may be what is damaged, so it only suggests what to try.
  std::optional<std::int64_t> likely_size;
  // The one that is being tried, since manifests may disagree. Nothing if none gives a size.
  std::optional<std::uint64_t> size;

  [[nodiscard]] Path path() const { return store.path_to(blob.path); }
};

// A blob as a repair would leave it. Sources fill it, and the blob's own file is not touched until
// it matches the digest. It is a StagedCopy, or an Overlay on that file.
class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  virtual ~Draft() = default;

  // Takes over what an earlier repair left, if that has this size. Null if there is none.
  virtual const platform::File* adopt(std::uint64_t size) = 0;
  // These three start afresh, after looking for room.
  virtual DamageScan copy_from(const platform::File& source, std::uint64_t size,
                               bool may_share_blocks) = 0;
  virtual void copy_from_intact(const platform::File& source, std::uint64_t size) {
    copy_from(source, size, true);
  }
  virtual void start_empty(std::uint64_t size) = 0;
  virtual void discard() = 0;

  virtual void require_room(std::uint64_t bytes) const = 0;
  // Several threads may write, and read through `open`, at once.
  virtual void write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) = 0;
  [[nodiscard]] virtual std::unique_ptr<platform::Reader> open() = 0;

  // It is verified, or wrong. It is read once after each change. Throws Failure or Stopped.
  virtual const engine::Outcome& outcome() = 0;
  bool is_intact() { return outcome().status == engine::Outcome::Status::verified; }

  // Whose files it makes.
  [[nodiscard]] virtual platform::FileInfo directory_info() const = 0;
};

// An engine with other settings or another disk, whose reads count as its parent's.
class ChildEngine : public engine::Engine {
 public:
  ChildEngine(engine::Engine& parent, const Path& root, const engine::Context& changed)
      : Engine(root, changed), parent_(parent) {}
  ~ChildEngine() { parent_.count_read(bytes_read()); }

 private:
  engine::Engine& parent_;
};

}  // namespace blobcheck::repair
