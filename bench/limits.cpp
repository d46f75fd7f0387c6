// The two halves of a check, each by itself on every core: what no whole check can beat.
//
//   blobcheck_limits hash KERNEL BYTES
//   blobcheck_limits read FILE
//   blobcheck_limits direct FILE    past the page cache, with 16 reads in flight

#include <fmt/core.h>

#include <atomic>
#include <vector>

#include "base/thread_pool.h"
#include "base/units.h"
#include "hash/kernel.h"
#include "platform/disk.h"
#include "platform/limits.h"

namespace {

using namespace blobcheck;

void hash_only(const hash::Kernel& kernel, std::uint64_t bytes) {
  constexpr std::size_t kBytesPerLane = 32 * kKiB;
  std::atomic<std::uint64_t> taken{0};
  ThreadPool pool(platform::usable_cpus());
  Threads{&pool, platform::usable_cpus()}.run([&] {
    const std::vector<std::byte> data(kBytesPerLane, std::byte{0x5a});
    std::vector<ChainValue> chains(kernel.lanes);
    std::vector<hash::Lane> lanes(kernel.lanes);
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = {&chains[i], data.data()};
    }
    while (taken.fetch_add(kBytesPerLane * lanes.size()) < bytes) {
      kernel.compress(lanes, kBytesPerLane / hash::kBlockBytes);
    }
  });
}

void read_only(const std::string& path, platform::ReadMode mode, std::size_t threads,
               std::size_t chunk) {
  const auto reader = platform::Disk().open(path, mode);
  const std::uint64_t size = reader->info().size();
  std::atomic<std::uint64_t> next{0};
  ThreadPool pool(threads);
  Threads{&pool, threads}.run([&] {
    platform::PageBuffer buffer;
    for (std::uint64_t offset = 0; (offset = next.fetch_add(chunk)) < size;) {
      reader->read(buffer.with_room_for(chunk), chunk, offset);
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "read") {
    read_only(words[1], platform::ReadMode::cached, platform::usable_cpus(), 128 * kKiB);
  } else if (words.size() == 2 && words[0] == "direct") {
    read_only(words[1], platform::ReadMode::direct, 16, kMiB);
  } else if (words.size() == 3 && words[0] == "hash" && hash::find_kernel(words[1]) != nullptr) {
    hash_only(*hash::find_kernel(words[1]), parse_size(words[2]).value());
  } else {
    throw std::runtime_error("usage: blobcheck_limits hash KERNEL BYTES | read FILE | direct FILE");
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(fmt::format("{}\n", error.what()).c_str(), stderr);
  return 1;
}
