#pragma once

#include <boost/icl/interval_set.hpp>
#include <mutex>
#include <optional>

#include "platform/directory.h"
#include "repair/draft.h"

namespace blobcheck::repair {

// Whether the blob's file may be patched: no hard link and no symlink would see the change.
bool can_be_patched(const Inventory& store, const Blob& blob);

// A damaged file with the bytes that differ laid over it. Those of a local file are read from
// there. Any others are gathered in a sparse journal, so it takes only the room of the damage.
class Overlay final : public Draft {
 public:
  // Null if the file cannot be patched.
  static std::unique_ptr<Overlay> on(const WantedBlob& wanted, engine::Engine& engine);

  Overlay(const WantedBlob& wanted, platform::File target, engine::Engine& engine);
  ~Overlay() override;

  const platform::File* adopt(std::uint64_t /*size*/) override { return nullptr; }
  DamageScan copy_from(const platform::File& source, std::uint64_t size,
                       bool may_share_blocks) override;
  void copy_from_intact(const platform::File& source, std::uint64_t size) override;
  void start_empty(std::uint64_t size) override;
  void discard() override { start_empty(size_); }
  // What differs is not known before it has come.
  void require_room(std::uint64_t /*bytes*/) const override {}
  void write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) override;
  std::unique_ptr<platform::Reader> open() override;
  const engine::Outcome& outcome() override;
  [[nodiscard]] platform::FileInfo directory_info() const override { return directory_info_; }

  [[nodiscard]] const platform::File& target() const { return target_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Ranges changes() const;
  // Only within `changes`.
  void read_changes(std::span<std::byte> buffer, std::uint64_t offset);

  // Fills another draft with the same bytes, so that no source is asked twice.
  void copy_to(Draft& copy);
  // Once the changes are written: the file's own outcome, if the links of the check prove it.
  std::optional<engine::Outcome> prove_target();

  // Empty unless a read of the file failed.
  [[nodiscard]] const std::string& read_fault() const { return read_fault_; }

 private:
  class View;
  using Cover = boost::icl::interval_set<std::uint64_t>;

  // These take whole pages, in memory that direct reads can fill.
  // Gives the bad sectors that nothing covers.
  Ranges read_pages(std::span<std::byte> pages, std::uint64_t offset);
  Ranges read_target(std::span<std::byte> pages, std::uint64_t offset);
  void lay_over(const Cover& cover, const platform::File& file, std::span<std::byte> buffer,
                std::uint64_t offset) const;
  // The parts of these bytes, page by page, that are not what it has now.
  Ranges differences(std::span<const std::byte> bytes, std::uint64_t offset);

  DamageScan compare_with_source(const Ranges& ranges);
  engine::Outcome hash_whole();

  const Inventory& store_;
  const engine::Outcome judged_;
  const Digest digest_;
  const StorePath parent_;
  const platform::File target_;
  const platform::FileInfo directory_info_;
  engine::Engine& engine_;
  std::unique_ptr<platform::Reader> target_reader_;
  std::uint64_t size_ = 0;
  std::string read_fault_;
  bool is_source_partly_compared_ = false;
  bool is_proven_by_links_ = false;
  std::optional<engine::Outcome> outcome_;
  std::mutex mutex_;  // For those below.
  std::optional<platform::File> source_;
  Cover from_source_;
  std::optional<platform::File> journal_;
  Cover from_journal_;
};

}  // namespace blobcheck::repair
