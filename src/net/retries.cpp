#include "net/retries.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/system.h"
#include "base/units.h"

namespace blobcheck::net {
namespace {

using namespace std::chrono_literals;
using HttpCause = HttpError::Cause;

constexpr int kMostFailedTries = 5;
constexpr int kTriesThatAStallCosts = 3;
constexpr std::uint64_t kBytesThatResetTries = 16 * kKiB;
// In all, with no progress in between. The hub renews its quotas every five minutes.
constexpr auto kLongestAskedWait = 305s;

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
  if (address.explain_refusal != nullptr && head.other_site.empty()) {
    if (std::string cause = address.explain_refusal(status); !cause.empty()) {
      throw SourceFailed(std::move(cause),
                         status == 410 ? SourceFailure::lacks_blob : SourceFailure::wants_login);
    }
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

}  // namespace

// A wait that would outlast the deadline only takes time from the other blobs.
bool Retries::can_wait(std::chrono::seconds asked, std::chrono::seconds waited) const {
  const auto& deadline = stop_.deadline();
  return asked <= 0s || (asked <= kLongestAskedWait - waited &&
                         (!deadline || StopCondition::Clock::now() + asked < *deadline));
}

void Retries::run(const std::function<bool(HttpHead&)>& attempt, const std::uint64_t& progress) {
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

}  // namespace blobcheck::net
