#include "repair/quarantine/record.h"

#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "repair/refusal.h"

namespace blobcheck::repair {

using nlohmann::json;

constexpr int kRecordVersion = 1;

// Paths are percent-encoded, since they must come back byte for byte and need not be UTF-8.
std::string encode(const QuarantineRecord& record) {
  const json object{{"version", kRecordVersion},
                    {"digest", record.digest.text()},
                    {"path", percent_encoded(record.path.text())},
                    {"parent", percent_encoded(record.parent.text())},
                    {"kind", record.kind},
                    {"message", record.message},
                    {"models", record.models}};
  return object.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

QuarantineRecord decode_record(std::string_view file) {
  try {
    const json object = json::parse(file);
    const auto text_at = [&](const char* key) { return object.at(key).get<std::string>(); };
    if (object.at("version").get<int>() != kRecordVersion) {
      throw Refusal(about_repair::Plain::newer_record);
    }
    const auto digest = Digest::parse(text_at("digest"));
    const auto path = StorePath::parse(percent_decoded(text_at("path")));
    const auto parent = StorePath::parse(percent_decoded(text_at("parent")));
    QuarantineRecord record{
        digest.value_or(Digest()),    path.value_or(StorePath()),
        parent.value_or(StorePath()), text_at("kind"),
        text_at("message"),           object.at("models").get<std::vector<std::string>>()};
    if (record.path.is_top() || !parent) {
      throw Refusal(about_repair::Plain::record_leads_outside);
    }
    if (digest) {
      return record;
    }
  } catch (const json::exception&) {
    // The parser's words would not help anyone here.
  }
  throw Refusal(about_repair::Plain::damaged_record);
}

}  // namespace blobcheck::repair
