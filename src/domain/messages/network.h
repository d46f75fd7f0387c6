#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>

#include "domain/message.h"

// Why a server did not give a blob's bytes.
namespace blobcheck::about_network {

enum class Plain : std::uint8_t {
  libcurl_absent,
  libcurl_too_old,
  libcurl_did_not_start,
  no_certificates,
  invalid_url,
  sent_web_page,
  sent_too_little,
  sent_other_bytes,
  unusable_content_range,
  size_not_told,
  tag_names_other_manifest,
};

struct TransferFailed {
  std::string detail;  // libcurl's own words, which are only shown.
  bool operator==(const TransferFailed&) const = default;
};

struct Stalled {
  std::chrono::nanoseconds waited;
  bool operator==(const Stalled&) const = default;
};

// The request was sent, and no byte of the body came.
struct NeverBegan {
  std::chrono::nanoseconds waited;
  bool operator==(const NeverBegan&) const = default;
};

struct RuledOut {
  std::string variable;
  bool operator==(const RuledOut&) const = default;
};

struct CertificateRefused {
  Message cause;
  bool operator==(const CertificateRefused&) const = default;
};

struct PlainHttpRefused {
  std::string site;
  bool operator==(const PlainHttpRefused&) const = default;
};

struct TooManyRedirects {
  int limit;
  bool operator==(const TooManyRedirects&) const = default;
};

struct WantsLogin {
  int status;
  bool operator==(const WantsLogin&) const = default;
};

// With the user's token, and then without it.
struct TokenRefused {
  int status;
  int status_without;
  bool operator==(const TokenRefused&) const = default;
};

struct LacksBlob {
  int status;
  bool operator==(const LacksBlob&) const = default;
};

struct BadStatus {
  int status;
  std::chrono::seconds retry_after{0};
  bool operator==(const BadStatus&) const = default;
};

struct OffersOtherSize {
  std::uint64_t offered;
  std::uint64_t expected;
  bool is_web_page;
  bool operator==(const OffersOtherSize&) const = default;
};

using Topic = std::variant<Plain, TransferFailed, Stalled, NeverBegan, RuledOut, CertificateRefused,
                           PlainHttpRefused, TooManyRedirects, WantsLogin, TokenRefused, LacksBlob,
                           BadStatus, OffersOtherSize>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_network
