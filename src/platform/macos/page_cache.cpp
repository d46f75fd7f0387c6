// F_NOCACHE keeps what is read out of the cache, but a page that is there already still answers the
// read. So each direct read first has its pages written and dropped, and sees that they are gone.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "platform/posix/extensions.h"

namespace blobcheck::platform {
namespace {

// The pages that hold a range of a file. They are mapped only to be named, and never touched.
class CachePages {
 public:
  CachePages(int descriptor, ByteRange range)
      : page_bytes_(static_cast<std::size_t>(getpagesize())),
        length_(range.offset % page_bytes_ + range.length),
        start_(mmap(nullptr, length_, PROT_READ, MAP_SHARED, descriptor,
                    static_cast<off_t>(range.end() - length_))) {}
  CachePages(const CachePages&) = delete;
  CachePages& operator=(const CachePages&) = delete;

  ~CachePages() {
    if (start_ != MAP_FAILED) {
      munmap(start_, length_);
    }
  }

  // Nothing where the system does not report it.
  [[nodiscard]] std::optional<bool> is_any_cached() const {
    std::vector<char> states((length_ + page_bytes_ - 1) / page_bytes_);
    if (start_ == MAP_FAILED || mincore(start_, length_, states.data()) != 0) {
      return std::nullopt;
    }
    return std::ranges::any_of(states, [](char state) { return (state & MINCORE_INCORE) != 0; });
  }

  // Wired pages stay, such as those of a model that the GPU is using.
  void drop() const {
    if (start_ != MAP_FAILED) {
      msync(start_, length_, MS_SYNC | MS_INVALIDATE);
    }
  }

 private:
  std::size_t page_bytes_;
  std::size_t length_;
  void* start_;
};

std::uint64_t size_of_open_file(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

}  // namespace

bool set_direct_reads(int descriptor, bool wanted) {
  return fcntl(descriptor, F_NOCACHE, wanted ? 1 : 0) == 0;
}

bool clear_way_to_disk(int descriptor, ByteRange range) {
  if (range.length == 0) {
    return true;
  }
  const CachePages pages(descriptor, range);
  if (pages.is_any_cached() == false) {
    return true;
  }
  pages.drop();
  return pages.is_any_cached() == false;
}

void drop_cached_pages(int descriptor) {
  CachePages(descriptor, {0, size_of_open_file(descriptor)}).drop();
}

bool is_cached(int descriptor, std::uint64_t offset) {
  return CachePages(descriptor, {offset, 1}).is_any_cached() == true;
}

bool populate(std::span<std::byte> mapping) {
  return madvise(mapping.data(), mapping.size(), MADV_WILLNEED) == 0;
}

}  // namespace blobcheck::platform
