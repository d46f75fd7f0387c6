#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "report/json.h"

namespace blobcheck::report {
namespace {

using Parsed = nlohmann::json;

[[noreturn]] void refuse_field(std::string_view key) {
  throw NotAReport(fmt::format("its field \"{}\" is missing or malformed", key));
}

// Null if the field is absent.
const Parsed* field(const Parsed& object, const char* key,
                    bool (Parsed::*has_type)() const noexcept) {
  const auto found = object.find(key);
  if (found == object.end()) {
    return nullptr;
  }
  if (!((*found).*has_type)()) {
    refuse_field(key);
  }
  return &*found;
}

const Parsed& required(const Parsed& object, const char* key,
                       bool (Parsed::*has_type)() const noexcept) {
  const Parsed* const found = field(object, key, has_type);
  if (found == nullptr) {
    refuse_field(key);
  }
  return *found;
}

std::string text_at(const Parsed& object, const char* key) {
  const Parsed* const found = field(object, key, &Parsed::is_string);
  return found != nullptr ? found->get<std::string>() : "";
}

std::optional<std::uint64_t> count_at(const Parsed& object, const char* key) {
  const Parsed* const found = field(object, key, &Parsed::is_number_unsigned);
  return found != nullptr ? std::optional(found->get<std::uint64_t>()) : std::nullopt;
}

std::uint64_t required_count(const Parsed& object, const char* key) {
  return required(object, key, &Parsed::is_number_unsigned).get<std::uint64_t>();
}

template <typename Read>
auto list_at(const Parsed& object, const char* key, const Read& read) {
  std::vector<decltype(read(object))> elements;
  if (const Parsed* const list = field(object, key, &Parsed::is_array)) {
    for (const Parsed& element : *list) {
      elements.push_back(read(element));
    }
  }
  return elements;
}

std::vector<std::string> texts_at(const Parsed& object, const char* key) {
  return list_at(object, key, [&](const Parsed& element) {
    if (!element.is_string()) {
      refuse_field(key);
    }
    return element.get<std::string>();
  });
}

template <typename Parse>
auto parsed_at(const Parsed& object, const char* key, const Parse& parse) {
  auto value = parse(text_at(object, key));
  if (!value && object.contains(key)) {
    refuse_field(key);
  }
  return value;
}

bool flag_at(const Parsed& object, const char* key) {
  const Parsed* const found = field(object, key, &Parsed::is_boolean);
  return found != nullptr && found->get<bool>();
}

// The report may come from another system than this one.
std::optional<StorePath> path_at(const Parsed& object, const char* key) {
  return parsed_at(object, key, [](const std::string& text) {
    return text.empty() ? std::nullopt : StorePath::parse(text, NameRules::posix);
  });
}

// Undoes full_name.
std::vector<FileName> files_at(const Parsed& object) {
  constexpr std::string_view kSeparator = " at ";
  std::vector<FileName> files;
  for (const std::string& text : texts_at(object, "files")) {
    const std::size_t at = text.rfind(kSeparator);
    const std::string commit = at == std::string::npos ? "" : text.substr(at + kSeparator.size());
    const bool has_commit = Digest::from_hex(Algorithm::git_sha1, commit).has_value();
    files.push_back(has_commit ? FileName{text.substr(0, at), commit} : FileName{text, ""});
  }
  return files;
}

Finding finding_from(const Parsed& object) {
  const auto kind = finding_kind_named(text_at(object, "kind"));
  if (!kind) {
    throw NotAReport(
        fmt::format("it has a finding of the unknown kind \"{}\"; upgrade blobcheck to merge it",
                    text_at(object, "kind").substr(0, 40)));
  }
  const Parsed* const declared = field(object, "declared_size", &Parsed::is_number_integer);
  const std::string error_name = text_at(object, "errno");
  const std::string action = text_at(object, "action");
  return {
      .kind = *kind,
      .path = text_at(object, "path"),
      .message = text_at(object, "message"),
      .models = texts_at(object, "models"),
      .files = files_at(object),
      .role = text_at(object, "role"),
      .digest = parsed_at(object, "digest", Digest::parse),
      .actual_digest = parsed_at(object, "actual_digest", Digest::parse),
      .size = count_at(object, "size"),
      .declared_size =
          declared != nullptr ? std::optional(declared->get<std::int64_t>()) : std::nullopt,
      .ranges = list_at(
          object, "ranges",
          [](const Parsed& range) {
            return ByteRange{required_count(range, "offset"), required_count(range, "length")};
          }),
      .ranges_omitted = count_at(object, "ranges_omitted").value_or(0),
      .error = error_name.empty() ? std::nullopt : std::optional(SystemError{.name = error_name}),
      .found_at = path_at(object, "found_at"),
      .quarantined_to = path_at(object, "quarantined_to"),
      .actions = action.empty() ? std::vector<Action>()
                                : std::vector{Action{Action::Kind::remark, action}},
      .repaired = flag_at(object, "repaired"),
      .tensors = texts_at(object, "tensors"),
      .counts_as_damage = kind == FindingKind::unloadable &&
                          text_at(object, "severity") == name_of(Severity::damage),
      .modified = flag_at(object, "modified")};
}

ModelReport model_from(const Parsed& object) {
  for (const ModelStatus status :
       {ModelStatus::ok, ModelStatus::damaged, ModelStatus::unverified}) {
    if (text_at(object, "status") == name_of(status)) {
      return {text_at(object, "name"), status, count_at(object, "size").value_or(0),
              count_at(object, "blobs").value_or(status == ModelStatus::ok ? 0 : 1),
              count_at(object, "sound_blobs").value_or(0)};
    }
  }
  refuse_field("status");
}

Step step_from(const Parsed& object) {
  Step step{.command = texts_at(object, "command"), .note = text_at(object, "note")};
  if (step.command.empty()) {
    refuse_field("command");
  }
  // A purpose that is absent or unknown stays `refetch`, which displaces no step that repairs.
  const std::string name = text_at(object, "purpose");
  const auto* const known = std::find(kPurposeNames.begin(), kPurposeNames.end(), name);
  if (known != kPurposeNames.end()) {
    step.purpose = static_cast<Step::Purpose>(known - kPurposeNames.begin());
  }
  return step;
}

std::optional<Shard> shard_from(const Parsed& object) {
  const Parsed* const pair = field(object, "shard", &Parsed::is_array);
  if (pair == nullptr) {
    return std::nullopt;
  }
  if (pair->size() != 2 || !pair->at(0).is_number_unsigned() || !pair->at(1).is_number_unsigned() ||
      pair->at(0).get<std::uint64_t>() >= pair->at(1).get<std::uint64_t>()) {
    refuse_field("shard");
  }
  return Shard{pair->at(0).get<std::uint64_t>(), pair->at(1).get<std::uint64_t>()};
}

// What a store and each of its shards have alike.
template <typename ReadFinding>
StoreReport contents_from(const Parsed& object, const ReadFinding& read_finding) {
  const Parsed& blobs = required(object, "blobs", &Parsed::is_object);
  StoreReport store{
      .kind = text_at(object, "kind"),
      .blobs = {required_count(blobs, "verified"), required_count(blobs, "unchanged"),
                required_count(blobs, "damaged"), required_count(blobs, "unverified")},
      .sealed = count_at(object, "sealed").value_or(0),
      .bytes_read = count_at(object, "bytes_read").value_or(0),
      .bytes_fetched = count_at(object, "bytes_fetched"),
      .unchanged_since = parsed_at(object, "unchanged_since", parse_time),
      .models = list_at(object, "models", model_from),
      .findings = list_at(object, "findings", read_finding),
      .advice = list_at(object, "advice", step_from),
      .notes = texts_at(object, "notes"),
      .machine = text_at(object, "machine"),
      .started = parsed_at(object, "started", parse_time),
      .undated = flag_at(object, "undated")};
  if ((store.blobs.damaged > 0 && !store.has_open(Severity::damage)) ||
      (store.blobs.unverified > 0 && !store.has_open(Severity::unverified))) {
    throw NotAReport("its counts of blobs do not match its findings");
  }
  return store;
}

StoreReport shard_of(const StoreReport& store, const Parsed& object) {
  StoreReport shard = contents_from(object, [&](const Parsed& finding) {
    if (!finding.is_number_unsigned()) {
      return finding_from(finding);
    }
    if (finding.get<std::uint64_t>() >= store.findings.size()) {
      refuse_field("findings");
    }
    return store.findings[finding.get<std::size_t>()];
  });
  shard.host = store.host;
  shard.path = store.path;
  shard.only_models = store.only_models;
  shard.shard = shard_from(object).value_or(Shard());
  if (shard.shard.count == 1 || !shard.started || !store.started) {
    refuse_field("shards");
  }
  return shard;
}

// A later merge reads only the shards, so a fault that none of them has would be lost.
void require_faults_in_shards(const StoreReport& store) {
  std::set<std::pair<FindingKind, std::string_view>> known{{FindingKind::not_reached, "."}};
  for (const StoreReport& shard : store.shards) {
    for (const Finding& finding : shard.findings) {
      if (!finding.repaired) {
        known.emplace(finding.kind, finding.path);
      }
    }
  }
  const bool shards_have_damage =
      std::any_of(store.shards.begin(), store.shards.end(),
                  [](const StoreReport& shard) { return shard.has_open(Severity::damage); });
  if (shards_have_damage != store.has_open(Severity::damage) ||
      std::any_of(store.findings.begin(), store.findings.end(), [&](const Finding& finding) {
        return !finding.repaired && !known.contains({finding.kind, finding.path});
      })) {
    throw NotAReport("its shards do not match its findings");
  }
}

StoreReport store_from(const Parsed& object) {
  StoreReport store = contents_from(object, finding_from);
  store.host = text_at(object, "host");
  store.path = required(object, "path", &Parsed::is_string).get<std::string>();
  store.only_models = texts_at(object, "only_models");
  store.shards =
      list_at(object, "shards", [&](const Parsed& shard) { return shard_of(store, shard); });
  if (!store.shards.empty()) {
    require_faults_in_shards(store);
  }
  return store;
}

ReplacedPart replaced_from(const Parsed& object) {
  return {.host = text_at(object, "host"),
          .machine = text_at(object, "machine"),
          .path = required(object, "path", &Parsed::is_string).get<std::string>(),
          .only_models = texts_at(object, "only_models"),
          .shard = shard_from(object).value_or(Shard()),
          .damaged_paths = texts_at(object, "damaged_paths"),
          .damage_seen = parsed_at(object, "damage_seen", parse_time)};
}

Parsed parse_report_text(std::string_view text) {
  if (trimmed(text).empty()) {
    throw NotAReport("it is empty");
  }
  if (text.starts_with("\xFF\xFE")) {
    throw NotAReport("it is in UTF-16, as PowerShell's > saves text: write it with --report");
  }
  try {
    return Parsed::parse(text);
  } catch (const Parsed::parse_error& error) {
    throw NotAReport(error.byte > text.size()
                         ? "its JSON is cut short"
                         : fmt::format("it is not valid JSON in UTF-8 at byte {}", error.byte));
  } catch (const Parsed::exception&) {
    throw NotAReport("it holds a number that is out of range");
  }
}

}  // namespace

Report from_json(std::string_view text) {
  const Parsed object = parse_report_text(text);
  if (const std::uint64_t schema = required_count(object, "schema"); schema != kSchemaVersion) {
    throw NotAReport(
        fmt::format("it has schema {}, and this blobcheck reads {}", schema, kSchemaVersion));
  }
  required(object, "stores", &Parsed::is_array);
  const Parsed* const seconds = field(object, "seconds", &Parsed::is_number);
  Report report{.version = text_at(object, "version"),
                .kernel = text_at(object, "kernel"),
                .started = parsed_at(object, "started", parse_time).value_or(0),
                .seconds = seconds != nullptr ? std::clamp(seconds->get<double>(), 0.0, 1e12) : 0,
                .shard = shard_from(object),
                .only_models = texts_at(object, "only_models"),
                .stores = list_at(object, "stores", store_from),
                .warnings = texts_at(object, "warnings"),
                .errors = texts_at(object, "errors"),
                .replaced = list_at(object, "replaced", replaced_from)};
  if (text_at(object, "verdict") != name_of(report.verdict())) {
    throw NotAReport("its verdict does not match its findings");
  }
  if (report.stores.empty() && report.errors.empty()) {
    throw NotAReport("it lists no store");
  }
  return report;
}

}  // namespace blobcheck::report
