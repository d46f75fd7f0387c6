#include "net/download.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/http_fields.h"

namespace blobcheck::net {
namespace {

using namespace std::chrono_literals;
using Bytes = std::span<const std::byte>;
using HttpCause = HttpError::Cause;

constexpr int kMostFruitlessTries = 5;
constexpr int kTriesThatAStallCosts = 3;
constexpr std::uint64_t kFruitfulBytes = 16 * kKiB;
constexpr auto kLongestRetryAfter = 120s;

bool is_success(const HttpHead& head) {
  return head.status == 200 || head.status == 206;
}

bool is_web_page(const HttpHead& head) {
  return head.header("content-type").starts_with("text/html");
}

// Gives the cause if another try may help, and throws it if not.
std::string judge_status(const HttpHead& head) {
  const int status = head.status;
  if (status == 200 && is_web_page(head)) {
    throw SourceFailed("it sent a web page instead of the blob");
  }
  if (is_success(head)) {
    return "it sent fewer bytes than were asked for";
  }
  if (status == 401 || status == 403) {
    throw SourceFailed(
        fmt::format("it wants a login (HTTP {}): the model is private, or not there", status));
  }
  if (status == 404 || status == 410) {
    throw SourceFailed(fmt::format("it does not have this blob (HTTP {})", status));
  }
  std::string cause = fmt::format("it answered HTTP {}", status);
  if (status != 408 && status != 429 && (status < 500 || status == 501)) {
    throw SourceFailed(cause);
  }
  return head.retry_after > 0s
             ? fmt::format("{}, and asks to wait {} s", cause, head.retry_after.count())
             : cause;
}

// The part of the blob that a response holds.
ByteRange extent_of(const HttpHead& head, std::uint64_t size) {
  const auto part = parse_content_range(head.header("content-range"));
  if (head.status == 206 && (!part || (!part->total && part->range.end() > size))) {
    throw SourceFailed("its answer has no usable Content-Range");
  }
  const auto total = head.status == 206 ? part->total : parse_count(head.header("content-length"));
  if (total.value_or(size) != size) {
    throw SourceFailed(fmt::format("it offers {}{} bytes, and the blob should have {}",
                                   is_web_page(head) ? "a web page of " : "", *total, size));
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

void Download::persist(const std::function<bool(HttpHead&)>& attempt,
                       const std::uint64_t& progress) {
  for (int fruitless = 0;;) {
    const std::uint64_t before = progress;
    HttpHead head;
    std::string cause;
    bool is_host_silent = false;
    try {
      if (attempt(head)) {
        return;
      }
      cause = judge_status(head);
    } catch (const HttpError& error) {
      cause = error.what();
      if (error.cause() == HttpCause::stopped) {
        throw Interrupted();
      }
      if (error.cause() == HttpCause::certificate) {
        throw SourceFailed(cause + " (SSL_CERT_FILE names the certificates to trust)");
      }
      if (error.cause() == HttpCause::other) {
        throw SourceFailed(cause);
      }
      is_host_silent = error.cause() != HttpCause::dropped;
      fruitless += error.cause() == HttpCause::stalled ? kTriesThatAStallCosts - 1 : 0;
    }
    fruitless = progress - before >= kFruitfulBytes ? 0 : fruitless + 1;
    if (fruitless >= kMostFruitlessTries || head.retry_after > kLongestRetryAfter) {
      // To ask for the next blob at once would not honour Retry-After.
      if (is_host_silent || head.status == 429 || head.retry_after > 0s) {
        remote_.give_up_on(address_, cause);
      }
      throw SourceFailed(cause);
    }
    const auto pause = std::max<std::chrono::milliseconds>(
        head.retry_after, fruitless == 0 ? 0ms : 100ms * (1 << fruitless));
    if (!context_.pace.sleep_until(engine::Pace::Clock::now() + pause)) {
      throw Interrupted();
    }
  }
}

std::uint64_t Download::ask_size() {
  std::optional<std::uint64_t> size;
  const auto attempt = [&](HttpHead& head) {
    std::uint64_t received = 0;
    size.reset();
    head = remote_.get(address_, {0, 1}, [&](const HttpHead& seen, Bytes bytes) {
      bytes_fetched_ += bytes.size();
      received += bytes.size();
      const auto part = parse_content_range(seen.header("content-range"));
      size = seen.status == 206 ? (part ? part->total : std::nullopt)
                                : parse_count(seen.header("content-length"));
      if (!size && (seen.status == 206 || received > kMaxManifestBytes)) {
        throw SourceFailed("it does not say how large the file is");
      }
      return !size || received <= 1;
    });
    size = size.value_or(received);
    return is_success(head);
  };
  persist(attempt, 0);
  return *size;
}

void Download::fetch(const Ranges& ranges, std::uint64_t size, const Sink& sink) {
  Wanted wanted(joined(ranges));  // An empty range would never arrive.
  std::uint64_t progress = 0;
  const auto attempt = [&](HttpHead& head) {
    const ByteRange asked = wanted.next();
    std::optional<ByteRange> left;  // Of this response.
    head = remote_.get(address_, asked, [&](const HttpHead& seen, Bytes bytes) {
      if (!left) {
        left = extent_of(seen, size);
      }
      if (bytes.size() > left->length ||
          (!wanted.is_done() && left->offset > wanted.next().offset)) {
        throw SourceFailed("it sent other bytes than were asked for, or more than the blob has");
      }
      if (!context_.pace.admit(bytes.size())) {
        throw Interrupted();
      }
      bytes_fetched_ += bytes.size();
      const std::uint64_t taken = wanted.take(bytes, left->offset, sink);
      context_.meter.advance(taken);
      progress += taken;
      left = ByteRange{left->offset + bytes.size(), left->length - bytes.size()};
      // A server that ignores Range serves every range in one response, and no more is needed.
      return !wanted.is_done() || left->length == 0;
    });
    return wanted.is_done() || wanted.next().offset >= asked.end();
  };
  context_.meter.begin("fetching", total_length(ranges));
  while (!wanted.is_done()) {
    persist([&](HttpHead& head) { return wanted.is_done() || attempt(head); }, progress);
  }
}

}  // namespace blobcheck::net
