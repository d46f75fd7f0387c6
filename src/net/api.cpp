#include "net/api.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/escape.h"
#include "base/units.h"
#include "net/retries.h"
#include "net/url.h"

namespace blobcheck::net {
namespace {

// Enough for a repo of 100,000 files, which is the most that Hugging Face advises.
constexpr std::size_t kMostReplyBytes = 32 * kMiB;
constexpr std::size_t kMostPages = 200;

std::string too_large() {
  return "is larger than " + format_size(kMostReplyBytes);
}

SourceFailed unusable(const std::string& fault) {
  return {"the reply " + fault, SourceFailure::unreachable};
}

SourceFailed with_host(const Address& address, const SourceFailed& failure) {
  return {address.shown + ": " + failure.message(), failure.cause()};
}

bool says_not_here(const HttpHead& head) {
  return !head.is_gated &&
         (head.status == 401 || head.status == 403 || head.status == 404 || head.status == 410);
}

// Nothing unless the link stays on the site of `url`.
std::optional<std::string> url_of_link(const std::string& url, const std::string& link) {
  if (link.starts_with('?')) {
    return url.substr(0, url.find('?')) + link;
  }
  if (link.starts_with('/') && !link.starts_with("//")) {
    return url.substr(0, url.find('/', url.find("//") + 2)) + link;
  }
  try {
    return site_of(link) == site_of(url) ? std::optional(link) : std::nullopt;
  } catch (const HttpError&) {
    return std::nullopt;
  }
}

}  // namespace

SourceFailed bad_reply(const Origin& question, const std::string& fault) {
  return with_host(address_of_file({.address = question.address}), unusable(fault));
}

Api::Api(const NetworkPolicy& policy, StopCondition stop, Meter& meter)
    : remote_(policy, stop), stop_(std::move(stop)), meter_(meter) {}

HttpHead Api::receive(const Address& address, std::string& body) {
  body.clear();
  try {
    return remote_.look_up(address, [&](const HttpHead& seen, std::span<const std::byte> bytes) {
      if (seen.content_length > kMostReplyBytes || body.size() + bytes.size() > kMostReplyBytes) {
        remote_.note_timeout(address, unusable(too_large()).message());
        throw unusable(too_large());
      }
      body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      return true;
    });
  } catch (const HttpError& error) {
    if (error.cause() != HttpError::Cause::stalled) {
      throw;
    }
    // A check waits for its look-ups, and has a useful report without them.
    remote_.give_up_on(address, error.message());
    throw SourceFailed(error.message(), SourceFailure::unreachable);
  }
}

Api::Page Api::get_page(const Address& address) {
  require_allowed(address);
  HttpHead last;
  std::string body;
  const auto attempt = [&](HttpHead& head) {
    last = head = receive(address, body);
    return head.is_success() || says_not_here(head);
  };
  try {
    Retries(remote_, address, stop_, meter_).run(attempt, 0);
  } catch (const SourceFailed& failure) {
    if (last.status >= 500) {
      remote_.note_timeout(address, failure.message());
    }
    throw with_host(address, failure);
  }
  if (!last.is_success()) {
    return {.reply = {.status = last.status, .error_code = last.error_code}};
  }
  std::optional<formats::JsonError> error;
  formats::JsonValue json = formats::parse_json(body, &error);
  if (error && last.is_web_page) {
    throw with_host(address, unusable("is a web page, such as a proxy or a login portal sends"));
  }
  if (error) {
    throw with_host(address, unusable("is not usable JSON: " + printable(error->cause)));
  }
  return {{.status = 200, .json = std::move(json)}, last.next_page, body.size()};
}

Reply Api::get(const Origin& question) {
  Address address = address_of_file(question);
  address.blob = address.url;
  return get_page(address).reply;
}

Reply Api::for_each(const Origin& question,
                    const std::function<bool(const formats::JsonValue&)>& take) {
  Address address = address_of_file(question);
  address.blob = address.url;
  std::set<std::string> urls;
  std::size_t bytes = 0;
  while (urls.insert(address.url).second && urls.size() <= kMostPages) {
    Page page = get_page(address);
    if (!page.reply.is_found()) {
      return std::move(page.reply);
    }
    if (page.reply.json.type != formats::JsonValue::Type::array) {
      throw bad_reply(question, "is not a list");
    }
    if ((bytes += page.bytes) > kMostReplyBytes) {
      throw bad_reply(question, too_large());
    }
    for (const formats::JsonValue& element : page.reply.json.children) {
      if (!take(element)) {
        return std::move(page.reply);
      }
    }
    if (page.next.empty()) {
      return std::move(page.reply);
    }
    const auto next = url_of_link(address.url, page.next);
    if (!next) {
      throw bad_reply(question, "has its next page on another host, which was not asked");
    }
    address.url = *next;
  }
  throw bad_reply(question, "has pages without end");
}

Download Api::download(const Address& address, RateLimiter& limiter) {
  require_allowed(address);
  return {remote_, address, stop_, limiter, meter_, bytes_fetched_};
}

}  // namespace blobcheck::net
