#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"
#include "domain/inventory.h"
#include "domain/provenance.h"

namespace blobcheck::net {
class Api;
}

// The sites that publish model files. To add one, write its file here and list it in `all_hubs`.
namespace blobcheck::hubs {

struct PublishedFile {
  Provenance where;  // Complete, with a commit for its revision if the hub has those.
  std::string name;  // Its path, as a user who downloads it sees it.
  Digest digest;     // A SHA-256, or Git's SHA-1.
  std::uint64_t size = 0;
  bool has_exact_size = true;    // If not, it is right to a KiB.
  std::string tensor_data_hash;  // As in PlainFile. May be empty.
  std::string withheld;  // Why the hub hides its digest, if it does. `digest` is then unset.
};
using PublishedFiles = std::vector<PublishedFile>;

// A hub's answers, for one thread at a time. Each is asked for once, and then kept, as a failure
// is. These throw net::SourceFailed, with `lacks_blob` if the hub knows no such project, or
// Stopped.
class Publisher {
 public:
  virtual ~Publisher() = default;

  // All files of that revision of the project. `where.file` does not matter.
  virtual const PublishedFiles& files_of(const Provenance& where) = 0;

  // The revisions before it, newest first, up to a limit.
  virtual std::vector<std::string> earlier_revisions(const Provenance& /*where*/) { return {}; }

  // The files of the project that has a file with this hash. Empty if there is none.
  virtual PublishedFiles find_by_hash(const std::string& /*hex*/) { return {}; }
};

// None of its functions opens a connection, or loads libcurl.
struct Hub {
  std::string_view name;
  bool finds_by_hash = false;
  // What a URL of a page, a download or a Git remote there identifies. Nothing for another site's.
  std::optional<Provenance> (*recognise)(std::string_view url);
  // Where the file is downloaded, at the endpoint that the environment gives. Nothing if the
  // identifiers are incomplete or not valid.
  std::optional<Origin> (*origin_of)(const Provenance& where);
  // For messages: "org/name at 32d332d", "Civitai's version 7".
  std::string (*describe)(const Provenance& where);
  std::unique_ptr<Publisher> (*publisher)(net::Api& api);
};

std::span<const Hub> all_hubs();
// Null if there is none.
const Hub* hub_named(std::string_view name);

// The first answer of any hub.
std::optional<Provenance> recognise(std::string_view url);
std::optional<Origin> origin_of(const Provenance& where);

constexpr std::string_view kHuggingFace = "huggingface";
constexpr std::string_view kCivitai = "civitai";

// What --repo takes: ORG/NAME[@REVISION], or the URL of a repo. Nothing if it is neither.
std::optional<Provenance> parse_repo(std::string_view text);

}  // namespace blobcheck::hubs
