#include "net/download.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/units.h"

namespace blobcheck::net {
namespace {

using Bytes = std::span<const std::byte>;

// A cache in front of a storage host may refuse a longer range, or fetch all of it first.
constexpr std::uint64_t kMostBytesInRange = kGiB;
constexpr int kRangeNotSatisfiable = 416;

// The size of the whole file, if the response gives it.
std::optional<std::uint64_t> size_offered_by(const HttpHead& head) {
  if (head.status != 206) {
    return head.content_length;
  }
  return head.content_range ? head.content_range->total : std::nullopt;
}

// The part of the blob that a response holds.
ByteRange extent_of(const HttpHead& head, std::uint64_t size) {
  const std::optional<ContentRange>& part = head.content_range;
  if (head.status == 206 && (!part || (!part->total && part->range.end() > size))) {
    throw SourceFailed("the server's response has no usable Content-Range",
                       SourceFailure::unreachable);
  }
  if (const std::uint64_t offered = size_offered_by(head).value_or(size); offered != size) {
    throw SourceFailed::wrong_size(offered, size, head.is_web_page);
  }
  return head.status == 206 ? part->range : ByteRange{0, size};
}

// What is still wanted of some ranges.
class Wanted {
 public:
  explicit Wanted(const Ranges& ranges) : rest_(ranges.rbegin(), ranges.rend()) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }
  [[nodiscard]] const ByteRange& next() const { return rest_.back(); }

  // Passes on those of the bytes, which lie at `offset`, that come next. Gives their number.
  std::uint64_t take(Bytes bytes, std::uint64_t offset, const Download::Sink& sink) {
    std::uint64_t taken = 0;
    while (!is_done() && next().offset >= offset && next().offset < offset + bytes.size()) {
      ByteRange& range = rest_.back();
      const std::uint64_t length = std::min(range.end(), offset + bytes.size()) - range.offset;
      sink(bytes.subspan(range.offset - offset, length), range.offset);
      range = {range.offset + length, range.length - length};
      taken += length;
      if (range.length == 0) {
        rest_.pop_back();
      }
    }
    return taken;
  }

 private:
  Ranges rest_;  // Last first.
};

}  // namespace

std::uint64_t Download::ask_size() {
  std::optional<std::uint64_t> size;
  const auto attempt = [&](HttpHead& head) {
    std::uint64_t received = 0;
    size.reset();
    head = remote_.get(address_, {0, 1}, [&](const HttpHead& seen, Bytes bytes) {
      bytes_fetched_ += bytes.size();
      received += bytes.size();
      size = size_offered_by(seen);
      if (!size && (seen.status == 206 || received > kMaxManifestBytes)) {
        throw SourceFailed("the server does not say how large the file is",
                           SourceFailure::unreachable);
      }
      return !size || received <= 1;
    });
    size = size.value_or(received);
    // Only an empty file has no first byte.
    return head.is_success() || head.status == kRangeNotSatisfiable;
  };
  retries_.run(attempt, 0);
  return *size;
}

std::string Download::ask_etag() {
  std::string etag;
  const auto attempt = [&](HttpHead& head) {
    head = remote_.get(address_, {0, 1}, [&](const HttpHead& /*seen*/, Bytes bytes) {
      bytes_fetched_ += bytes.size();
      return false;
    });
    etag = head.etag;
    return head.is_success();
  };
  retries_.run(attempt, 0);
  return etag;
}

void Download::require_size(const HttpHead& head, std::uint64_t size) {
  std::optional<std::uint64_t> offered;
  if (head.status == kRangeNotSatisfiable) {
    offered = head.unsatisfied_size ? *head.unsatisfied_size : ask_size();
  } else if (head.is_success()) {
    offered = size_offered_by(head);
  }
  if (offered && *offered != size) {
    throw SourceFailed::wrong_size(*offered, size, head.is_success() && head.is_web_page);
  }
}

void Download::fetch(const Ranges& ranges, std::uint64_t size, const Sink& sink) {
  Wanted wanted(joined(ranges));  // An empty range would never arrive.
  std::uint64_t progress = 0;
  std::optional<std::uint64_t> last_end;  // Of a response that gave no size.
  const auto attempt = [&](HttpHead& head) {
    const ByteRange asked{wanted.next().offset, std::min(wanted.next().length, kMostBytesInRange)};
    std::optional<ByteRange> left;  // Of this response.
    head = remote_.get(address_, asked, [&](const HttpHead& seen, Bytes bytes) {
      if (!left) {
        left = extent_of(seen, size);
      }
      if (bytes.size() > left->length ||
          (!wanted.is_done() && left->offset > wanted.next().offset)) {
        throw SourceFailed(
            "the server sent other bytes than were requested, or more than the blob has",
            SourceFailure::has_bad_copy);
      }
      if (!limiter_.admit(bytes.size(), stop_)) {
        throw Stopped();
      }
      bytes_fetched_ += bytes.size();
      const std::uint64_t taken = wanted.take(bytes, left->offset, sink);
      meter_.advance(taken);
      progress += taken;
      left = ByteRange{left->offset + bytes.size(), left->length - bytes.size()};
      // A server that ignores Range serves every range in one response, and no more is needed.
      return !wanted.is_done() || left->length == 0;
    });
    if (wanted.is_done() || wanted.next().offset >= asked.end()) {
      return true;
    }
    require_size(head, size);
    // Such a response may have been cut, but hardly twice at the same byte.
    if (head.status == 200 && !head.is_web_page && left &&
        std::exchange(last_end, left->offset) == left->offset) {
      throw SourceFailed::wrong_size(left->offset, size, false);
    }
    return false;
  };
  meter_.begin(Activity::fetching, total_length(ranges));
  while (!wanted.is_done()) {
    retries_.run([&](HttpHead& head) { return wanted.is_done() || attempt(head); }, progress);
  }
}

}  // namespace blobcheck::net
