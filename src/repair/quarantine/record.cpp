#include "repair/quarantine/record.h"

#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "base/text.h"
#include "repair/own_folders.h"

namespace blobcheck::repair {

using nlohmann::json;

constexpr int kRecordVersion = 1;

// Paths are percent-encoded, since they must come back byte for byte and need not be UTF-8.
std::string encode(const Record& record) {
  const json object{{"version", kRecordVersion},
                    {"digest", record.digest.text()},
                    {"path", percent_encoded(record.path)},
                    {"parent", percent_encoded(record.parent)},
                    {"kind", record.kind},
                    {"message", record.message},
                    {"models", record.models}};
  return object.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

Record decode_record(std::string_view file) {
  try {
    const json object = json::parse(file);
    if (object.at("version").get<int>() != kRecordVersion) {
      throw Refusal("a newer blobcheck wrote its record");
    }
    const auto digest = Digest::parse(object.at("digest").get<std::string>());
    Record record{digest.value_or(Digest()),
                  percent_decoded(object.at("path").get<std::string>()),
                  percent_decoded(object.at("parent").get<std::string>()),
                  object.at("kind").get<std::string>(),
                  object.at("message").get<std::string>(),
                  object.at("models").get<std::vector<std::string>>()};
    if (!stays_inside(record.path) || !(record.parent.empty() || stays_inside(record.parent))) {
      throw Refusal("its record names a place outside the store");
    }
    if (digest) {
      return record;
    }
  } catch (const json::exception&) {
    // The parser's words would not help anyone here.
  }
  throw Refusal("its record is damaged");
}

}  // namespace blobcheck::repair
