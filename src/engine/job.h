#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/chain.h"
#include "engine/outcome.h"
#include "engine/settings.h"
#include "engine/zeros.h"
#include "state/stamp.h"

namespace blobcheck::engine {

// A file that is waiting to be read. There may be very many, so this is small.
struct Task {
  const Target* target = nullptr;
  Outcome* outcome = nullptr;
  bool is_large = false;
  bool rotates = false;
  bool can_be_stamped = false;
  bool direct_reads_are_cached = false;
  // Only what earlier runs learned of this very file, and no unfinished work.
  std::unique_ptr<state::Stamp> stamp;

  [[nodiscard]] std::uint64_t size() const { return outcome->info.size(); }
  [[nodiscard]] bool is_scan() const { return target->purpose == Target::Purpose::scan; }
  [[nodiscard]] bool is_probe() const { return target->purpose >= Target::Purpose::probe; }
};

// A file that is being read, by any number of streams.
struct Job {
  Job(Task& waiting, Path full_path) : task(waiting), path(std::move(full_path)) {}

  [[nodiscard]] const Digest& digest() const { return task.target->digest; }
  [[nodiscard]] bool is_sha256() const { return digest().algorithm == Algorithm::sha256; }
  [[nodiscard]] bool has_independent_segments() const {
    return task.is_scan() ? !task.target->observer->needs_order() : chain.has_checkpoints();
  }
  [[nodiscard]] bool reads_the_disk() const {
    return !task.direct_reads_are_cached && (!reader || reader->is_direct());
  }

  // Linux reports a failed write once, and then serves the lost bytes from its cache.
  [[nodiscard]] bool has_lost_a_write() const {
    return sync_error == ErrorKind::device_fault || sync_error == ErrorKind::no_space;
  }

  // Opens the file if no stream has yet. Throws platform::Error or FileChanged.
  platform::Reader& open(platform::Disk& disk);
  platform::Reader& open_for(ByteRange range, platform::Disk& disk);
  // Keeps the exception being handled, and makes the other streams give up.
  void fail();

  Task& task;
  const Path path;
  platform::ReadMode mode = platform::ReadMode::cached;
  std::int64_t began_ns = 0;  // When its first byte was read, in this run or an earlier one.
  std::uint64_t resumed_at = 0;
  bool earlier_runs_were_direct = true;
  bool may_earn_stamp = false;
  // A stamp or kept links need this. A sync after the read would be too late: until then, a page
  // that is already dirty can be written through a mapping and move no time.
  bool is_synced_first = false;
  std::optional<ErrorKind> sync_error;

  Chain chain;                         // For SHA-256.
  std::optional<Digest> other_digest;  // For other algorithms, once read to the end.
  std::optional<ZeroBlocks> zeros;     // If this run hashes all of it, from checkpoints.
  bool has_borrowed_checkpoints = false;
  bool may_keep_links = false;  // If the sync succeeds, any later write moves the file's times.
  bool prepares_patch = false;
  // Known damage, which the cache may hide. It is read past that, though the rest is not.
  Ranges suspect;
  SecondRead second;

  std::atomic<std::size_t> streams_left{0};
  std::atomic<bool> has_failed{false};
  std::mutex mutex;
  std::unique_ptr<platform::Reader> reader;
  std::unique_ptr<platform::Reader> reader_of_suspect;
  std::exception_ptr failure;
};

}  // namespace blobcheck::engine
