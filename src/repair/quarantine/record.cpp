#include "repair/quarantine/record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "repair/refusal.h"

namespace blobcheck::repair {

using nlohmann::json;

// What an earlier release could take for a whole blob has the later version, so that it does not.
constexpr int kVersionOfWholeBlobs = 1;
constexpr int kVersionOfTheRest = 2;

namespace {

json json_of_ranges(const Ranges& ranges) {
  json list = json::array();
  for (const ByteRange& range : ranges) {
    list.push_back({range.offset, range.length});
  }
  return list;
}

Ranges ranges_within(const json& list, std::uint64_t size) {
  Ranges ranges;
  for (const auto& [offset, length] :
       list.get<std::vector<std::pair<std::uint64_t, std::uint64_t>>>()) {
    if (offset > size || length > size - offset ||
        (!ranges.empty() && offset < ranges.back().end())) {
      throw Refusal(kDamagedRecord);
    }
    ranges.push_back({offset, length});
  }
  return ranges;
}

Overwritten overwritten_from(const json& object) {
  const auto old_size = object.at("old_size").get<std::uint64_t>();
  const auto new_size = object.at("new_size").get<std::uint64_t>();
  const auto written = Digest::parse(object.at("written").get<std::string>());
  if (!written) {
    throw Refusal(kDamagedRecord);
  }
  return {old_size, new_size, ranges_within(object.at("saved"), old_size),
          ranges_within(object.at("zeros"), std::max(old_size, new_size)), *written};
}

}  // namespace

// Paths are percent-encoded, since they must come back byte for byte and need not be UTF-8.
std::string encode(const QuarantineRecord& record) {
  json object{{"version", record.is_whole_blob() ? kVersionOfWholeBlobs : kVersionOfTheRest},
              {"digest", record.digest.text()},
              {"path", percent_encoded(record.path.text())},
              {"parent", percent_encoded(record.parent.text())},
              {"kind", record.kind},
              {"message", record.message},
              {"models", record.models}};
  if (const auto& patch = record.overwritten) {
    object["overwritten"] = {{"old_size", patch->old_size},
                             {"new_size", patch->new_size},
                             {"saved", json_of_ranges(patch->saved)},
                             {"zeros", json_of_ranges(patch->zeros)},
                             {"written", patch->written.text()}};
  }
  if (record.is_by_product) {
    object["by_product"] = true;
  }
  return object.dump(record.overwritten ? -1 : 2, ' ', false, json::error_handler_t::replace) +
         '\n';
}

QuarantineRecord decode_record(std::string_view file) {
  try {
    const json object = json::parse(file);
    const auto text_at = [&](const char* key) { return object.at(key).get<std::string>(); };
    const int version = object.at("version").get<int>();
    if (version != kVersionOfWholeBlobs && version != kVersionOfTheRest) {
      throw Refusal("a newer blobcheck wrote its record");
    }
    const auto digest = Digest::parse(text_at("digest"));
    const auto path = StorePath::parse(percent_decoded(text_at("path")));
    const auto parent = StorePath::parse(percent_decoded(text_at("parent")));
    QuarantineRecord record{
        digest.value_or(Digest()),    path.value_or(StorePath()),
        parent.value_or(StorePath()), text_at("kind"),
        text_at("message"),           object.at("models").get<std::vector<std::string>>()};
    if (record.path.is_top() || !parent) {
      throw Refusal("its record gives a path outside the store");
    }
    if (version == kVersionOfTheRest && object.contains("overwritten")) {
      record.overwritten = overwritten_from(object.at("overwritten"));
    } else if (version == kVersionOfTheRest) {
      record.is_by_product = object.at("by_product").get<bool>();
    }
    if (digest) {
      return record;
    }
  } catch (const json::exception&) {
    // The parser's words would not help anyone here.
  }
  throw Refusal(kDamagedRecord);
}

}  // namespace blobcheck::repair
