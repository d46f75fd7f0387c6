#include "hubs/civitai.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/escape.h"
#include "base/store_path.h"
#include "base/text.h"
#include "base/units.h"
#include "hubs/answers.h"
#include "hubs/web_address.h"
#include "net/api.h"
#include "platform/process.h"

namespace blobcheck::hubs::civitai {
namespace {

using formats::JsonValue;

constexpr std::size_t kAutoV3Digits = 12;
constexpr double kMostKiB = 1e12;
constexpr std::array<std::string_view, 4> kSites{"https://civitai.com", "https://www.civitai.com",
                                                 "https://civitai.green", "https://civitai.red"};

bool has_only(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

bool is_id(std::string_view text) {
  return has_only(text, "0123456789") && text.size() < 20;
}

bool is_hash(std::string_view text) {
  return has_only(text, "0123456789abcdef") && text.size() <= 64;
}

// Empty if it is none.
std::string id_in(const JsonValue& value) {
  return value.integer > 0 ? std::to_string(value.integer) : "";
}

std::string civitai_token() {
  const std::string token(trimmed(platform::environment("CIVITAI_TOKEN").value_or("")));
  return fits_in_header(token) ? token : "";
}

Origin at_civitai(const std::string& route) {
  return {.protocol = Origin::Protocol::file_url,
          .address = endpoint_from("BLOBCHECK_CIVITAI_ENDPOINT", "civitai.com") + route,
          .token = civitai_token};
}

std::string explain_refusal(int status) {
  switch (status) {
    case 401:
      return "Civitai wants a valid token for this file (HTTP 401): make an API key in your "
             "account there, and set CIVITAI_TOKEN to it";
    case 403:
      return "the file is in early access on Civitai (HTTP 403): set CIVITAI_TOKEN to the API key "
             "of an account that has access, or wait until it is public";
    case 410:
      return "the model is archived on Civitai (HTTP 410), which no longer serves its files";
    default:
      return "";
  }
}

std::optional<Provenance> recognise_link(std::string_view url) {
  auto address = WebAddress::parse(url);
  const auto enter = [&](std::string_view top) { return address->enter(top); };
  if (!address || !(enter(at_civitai("").address) || std::ranges::any_of(kSites, enter))) {
    return std::nullopt;
  }
  const std::vector<std::string>& words = address->words;
  Provenance where{.hub = std::string(kCivitai)};
  if (words.size() == 4 && words[0] == "api" && words[1] == "download" && words[2] == "models") {
    where.project = words[3];
    where.file = is_id(address->parameter("fileId")) ? address->parameter("fileId") : "";
  } else if (!words.empty() && words[0] == "models") {
    where.project = address->parameter("modelVersionId");
  }
  return is_id(where.project) ? std::optional(where) : std::nullopt;
}

std::optional<Origin> origin_of_download(const Provenance& where) {
  if (!is_id(where.project) || !is_id(where.file)) {
    return std::nullopt;
  }
  Origin origin =
      at_civitai(fmt::format("api/download/models/{}?fileId={}", where.project, where.file));
  origin.explain_refusal = explain_refusal;
  return origin;
}

class Versions final : public Publisher {
 public:
  explicit Versions(net::Api& api) : api_(api) {}

  const PublishedFiles& files_of(const Provenance& where) override {
    return by_id_.to(where.project, [&] {
      auto files = is_id(where.project) ? ask(where.project) : std::nullopt;
      if (!files) {
        throw net::SourceFailed(
            fmt::format("Civitai has no version {}; it may have been removed", where.project),
            SourceFailure::lacks_blob);
      }
      return std::move(*files);
    });
  }

  PublishedFiles find_by_hash(const std::string& hex) override {
    const std::string hash = lower_case(hex);
    if (!is_hash(hash)) {
      return {};
    }
    return by_hash_.to(hash, [&] {
      PublishedFiles files = ask("by-hash/" + hash).value_or(PublishedFiles());
      if (!files.empty()) {
        by_id_.keep(files[0].where.project, files);
      }
      return files;
    });
  }

 private:
  // Nothing if Civitai has no such version.
  std::optional<PublishedFiles> ask(const std::string& version) {
    const Origin question = at_civitai("api/v1/model-versions/" + version);
    const net::Reply reply = api_.get(question);
    if (reply.status == 401 || reply.status == 403) {
      throw net::SourceFailed(
          fmt::format("Civitai refused the look-up (HTTP {}); setting CIVITAI_TOKEN may help",
                      reply.status),
          SourceFailure::wants_login);
    }
    if (!reply.is_found()) {
      return std::nullopt;
    }
    auto files = parse_version(reply.json);
    if (!files) {
      throw net::bad_reply(question, "describes no version of a model");
    }
    return files;
  }

  net::Api& api_;
  Answers<PublishedFiles> by_id_;
  Answers<PublishedFiles> by_hash_;
};

}  // namespace

std::optional<PublishedFiles> parse_version(const JsonValue& version) {
  const std::string project = id_in(version["id"]);
  if (project.empty() || version["files"].type != JsonValue::Type::array) {
    return std::nullopt;
  }
  PublishedFiles files;
  for (const JsonValue& entry : version["files"].children) {
    PublishedFile file{.where = {std::string(kCivitai), project, "", id_in(entry["id"])},
                       .name = entry["name"].text,
                       .has_exact_size = false};
    if (file.where.file.empty() || !is_plain_name(file.name, NameRules::posix)) {
      continue;
    }
    const double kib = entry["sizeKB"].number;
    if (kib > 0 && kib < kMostKiB) {
      file.size = static_cast<std::uint64_t>(std::llround(kib * static_cast<double>(kKiB)));
    }
    const JsonValue& hashes = entry["hashes"];
    if (const auto digest =
            Digest::from_hex(Algorithm::sha256, lower_case(hashes["SHA256"].text))) {
      file.digest = *digest;
    } else {
      file.withheld = "Civitai gives no SHA-256 for it";
    }
    if (const std::string tensors = lower_case(hashes["AutoV3"].text);
        is_hash(tensors) && tensors.size() >= kAutoV3Digits) {
      file.tensor_data_hash = tensors;
    }
    files.push_back(std::move(file));
  }
  return files;
}

Hub hub() {
  return {.name = kCivitai,
          .finds_by_hash = true,
          .recognise = recognise_link,
          .origin_of = origin_of_download,
          .describe = [](const Provenance& where) { return "Civitai's version " + where.project; },
          .publisher = [](net::Api& api) -> std::unique_ptr<Publisher> {
            return std::make_unique<Versions>(api);
          }};
}

}  // namespace blobcheck::hubs::civitai
