#include "net/mirror.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "domain/failure.h"
#include "net/http_fields.h"

namespace blobcheck::net {
namespace {

using Layout = Mirror::Layout;

constexpr std::string_view kEndOfScheme = "://";
constexpr std::size_t kMostUsesAtMirror = 4;

// Removes the first `separator` and what follows it, and gives what followed.
std::string_view cut_off(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) {
    return {};
  }
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

bool consists_of(std::string_view text, std::string_view others) {
  return !text.empty() &&
         std::ranges::all_of(text, [&](char letter) { return is_alphanumeric_or(letter, others); });
}

bool is_host_with_port(std::string_view host) {
  constexpr std::uint64_t kLastPort = 65535;
  if (const std::size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    const std::uint64_t port = parse_count(host.substr(colon + 1)).value_or(0);
    if (port == 0 || port > kLastPort) {
      return false;
    }
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    return consists_of(host.substr(1, host.size() - 2), ":.%");
  }
  return consists_of(host, "-._");
}

// People paste paths with spaces and accents, as a browser shows them.
std::string with_raw_bytes_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const bool is_printable = letter > ' ' && letter <= '~';
    encoded += is_printable ? std::string(1, letter) : percent_encoded({&letter, 1});
  }
  return encoded;
}

std::string directory_of(const Mirror& mirror) {
  return mirror.path.substr(0, mirror.path.find_last_not_of('/') + 1);
}

Address address_on(const Mirror& mirror, std::string path) {
  if (!mirror.query.empty()) {
    path += (path.find('?') == std::string::npos ? '?' : '&') + mirror.query;
  }
  return {.url = mirror.scheme + mirror.login + mirror.host + path,
          .has_scheme = true,
          .is_plain_http = mirror.scheme == "http://",
          .authority = mirror.host,
          .shown = mirror.shown()};
}

// A copy may have lost its symlinks or their targets, or be that of another version of the
// application.
std::vector<std::string> paths_in_copy(const Inventory& store, const Blob& blob) {
  const std::string& own = blob.path.text();
  const std::string name = blob.path.name();
  const std::string directory = own.substr(0, own.size() - name.size());
  std::vector<std::string> paths{own};
  if (name == blob.digest.file_name()) {
    paths.push_back(directory + blob.digest.text());
  } else if (name == blob.digest.text()) {
    paths.push_back(directory + blob.digest.file_name());
  }
  for (std::size_t i = 0; i < std::min(blob.uses.size(), kMostUsesAtMirror); ++i) {
    const Referrer& referrer = store.referrers[blob.uses[i].referrer];
    const std::string& listed_at = referrer.path.text();
    const std::size_t end = std::min(listed_at.find("/snapshots/"), listed_at.find("/trees/"));
    if (referrer.file && !referrer.file->revision.empty() && end != std::string::npos) {
      const std::string repo = listed_at.substr(0, end);
      paths.push_back(
          fmt::format("{}/snapshots/{}/{}", repo, referrer.file->revision, referrer.file->name));
      paths.push_back(fmt::format("{}/blobs/{}", repo, blob.digest.hex));
    }
  }
  if (blob.plain) {
    paths.push_back(name);  // The URL may be that of one model.
  }
  return paths;
}

// The same request, to another host.
MirrorAddress redirected_to(const Mirror& mirror, const Address& origin) {
  std::string_view url = origin.url;
  if (origin.has_scheme) {
    url.remove_prefix(url.find(kEndOfScheme) + kEndOfScheme.size());
  }
  const std::string path = '/' + std::string(cut_off(url, '/'));
  std::string directory = directory_of(mirror);
  if (origin.repository.empty()) {
    return {Layout::hub, address_on(mirror, directory + path)};
  }
  if (constexpr std::string_view kApi = "/v2"; directory.ends_with(kApi)) {
    directory.resize(directory.size() - kApi.size());
  }
  Address address = address_on(mirror, directory + path);
  address.repository = origin.repository;
  address.is_manifest = origin.is_manifest;
  address.is_by_tag = origin.is_by_tag;
  return {Layout::registry, std::move(address)};
}

}  // namespace

bool looks_like_url(std::string_view text) {
  const std::size_t end = text.find(kEndOfScheme);
  // One letter is a drive.
  return end != std::string_view::npos && end > 1 && consists_of(text.substr(0, end), "+-");
}

Mirror parse_mirror(std::string_view url) {
  const std::size_t start = url.find(kEndOfScheme) + kEndOfScheme.size();
  Mirror mirror{.scheme = lower_case(url.substr(0, start))};
  if (mirror.scheme != "http://" && mirror.scheme != "https://") {
    throw Failure(fmt::format(
        "a URL must begin with https:// or http://, and not with {}. For files on this machine, "
        "give their path",
        mirror.scheme));
  }
  url.remove_prefix(start);
  cut_off(url, '#');
  mirror.query = with_raw_bytes_encoded(cut_off(url, '?'));
  const std::string_view authority = url.substr(0, url.find('/'));
  mirror.path = with_raw_bytes_encoded(url.substr(authority.size()));
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    for (const char letter : with_raw_bytes_encoded(authority.substr(0, at))) {
      mirror.login += letter == '@' ? std::string("%40") : std::string(1, letter);
    }
    mirror.login += '@';
  }
  mirror.host = authority.substr(authority.rfind('@') + 1);
  if (!is_host_with_port(mirror.host)) {
    throw Failure(
        "the URL has no valid host and port. Write it as https://HOST[:PORT]/PATH, and any /, ? or "
        "# in a password as %2F, %3F or %23");
  }
  return mirror;
}

Address address_below(const Mirror& mirror, const std::string& path) {
  Address address = address_on(mirror, directory_of(mirror) + '/' + percent_encoded(path));
  address.blob = path;
  return address;
}

std::vector<MirrorAddress> addresses_at(const Mirror& mirror, const Inventory& store,
                                        const Blob& blob) {
  std::vector<MirrorAddress> addresses;
  const auto add = [&](MirrorAddress one) {
    one.address.blob = blob.path.text();
    if (std::ranges::count(addresses, one.address, &MirrorAddress::address) == 0) {
      addresses.push_back(std::move(one));
    }
  };
  const std::string last_name = percent_decoded(mirror.path.substr(mirror.path.rfind('/') + 1));
  const MirrorAddress as_file{Layout::file, address_on(mirror, mirror.path)};
  if (last_name == blob.path.name() || last_name.ends_with(blob.digest.hex)) {
    add(as_file);
  }
  const std::vector<std::string> paths = paths_in_copy(store, blob);
  add({Layout::directory, address_below(mirror, paths.front())});
  for (const Address& origin : addresses_of(store, blob)) {
    add(redirected_to(mirror, origin));
  }
  for (const std::string& path : paths) {
    add({Layout::directory, address_below(mirror, path)});
  }
  if (!last_name.empty() || !mirror.query.empty()) {
    add(as_file);
  }
  return addresses;
}

}  // namespace blobcheck::net
