#include "domain/messages/network.h"

#include "base/system.h"
#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_network {
namespace {

using report::words_for;

std::string words(Plain fact) {
  constexpr const char* kOnAMac =
      "this macOS has no libcurl that will do: update it, or use --from";
  switch (fact) {
    case Plain::libcurl_absent:
      return kIsLinux ? "cannot load libcurl.so.4: install libcurl4" : kOnAMac;
    case Plain::libcurl_too_old:
      return kIsLinux ? "libcurl.so.4 is too old: install version 7.88 or later" : kOnAMac;
    case Plain::libcurl_did_not_start:
      return "cannot start libcurl";
    case Plain::no_certificates:
      return "this system has no trusted certificates: install ca-certificates";
    case Plain::invalid_url:
      return "the address is not a valid HTTP or HTTPS URL";
    case Plain::sent_web_page:
      return "it sent a web page instead of the blob";
    case Plain::sent_too_little:
      return "it sent fewer bytes than were asked for";
    case Plain::sent_other_bytes:
      return "it sent other bytes than were asked for, or more than the blob has";
    case Plain::unusable_content_range:
      return "its answer has no usable Content-Range";
    case Plain::size_not_told:
      return "it does not say how large the file is";
    case Plain::tag_names_other_manifest:
      return "its tag names another manifest now";
  }
  return {};
}

std::string words(const TransferFailed& fact) {
  return fact.detail;
}

std::string words(const Stalled& fact) {
  return "timed out: the connection stalled for " +
         format_seconds(std::chrono::duration<double>(fact.waited).count());
}

std::string words(const NeverBegan& fact) {
  return fmt::format("timed out: it sent no first byte in {} (--first-byte-timeout allows more)",
                     format_seconds(std::chrono::duration<double>(fact.waited).count()));
}

std::string words(const RuledOut& fact) {
  return fmt::format("it was not asked, since {} is set", fact.variable);
}

std::string words(const CertificateRefused& fact) {
  // Windows fetches most of its trusted roots only when a program of its own needs one.
  return fmt::format("{} ({}SSL_CERT_FILE names the certificates to trust)", words_for(fact.cause),
                     kIsWindows ? "open that server once with curl.exe, so that Windows fetches "
                                  "its root certificate; or "
                                : "");
}

std::string words(const PlainHttpRefused& fact) {
  return fact.site + " is plain HTTP, which needs --insecure";
}

std::string words(const TooManyRedirects& fact) {
  return fmt::format("it redirected more than {} times", fact.limit);
}

std::string words(const WantsLogin& fact) {
  return fmt::format("it wants a login (HTTP {}): the model is private, or not there", fact.status);
}

std::string words(const TokenRefused& fact) {
  return fmt::format(
      "it refused your token (HTTP {}), and a request without it (HTTP {}): the token has expired "
      "or has no access to the model, or the model is not there",
      fact.status, fact.status_without);
}

std::string words(const LacksBlob& fact) {
  return fmt::format("it does not have this blob (HTTP {})", fact.status);
}

std::string words(const BadStatus& fact) {
  const auto wait = fact.retry_after.count();
  return fmt::format("it answered HTTP {}{}", fact.status,
                     wait > 0 ? fmt::format(", and asks to wait {} s", wait) : "");
}

std::string words(const OffersOtherSize& fact) {
  if (fact.is_web_page) {
    return fmt::format("it offers a web page of {} bytes, and the blob should have {}",
                       fact.offered, fact.expected);
  }
  return fmt::format("its own copy is too {}: it has {} bytes{}, and the blob should have {}",
                     fact.offered < fact.expected ? "short" : "long", fact.offered,
                     fact.offered < kKiB ? "" : " (" + format_size(fact.offered) + ")",
                     fact.expected);
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_network

std::optional<std::string> blobcheck::report::words_about_network(const Message& message) {
  const auto* const topic = message.about<about_network::Topic>();
  return topic != nullptr ? std::optional(about_network::words(*topic)) : std::nullopt;
}
