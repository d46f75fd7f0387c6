#include "hubs/huggingface.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/escape.h"
#include "base/store_path.h"
#include "base/text.h"
#include "hubs/answers.h"
#include "hubs/huggingface_settings.h"
#include "hubs/web_address.h"
#include "net/api.h"

namespace blobcheck::hubs::huggingface {
namespace {

using formats::JsonValue;
using Words = std::span<const std::string>;

constexpr std::size_t kMostEarlierRevisions = 30;
constexpr std::string_view kGivesNoDigest = "the hub gives no digest for it";
constexpr std::string_view kGated =
    "the repository is gated, and hides its digests: request access on its page on the hub, and "
    "then run `hf auth login` or set HF_TOKEN";
constexpr std::array<std::string_view, 4> kSitesWithItsPaths{
    "https://huggingface.co", "https://hf.co", "https://hf-mirror.com",
    "https://search.lmstudio.ai/v1/hf-proxy"};
// Parts of the site, whose addresses look like those of repos.
constexpr std::array<std::string_view, 12> kNotOwners{
    "api",    "blog",          "buckets", "collections", "docs",     "learn",
    "models", "organizations", "papers",  "posts",       "settings", "tasks"};

bool is_commit(std::string_view text) {
  return Digest::from_hex(Algorithm::git_sha1, text).has_value();
}

bool is_plain_path(std::string_view path) {
  return !path.empty() && StorePath::parse(path, NameRules::posix);
}

bool is_repo_word(std::string_view word) {
  return !word.empty() && word != "." && word.find("..") == std::string_view::npos &&
         std::ranges::all_of(word, [](char letter) { return is_alphanumeric_or(letter, "-._"); });
}

// "datasets", and the like. A model's address has no such word.
bool names_a_type(std::string_view word) {
  return word != "models" && word.ends_with('s') &&
         std::ranges::count(kRepoTypes, word.substr(0, word.size() - 1)) != 0;
}

// The oldest repos, such as "gpt2", have no owner.
bool is_project(std::string_view project) {
  const auto words = split(project, '/');
  if (words.empty() || std::ranges::count(kNotOwners, words[0]) != 0) {
    return false;
  }
  const std::size_t names = words.size() - (names_a_type(words[0]) ? 1 : 0);
  return (names == 1 || names == 2) && std::ranges::all_of(words, is_repo_word);
}

bool is_valid(const Provenance& where) {
  return is_project(where.project) && (where.revision.empty() || is_plain_path(where.revision)) &&
         (where.file.empty() || is_plain_path(where.file));
}

std::string revision_of(const Provenance& where) {
  return where.revision.empty() ? "main" : where.revision;
}

std::string path_of(Words words) {
  return join({words.begin(), words.end()}, "/");
}

bool leads_to_file(std::string_view word) {
  return word == "resolve" || word == "blob" || word == "raw";
}

// `words` are what follows the repo: "resolve/REVISION/PATH", "tree/REVISION", or another page.
void read_revision_and_file(Words words, Provenance& where) {
  if (words.size() < 2 || (!leads_to_file(words[0]) && words[0] != "tree")) {
    return;
  }
  // The hub takes its own refs, such as "refs/pr/1", with their slashes as they are.
  const std::size_t length = words[1] == "refs" && words.size() >= 4 ? 3 : 1;
  where.revision = path_of(words.subspan(1, length));
  if (leads_to_file(words[0])) {
    where.file = path_of(words.subspan(1 + length));
  }
}

std::optional<Provenance> recognise_url(std::string_view url) {
  auto address = WebAddress::parse(url);
  const auto enter = [&](std::string_view top) { return address->enter(top); };
  if (!address || !(enter(site().address) || std::ranges::any_of(kSitesWithItsPaths, enter)) ||
      address->words.size() < 2) {
    return std::nullopt;
  }
  const Words words = address->words;
  std::size_t length = names_a_type(words[0]) ? 3 : 2;
  if (words.size() < length) {
    return std::nullopt;
  }
  if (words.size() > length + 1 && leads_to_file(words[length - 1]) &&
      !leads_to_file(words[length])) {
    --length;  // It has no owner.
  }
  Provenance where{.hub = std::string(kHuggingFace), .project = path_of(words.first(length))};
  if (where.project.ends_with(".git")) {
    where.project.resize(where.project.size() - 4);
  }
  read_revision_and_file(words.subspan(length), where);
  return is_valid(where) ? std::optional(where) : std::nullopt;
}

std::optional<Origin> origin_of_file(const Provenance& where) {
  if (!is_valid(where) || where.file.empty()) {
    return std::nullopt;
  }
  Origin origin = origin_of_revision(site(), where.project, revision_of(where));
  origin.address += percent_encoded(where.file);
  return origin;
}

std::string describe(const Provenance& where) {
  if (where.revision.empty()) {
    return where.project;
  }
  return where.project + " at " +
         (is_commit(where.revision) ? where.revision.substr(0, 7) : where.revision);
}

// `topic` is "revision", "tree" or "commits".
Origin question_about(const Provenance& where, std::string_view topic, std::string_view query) {
  if (!is_valid({.project = where.project, .revision = where.revision})) {
    throw net::SourceFailed(describe(where) + " is not a valid name on Hugging Face",
                            SourceFailure::lacks_blob);
  }
  Origin question = site();
  question.address +=
      fmt::format("api/{}{}/{}/{}{}", names_a_type(split(where.project, '/')[0]) ? "" : "models/",
                  where.project, topic, as_one_word(revision_of(where)), query);
  return question;
}

void require_found(const net::Reply& reply, const Provenance& where) {
  if (reply.is_found()) {
    return;
  }
  if (reply.error_code == "RevisionNotFound") {
    throw net::SourceFailed(fmt::format("{} has no revision {}", where.project, revision_of(where)),
                            SourceFailure::lacks_blob);
  }
  if (reply.status == 403 && reply.error_code != "RepoNotFound") {
    throw net::SourceFailed(fmt::format("the hub refused to list {} (HTTP 403)", where.project),
                            SourceFailure::wants_login);
  }
  throw net::SourceFailed(
      fmt::format("the hub has no repository {}, or it is private (HTTP {}); if it is, run `hf "
                  "auth login` or set HF_TOKEN to a token with access",
                  where.project, reply.status),
      SourceFailure::lacks_blob);
}

class Repos final : public Publisher {
 public:
  explicit Repos(net::Api& api) : api_(api) {}

  const PublishedFiles& files_of(const Provenance& where) override {
    return listing_of(where).files;
  }

  std::vector<std::string> earlier_revisions(const Provenance& where) override {
    const Provenance& revision = listing_of(where).revision;
    return histories_.to(key_of(revision), [&] { return ask_for_history(revision); });
  }

 private:
  struct Listing {
    Provenance revision;  // With its commit.
    PublishedFiles files;
  };

  static std::string key_of(const Provenance& where) {
    return where.project + '@' + revision_of(where);
  }

  // A branch and its commit share one listing.
  const Listing& listing_of(const Provenance& where) {
    return *listings_by_name_.to(key_of(where), [&] {
      Listing listing = ask_for_listing(where);
      const std::string key = key_of(listing.revision);
      return listings_by_name_.keep(key, std::make_shared<const Listing>(std::move(listing)));
    });
  }

  Listing ask_for_listing(const Provenance& where) {
    const Origin question = question_about(where, "revision", "?blobs=true");
    const net::Reply reply = api_.get(question);
    require_found(reply, where);
    const std::string commit = lower_case(reply.json["sha"].text);
    if (!is_commit(commit)) {
      throw net::bad_reply(question, "names no commit of " + where.project);
    }
    if (is_commit(where.revision) && commit != lower_case(where.revision)) {
      throw net::bad_reply(question, "is about another commit than " + describe(where));
    }
    Listing listing{{std::string(kHuggingFace), where.project, commit, ""}, {}};
    const auto add = [&](const JsonValue& entry) {
      if (auto file = parse_file(entry, listing.revision)) {
        listing.files.push_back(std::move(*file));
      }
      return true;
    };
    std::ranges::for_each(reply.json["siblings"].children, add);
    // A mirror may ignore `blobs`.
    if (listing.files.empty() || std::ranges::any_of(listing.files, [](const PublishedFile& file) {
          return file.withheld == kGivesNoDigest;
        })) {
      listing.files.clear();
      require_found(api_.for_each(question_about(listing.revision, "tree", "?recursive=true"), add),
                    listing.revision);
    }
    return listing;
  }

  std::vector<std::string> ask_for_history(const Provenance& revision) {
    const Origin question = question_about(revision, "commits", "");
    std::vector<std::string> commits;
    const auto add = [&](const JsonValue& entry) {
      const std::string commit = lower_case(entry["id"].text);
      if (!is_commit(commit)) {
        throw net::bad_reply(question, "lists something other than commits");
      }
      if (commit != revision.revision && std::ranges::count(commits, commit) == 0) {
        commits.push_back(commit);
      }
      return commits.size() < kMostEarlierRevisions;
    };
    require_found(api_.for_each(question, add), revision);
    return commits;
  }

  net::Api& api_;
  Answers<std::shared_ptr<const Listing>> listings_by_name_;
  Answers<std::vector<std::string>> histories_;
};

}  // namespace

std::optional<PublishedFile> parse_file(const JsonValue& entry, const Provenance& revision) {
  const auto either = [](const JsonValue& one, const JsonValue& other) {
    return one.is_null() ? &other : &one;
  };
  const std::string& path = either(entry["rfilename"], entry["path"])->text;
  if (!is_plain_path(path) || entry["type"].text == "directory") {
    return std::nullopt;
  }
  PublishedFile file{.where = revision, .name = path};
  file.where.file = path;
  // The Git id of a large file is that of its pointer, so it is never a second best.
  const JsonValue& large = entry["lfs"];
  const std::string& sha256 = either(large["sha256"], large["oid"])->text;
  const auto digest =
      large.is_null()
          ? Digest::from_hex(Algorithm::git_sha1, either(entry["blobId"], entry["oid"])->text)
          : Digest::from_hex(Algorithm::sha256, sha256);
  const JsonValue& size = *either(large["size"], entry["size"]);
  const bool has_size = size.type == JsonValue::Type::integer && size.integer >= 0;
  file.size = has_size ? static_cast<std::uint64_t>(size.integer) : 0;
  if (digest && has_size) {
    file.digest = *digest;
  } else {
    file.withheld = sha256.starts_with('*') ? kGated : kGivesNoDigest;
  }
  return file;
}

Hub hub() {
  return {.name = kHuggingFace,
          .recognise = recognise_url,
          .origin_of = origin_of_file,
          .describe = describe,
          .publisher = [](net::Api& api) -> std::unique_ptr<Publisher> {
            return std::make_unique<Repos>(api);
          }};
}

}  // namespace blobcheck::hubs::huggingface

namespace blobcheck::hubs {

std::optional<Provenance> parse_repo(std::string_view text) {
  if (auto where = huggingface::recognise_url(text)) {
    return where;
  }
  const std::size_t at = text.find('@');
  Provenance where{.hub = std::string(kHuggingFace), .project = std::string(text.substr(0, at))};
  if (at != std::string_view::npos) {
    where.revision = text.substr(at + 1);
  }
  if (text.ends_with('@') || where.project.find('/') == std::string::npos ||
      !huggingface::is_valid(where)) {
    return std::nullopt;
  }
  return where;
}

}  // namespace blobcheck::hubs
