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
  Sha256Confirmer(Job& job, ThreadPool& pool)
      : job_(job), read_(job.second), pool_(pool), checkpoints_(job.chain.starts()) {}

  // False if the chunk ends a segment that the first read saw differently.
  bool take(Bytes chunk) {
    const SegmentHash& link = job_.chain.link_at(read_.offset);
    const std::uint64_t end = read_.offset + chunk.size();
    if (read_.offset % job_.chain.stride() == 0) {
      read_.replay = link.from;
      if (read_.offset > 0) {
        checkpoints_[read_.offset / job_.chain.stride() - 1] = read_.chain;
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

  std::vector<ChainValue> take_checkpoints() { return std::move(checkpoints_); }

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

// Gives `take` the file up to `end`, until that refuses a chunk or time is up.
template <typename Take>
Confirmation::Result read_up_to(std::uint64_t end, platform::Reader& reader, Job& job,
                                ReadPass& pass, const Take& take) {
  SecondRead& read = job.second;
  pass.context.meter.total += end - read.offset;
  ChunkReader chunks(pass);
  chunks.start(reader, {read.offset, end - read.offset});
  do {
    const Bytes chunk = end == 0 ? Bytes() : chunks.next();
    if (chunk.empty() && end > 0) {
      return Confirmation::Result::cut_short;
    }
    if (!take(chunk)) {
      return Confirmation::Result::disagreed;
    }
    scan_for_zeros(read.zeros, chunk, read.offset, kMaxListedRanges);
    read.offset += chunk.size();
  } while (read.offset < end);
  return Confirmation::Result::agreed;
}

Confirmation confirm_other_algorithm(platform::Reader& reader, Job& job, ReadPass& pass) {
  hash::Hasher hasher(job.digest().algorithm, job.task.size());
  const auto result = read_up_to(job.task.size(), reader, job, pass, [&](Bytes chunk) {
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
  const auto reader = pass.context.disk.open(job.path, platform::ReadMode::direct);
  if (!job.is_sha256()) {
    return confirm_other_algorithm(*reader, job, pass);
  }
  using Result = Confirmation::Result;
  const std::uint64_t size = job.task.size();
  SecondRead& read = job.second;
  const bool is_all_ours = read.offset == 0;
  const ByteRange span = job.zeros ? job.chain.unproven_span(job.digest()) : ByteRange{0, size};
  if (is_all_ours) {
    read.offset = span.offset;
    read.chain = span.offset == 0 ? hash::kInitialChain : job.chain.link_at(span.offset).from;
  }
  if (job.zeros) {
    job.zeros->add_to(read.zeros, {0, span.offset}, kMaxListedRanges);
  }
  Sha256Confirmer confirmer(job, pass.context.pool);
  const auto take = [&](Bytes chunk) { return confirmer.take(chunk); };
  Result result = read_up_to(span.end(), *reader, job, pass, take);
  if (result == Result::agreed && span.end() < size) {
    // The rest chains into the digest from its checkpoint. From any other value it could do so only
    // by a collision.
    if (read.chain == job.chain.link_at(span.end()).from) {
      return {result, job.digest(), confirmer.take_checkpoints()};
    }
    if (job.prepares_patch ||
        (!pass.context.settings.needs_actual_digest && !job.task.is_probe())) {
      job.zeros->add_to(read.zeros, {span.end(), size - span.end()}, kMaxListedRanges);
      return {result};
    }
    result = read_up_to(size, *reader, job, pass, take);
  }
  if (result != Result::agreed) {
    return {result};
  }
  return {result, Digest::from_chain(read.chain),
          is_all_ours ? confirmer.take_checkpoints() : std::vector<ChainValue>()};
}

}  // namespace blobcheck::engine
