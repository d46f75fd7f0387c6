#include "report/json.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "base/units.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

using OrderedJson = nlohmann::ordered_json;

void put(OrderedJson& object, const char* key, const std::string& text) {
  if (!text.empty()) {
    object[key] = valid_utf8(text);
  }
}

void put(OrderedJson& object, const char* key, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    object[key].push_back(valid_utf8(text));
  }
}

void put(OrderedJson& object, const char* key, const std::optional<Digest>& digest) {
  if (digest) {
    object[key] = digest->text();
  }
}

void put(OrderedJson& object, const char* key, const std::optional<StorePath>& path) {
  if (path) {
    put(object, key, path->text());
  }
}

template <std::integral Number>
void put(OrderedJson& object, const char* key, const std::optional<Number>& number) {
  if (number) {
    object[key] = *number;
  }
}

void put(OrderedJson& object, const char* key, const Shard& shard) {
  if (shard.count > 1) {
    object[key] = {shard.index, shard.count};
  }
}

void put_time(OrderedJson& object, const char* key, const std::optional<std::int64_t>& time) {
  if (time) {
    object[key] = format_time(*time);
  }
}

OrderedJson json_of(const Finding& finding) {
  OrderedJson object = OrderedJson::object();
  object.get_ref<OrderedJson::object_t&>().reserve(16);  // Growing would copy every member.
  object["kind"] = name_of(finding.kind);
  object["severity"] = name_of(finding.severity());
  object["path"] = valid_utf8(finding.path);
  put(object, "digest", finding.digest);
  put(object, "actual_digest", finding.actual_digest);
  put(object, "size", finding.size);
  put(object, "declared_size", finding.declared_size);
  for (const ByteRange& range : finding.ranges) {
    object["ranges"].push_back({{"offset", range.offset}, {"length", range.length}});
  }
  if (finding.ranges_omitted > 0) {
    object["ranges_omitted"] = finding.ranges_omitted;
  }
  put(object, "tensors", finding.tensors);
  put(object, "role", finding.role);
  put(object, "models", finding.models);
  for (const FileName& file : finding.files) {
    object["files"].push_back(valid_utf8(full_name(file)));
  }
  object["message"] = valid_utf8(finding.message);
  if (finding.error) {
    put(object, "errno", finding.error->name);
  }
  put(object, "found_at", finding.found_at);
  put(object, "quarantined_to", finding.quarantined_to);
  put(object, "action", actions_text(finding));
  if (finding.modified) {
    object["modified"] = true;
  }
  if (finding.repaired) {
    object["repaired"] = true;
  }
  return object;
}

OrderedJson json_of(const ModelReport& model) {
  return {{"name", valid_utf8(model.name)},
          {"status", name_of(model.status)},
          {"size", model.size},
          {"blobs", model.blobs},
          {"sound_blobs", model.intact_blobs}};
}

OrderedJson json_of(const Step& step) {
  OrderedJson object = OrderedJson::object();
  put(object, "command", step.command);
  put(object, "note", step.note);
  object["purpose"] = kPurposeNames.at(static_cast<std::size_t>(step.purpose));
  return object;
}

OrderedJson json_of(const ReplacedPart& part) {
  OrderedJson object{{"host", valid_utf8(part.host)}, {"path", valid_utf8(part.path)}};
  put(object, "machine", part.machine);
  put(object, "only_models", part.only_models);
  put(object, "shard", part.shard);
  put_time(object, "damage_seen", part.damage_seen);
  put(object, "damaged_paths", part.damaged_paths);
  return object;
}

// Leaves the object open, so that lists can follow.
void open_object(const TakePiece& out, const OrderedJson& members) {
  std::string text = members.dump();
  text.pop_back();
  out(text);
}

// One element a line. Only one is held as a tree at a time, since there may be 100,000.
template <typename Element>
void append_list(const TakePiece& out, const char* key, const std::vector<Element>& elements) {
  out(std::string(",\n \"") + key + "\":[");
  for (const Element& element : elements) {
    out(&element == elements.data() ? "\n  " : ",\n  ");
    out(json_of(element).dump());
  }
  out("]");
}

// What a store and each of its shards have alike, but for the lists.
void put_totals(OrderedJson& head, const StoreReport& store) {
  put(head, "machine", store.machine);
  put(head, "kind", store.kind);
  put_time(head, "started", store.started);
  if (store.undated) {
    head["undated"] = true;
  }
  head["blobs"] = {{"verified", store.blobs.verified},
                   {"unchanged", store.blobs.unchanged},
                   {"damaged", store.blobs.damaged},
                   {"unverified", store.blobs.unverified}};
  head["sealed"] = store.sealed;
  head["bytes_read"] = store.bytes_read;
  put(head, "bytes_fetched", store.bytes_fetched);
  put_time(head, "unchanged_since", store.unchanged_since);
  put(head, "notes", store.notes);
}

// A shard's finding is given by its index in the store's list, unless joining changed it.
void append_shards(const TakePiece& out, const StoreReport& store) {
  std::map<std::string, std::size_t> index_of;
  for (std::size_t index = 0; index < store.findings.size(); ++index) {
    index_of.emplace(json_of(store.findings[index]).dump(), index);
  }
  out(",\n \"shards\":[");
  for (const StoreReport& shard : store.shards) {
    OrderedJson object = OrderedJson::object();
    put(object, "shard", shard.shard);
    put_totals(object, shard);
    for (const ModelReport& model : shard.models) {
      object["models"].push_back(json_of(model));
    }
    for (const Finding& finding : shard.findings) {
      const OrderedJson spelled_out = json_of(finding);
      const auto known = index_of.find(spelled_out.dump());
      object["findings"].push_back(known == index_of.end() ? spelled_out
                                                           : OrderedJson(known->second));
    }
    for (const Step& step : shard.advice) {
      object["advice"].push_back(json_of(step));
    }
    out(&shard == store.shards.data() ? "\n  " : ",\n  ");
    out(object.dump());
  }
  out("]");
}

void append_store(const TakePiece& out, const StoreReport& store) {
  OrderedJson head{{"host", valid_utf8(store.host)}, {"path", valid_utf8(store.path)}};
  put_totals(head, store);
  put(head, "only_models", store.only_models);
  open_object(out, head);
  append_list(out, "models", store.models);
  append_list(out, "findings", store.findings);
  append_list(out, "advice", store.advice);
  if (!store.shards.empty()) {
    append_shards(out, store);
  }
  out("}");
}

}  // namespace

std::string to_json_line(const Event& event) {
  OrderedJson object{{"event", name_of(event.kind)}, {"time", format_time(event.time)}};
  put(object, "store", event.store.string());
  put(object, "path", event.path);
  put(object, "digest", event.digest);
  if (event.finding) {
    object["finding"] = json_of(*event.finding);
  }
  put(object, "pid", event.pid);
  return object.dump() + '\n';
}

void write_json(const Report& report, const TakePiece& out) {
  OrderedJson head{{"schema", kSchemaVersion},
                   {"verdict", name_of(report.verdict())},
                   {"complete", report.complete()},
                   {"version", valid_utf8(report.version)},
                   {"kernel", valid_utf8(report.kernel)},
                   {"started", format_time(report.started)},
                   {"seconds", std::round(report.seconds * 1000) / 1000}};
  if (report.shard) {
    head["shard"] = {report.shard->index, report.shard->count};
  }
  put(head, "only_models", report.only_models);
  put(head, "warnings", report.warnings);
  put(head, "errors", report.errors);
  open_object(out, head);
  if (!report.replaced.empty()) {
    append_list(out, "replaced", report.replaced);
  }
  out(",\n\"stores\":[");
  for (const StoreReport& store : report.stores) {
    out(&store == report.stores.data() ? "\n" : ",\n");
    append_store(out, store);
  }
  out("]}\n");
}

std::string to_json(const Report& report) {
  // A string that grows is held twice for a moment, and this one can be the largest thing in a run.
  std::size_t size = 0;
  write_json(report, [&](std::string_view piece) { size += piece.size(); });
  std::string whole;
  whole.reserve(size);
  write_json(report, [&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace blobcheck::report
