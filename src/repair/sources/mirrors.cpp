#include "repair/sources/mirrors.h"

#include <algorithm>
#include <functional>

#include "base/escape.h"
#include "base/text.h"
#include "repair/sources/blob_download.h"

namespace blobcheck::repair {
namespace {

using MirrorLayout = net::Mirror::Layout;

std::string first_bytes_of(net::Download& download, std::uint64_t count, std::uint64_t size) {
  std::string text;
  download.fetch({{0, std::min(count, size)}}, size, [&](auto bytes, std::uint64_t /*offset*/) {
    text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  return text;
}

bool begins_as_web_page(std::string_view bytes) {
  const std::string start = lower_case(trimmed(bytes.substr(0, 64)));
  return start.starts_with("<!doctype html") || start.starts_with("<html");
}

// This is asked before the damaged file is copied, since most addresses are guesses.
std::uint64_t size_of_file_at(net::Download download, std::optional<std::uint64_t> expected) {
  const std::uint64_t size = download.ask_size();
  if (size == expected) {
    return size;
  }
  if (size == 0) {
    throw net::SourceFailed("the server sent nothing", SourceFailure::lacks_blob);
  }
  if (size <= kMaxManifestBytes && begins_as_web_page(first_bytes_of(download, 64, size))) {
    throw net::SourceFailed("the server sent a web page instead of the file",
                            SourceFailure::lacks_blob);
  }
  if (expected) {
    throw net::SourceFailed::wrong_size(size, *expected, false);
  }
  return size;
}

// Where no size tells them apart, each damaged file would otherwise cost a download of that one.
bool is_url_of_another_file(const net::Mirror& mirror, const WantedBlob& wanted) {
  const std::string name = percent_decoded(mirror.path.substr(mirror.path.rfind('/') + 1));
  const auto has_that_name = [&](const Blob& blob) { return blob.path.name() == name; };
  return !wanted.size && !has_that_name(wanted.blob) &&
         std::ranges::any_of(wanted.store.blobs, [&](const Blob& other) {
           return has_that_name(other) && other.digest != wanted.blob.digest;
         });
}

// A bucket answers 403 for a file that it lacks, and a registry 401, so those end nothing.
bool ends_the_search(const net::SourceFailed& failure) {
  return failure.cause() == SourceFailure::needs_plain_http ||
         failure.cause() == SourceFailure::unreachable;
}

// An origin's words are about a model, and its remedies about the hub's token.
net::SourceFailed in_words_for_mirror(const net::SourceFailed& failure, const net::Mirror& mirror) {
  if (failure.cause() == SourceFailure::lacks_blob) {
    return {failure.message() +
                "; the URL must be that of a copy of the store's directory, of a registry or hub "
                "mirror, or of the file itself",
            failure.cause()};
  }
  if (failure.cause() != SourceFailure::wants_login) {
    return failure;
  }
  return {mirror.login.empty()
              ? "the server requires a login, or does not have the file; put USER:PASSWORD@ before "
                "the URL's host"
              : "the server refused the login in the URL, or does not have the file",
          failure.cause()};
}

}  // namespace

class Mirrors::MirrorOffer final : public Offer {
 public:
  MirrorOffer(Mirrors& mirrors, const WantedBlob& wanted)
      : mirrors_(mirrors), wanted_(wanted), download_(mirrors.network_, wanted) {}

  std::string describe() override {
    return download_.describe(mirrors_.servers_.front().mirror.shown());
  }

  std::string supply(Draft& copy) override {
    std::string how;
    mirrors_.try_addresses(wanted_, wanted_.size,
                           [&](const net::Address& address, std::uint64_t size) {
                             how = download_.supply(address, copy, size);
                           });
    return how;
  }

 private:
  Mirrors& mirrors_;
  const WantedBlob& wanted_;
  BlobDownload download_;
};

Mirrors::Mirrors(const std::vector<net::Mirror>& mirrors, Network& network) : network_(network) {
  for (const net::Mirror& mirror : mirrors) {
    servers_.push_back({mirror});
  }
}

std::unique_ptr<Offer> Mirrors::offer(const WantedBlob& wanted, SourceNotes& /*notes*/) {
  if (servers_.empty() || !is_worth_a_download(wanted)) {
    return nullptr;
  }
  return std::make_unique<MirrorOffer>(*this, wanted);
}

void Mirrors::fetch(const WantedBlob& wanted, const Ranges& ranges, std::uint64_t size,
                    Draft& copy) {
  try_addresses(wanted, size, [&](const net::Address& address, std::uint64_t /*size*/) {
    network_.download_from(address, wanted.rules)
        .fetch(ranges, size, std::bind_front(&Draft::write_fetched, &copy));
  });
}

void Mirrors::try_addresses(const WantedBlob& wanted, std::optional<std::uint64_t> size,
                            const Take& take) {
  net::SourceFailed::Attempts failures;
  for (Server& server : servers_) {
    try {
      try_server(server, wanted, size, take);
      return;
    } catch (const net::SourceFailed& failure) {
      failures.emplace_back(server.mirror.shown(), in_words_for_mirror(failure, server.mirror));
    }
  }
  throw net::SourceFailed::at_every_origin(failures);
}

void Mirrors::try_server(Server& server, const WantedBlob& wanted,
                         std::optional<std::uint64_t> size, const Take& take) {
  const bool is_another_file =
      server.layout ? server.layout == MirrorLayout::file && server.served != wanted.blob.digest
                    : is_url_of_another_file(server.mirror, wanted);
  std::optional<net::SourceFailed> most_telling;
  for (const auto& [layout, address] :
       net::addresses_at(server.mirror, wanted.store, wanted.blob)) {
    if (server.layout.value_or(layout) != layout ||
        (layout == MirrorLayout::file && is_another_file)) {
      continue;
    }
    std::optional<std::uint64_t> offered;
    try {
      offered = size_of_file_at(network_.download_from(address, wanted.rules), size);
      take(address, *offered);
      server.layout = layout;
      server.served = wanted.blob.digest;
      return;
    } catch (const net::SourceFailed& failure) {
      const bool is_bad_copy = failure.cause() == SourceFailure::has_bad_copy;
      // Under its other names, the server would send the same wrong bytes again.
      if (ends_the_search(failure) || (offered && size && is_bad_copy)) {
        throw;
      }
      if (!most_telling || (is_bad_copy && most_telling->cause() != failure.cause())) {
        most_telling = failure;
      }
    }
  }
  throw most_telling.value_or(
      net::SourceFailed("the server does not have this blob", SourceFailure::lacks_blob));
}

std::vector<Mirrors::SmallFile> Mirrors::copies_of(const StorePath& path,
                                                   const stores::ApplicationRules& rules) {
  std::vector<SmallFile> copies;
  net::SourceFailed::Attempts failures;
  for (const Server& server : servers_) {
    if (server.layout.value_or(MirrorLayout::directory) != MirrorLayout::directory) {
      continue;
    }
    const net::Address address = net::address_below(server.mirror, path.text());
    try {
      net::Download download = network_.download_from(address, rules);
      if (const std::uint64_t size = size_of_file_at(download, std::nullopt);
          size <= kMaxManifestBytes) {
        copies.push_back({address.shown, first_bytes_of(download, size, size)});
      }
    } catch (const net::SourceFailed& failure) {
      if (failure.cause() != SourceFailure::lacks_blob) {
        failures.emplace_back(address.shown, in_words_for_mirror(failure, server.mirror));
      }
    }
  }
  if (copies.empty() && !failures.empty()) {
    throw net::SourceFailed::at_every_origin(failures);
  }
  return copies;
}

}  // namespace blobcheck::repair
