#include "engine/confirm.h"

#include "domain/finding.h"
#include "engine/zeros.h"
#include "hash/hasher.h"
#include "hash/sha256.h"

namespace blobcheck::engine {
namespace {

using Bytes = std::span<const std::byte>;

class Sha256Confirmer {
 public:
  Sha256Confirmer(Job& job, ThreadPool& pool) : job_(job), read_(job.second), pool_(pool) {
    if (read_.offset == 0) {
      read_.chain = hash::kInitialChain;
    }
  }

  // False if the chunk ends a segment that the first read saw differently.
  bool take(Bytes chunk) {
    const Link& link = job_.chain.link_at(read_.offset);
    const std::uint64_t end = read_.offset + chunk.size();
    if (read_.offset % job_.chain.stride() == 0) {
      read_.replay = link.from;
      if (read_.offset > 0) {
        checkpoints_.push_back(read_.chain);
      }
    }
    // Past the first bad segment, the first read followed the checkpoints and not the file.
    if (read_.replay == read_.chain) {
      hash_into(read_.chain, chunk, end);
      read_.replay = read_.chain;
    } else {
      std::future<void> replayed = pool_.start_or_run([&] { hash_into(read_.replay, chunk, end); });
      hash_into(read_.chain, chunk, end);
      replayed.get();
    }
    const bool ends_segment = end % job_.chain.stride() == 0 || end == job_.task.size();
    return !ends_segment || read_.replay == link.to;
  }

  Confirmation finish(bool from_the_start) {
    return {Confirmation::Result::agreed, Digest::from_chain(read_.chain),
            from_the_start ? std::move(checkpoints_) : std::vector<ChainValue>()};
  }

 private:
  void hash_into(ChainValue& value, Bytes chunk, std::uint64_t end) const {
    if (end == job_.task.size()) {
      hash::finish(value, chunk, end);
    } else {
      hash::absorb(value, chunk);
    }
  }

  Job& job_;
  SecondRead& read_;
  ThreadPool& pool_;
  std::vector<ChainValue> checkpoints_;
};

// Gives `take` the rest of the file, until that refuses a chunk or time is up.
template <typename Take>
Confirmation::Result read_rest(Job& job, ReadPass& pass, const Take& take) {
  const auto reader = pass.context.disk.open(job.path, platform::ReadMode::direct);
  SecondRead& read = job.second;
  const std::uint64_t size = job.task.size();
  pass.context.meter.total += size - read.offset;
  ChunkReader chunks(pass);
  chunks.start(*reader, {read.offset, size - read.offset});
  do {
    const Bytes chunk = size == 0 ? Bytes() : chunks.next();
    if (chunk.empty() && size > 0) {
      return Confirmation::Result::cut_short;
    }
    if (!take(chunk)) {
      return Confirmation::Result::disagreed;
    }
    scan_for_zeros(read.zeros, chunk, read.offset, kMaxListedRanges);
    read.offset += chunk.size();
  } while (read.offset < size);
  return Confirmation::Result::agreed;
}

Confirmation confirm_other_algorithm(Job& job, ReadPass& pass) {
  hash::Hasher hasher(job.digest().algorithm, job.task.size());
  const auto result = read_rest(job, pass, [&](Bytes chunk) {
    hasher.update(chunk);
    return true;
  });
  if (result != Confirmation::Result::agreed) {
    return {result};
  }
  const Digest actual = hasher.finish();
  return {actual == job.other_digest ? result : Confirmation::Result::disagreed, actual};
}

}  // namespace

Confirmation confirm(Job& job, ReadPass& pass) {
  if (!job.is_sha256()) {
    return confirm_other_algorithm(job, pass);
  }
  const bool from_the_start = job.second.offset == 0;
  Sha256Confirmer confirmer(job, pass.context.workers.pool());
  const auto result = read_rest(job, pass, [&](Bytes chunk) { return confirmer.take(chunk); });
  return result == Confirmation::Result::agreed ? confirmer.finish(from_the_start)
                                                : Confirmation{result};
}

}  // namespace blobcheck::engine
