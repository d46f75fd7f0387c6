#include "net/download.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/system.h"
#include "base/units.h"

namespace blobcheck::net {
namespace {

using namespace std::chrono_literals;
using Bytes = std::span<const std::byte>;
using HttpCause = HttpError::Cause;

constexpr int kMostFailedTries = 5;
constexpr int kTriesThatAStallCosts = 3;
constexpr std::uint64_t kBytesThatResetTries = 16 * kKiB;
// In all, with no progress in between. The hub renews its quotas every five minutes.
constexpr auto kLongestAskedWait = 305s;
// A cache in front of a storage host may refuse a longer range, or fetch all of it first.
constexpr std::uint64_t kMostBytesInRange = kGiB;
constexpr int kRangeNotSatisfiable = 416;

std::string gated_repository(const HttpHead& head, const Address& address) {
  std::string_view remedy = "request access on its page on the hub";
  if (!address.bearer_token.empty()) {
    remedy =
        "your token has no access to it. Request access on its page on the hub, or renew the "
        "token if your account has access";
  } else if (address.repository.empty()) {
    remedy =
        "no token was sent. Request access on its page on the hub, and then run `hf auth login` "
        "or set HF_TOKEN";
  }
  return fmt::format("the repository is gated (HTTP {}): {}", head.status, remedy);
}

std::string with_certificate_help(const std::string& cause) {
  // Windows fetches most of its trusted roots only when a program of its own needs one.
  return fmt::format(
      "{} ({}set SSL_CERT_FILE to the certificates that you trust)", cause,
      kIsWindows
          ? "open that server once with curl.exe, so that Windows fetches its root certificate; or "
          : "");
}

// Gives the cause if another try may help, and throws it if not.
std::string judge_status(const HttpHead& head, const Address& address) {
  const int status = head.status;
  if (status == 200 && head.is_web_page) {
    throw SourceFailed("the server sent a web page instead of the blob",
                       SourceFailure::unreachable);
  }
  if (head.is_success()) {
    return "the server sent fewer bytes than were requested";
  }
  if (head.is_gated) {
    throw SourceFailed(gated_repository(head, address), SourceFailure::wants_login);
  }
  // The origin has let us in. Its signed addresses expire, and its CDN refuses valid ones at times.
  if (status == 403 && !head.other_site.empty()) {
    return fmt::format(
        "the storage host {} kept refusing the download (HTTP 403); this is usually temporary, so "
        "try again later",
        head.other_site);
  }
  if (status == 401 || status == 403) {
    throw SourceFailed(
        fmt::format(
            "the server requires a login (HTTP {}): the model is private, or does not exist there",
            status),
        SourceFailure::wants_login);
  }
  if (status == 404 || status == 410) {
    throw SourceFailed(fmt::format("the server does not have this blob (HTTP {})", status),
                       SourceFailure::lacks_blob);
  }
  std::string answer = fmt::format("the server answered HTTP {}", status);
  if (status != 408 && status != 429 && (status < 500 || status == 501)) {
    throw SourceFailed(answer, SourceFailure::unreachable);
  }
  if (head.retry_after > 0s) {
    return fmt::format("{}, and asks to wait {} s", answer, head.retry_after.count());
  }
  return answer;
}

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

// A wait that would outlast the deadline only takes time from the other blobs.
bool Download::can_wait(std::chrono::seconds asked, std::chrono::seconds waited) const {
  const auto& deadline = stop_.deadline();
  return asked <= 0s || (asked <= kLongestAskedWait - waited &&
                         (!deadline || StopCondition::Clock::now() + asked < *deadline));
}

void Download::retry(const std::function<bool(HttpHead&)>& attempt, const std::uint64_t& progress) {
  std::chrono::seconds asked_wait{0};
  for (int failed_tries = 0;;) {
    const std::uint64_t before = progress;
    const std::uint64_t sent_before = remote_.requests_sent();
    HttpHead head;
    std::string cause;
    bool is_host_silent = false;
    try {
      if (attempt(head)) {
        return;
      }
      cause = judge_status(head, address_);
    } catch (const HttpError& error) {
      cause = error.message();
      if (error.cause() == HttpCause::certificate) {
        throw SourceFailed(with_certificate_help(cause), SourceFailure::unreachable);
      }
      if (error.cause() == HttpCause::other) {
        throw SourceFailed(cause, SourceFailure::unreachable);
      }
      is_host_silent = error.cause() != HttpCause::dropped;
      failed_tries += error.cause() == HttpCause::stalled ? kTriesThatAStallCosts - 1 : 0;
    }
    failed_tries = progress - before >= kBytesThatResetTries ? 0 : failed_tries + 1;
    asked_wait = failed_tries == 0 ? 0s : asked_wait;
    if (failed_tries >= kMostFailedTries || !can_wait(head.retry_after, asked_wait)) {
      const bool is_host_down = is_host_silent && remote_.requests_sent() == sent_before;
      // To ask for the next blob at once would not honour Retry-After.
      if (is_host_down || head.status == 429 || head.retry_after > 0s) {
        remote_.give_up_on(address_, cause);
      } else if (is_host_silent) {
        remote_.note_timeout(address_, cause);
      }
      throw SourceFailed(cause, SourceFailure::unreachable);
    }
    if (head.retry_after > 0s) {
      asked_wait += head.retry_after;
      meter_.announce(fmt::format("waiting {} s, as {} asks (HTTP {})", head.retry_after.count(),
                                  address_.shown, head.status));
    }
    const auto pause = std::max<std::chrono::milliseconds>(
        head.retry_after, failed_tries == 0 ? 0ms : 100ms * (1 << failed_tries));
    if (!stop_.sleep_until(StopCondition::Clock::now() + pause)) {
      throw Stopped();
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
  retry(attempt, 0);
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
  retry(attempt, 0);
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
    retry([&](HttpHead& head) { return wanted.is_done() || attempt(head); }, progress);
  }
}

}  // namespace blobcheck::net
