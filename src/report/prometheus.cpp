#include "report/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/escape.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

constexpr std::size_t kMostModelSeries = 100;

std::string label(std::string_view name, std::string_view value) {
  std::string out = std::string(name) + "=\"";
  for (const char c : printable(value)) {
    if (c == '\\' || c == '"') {
      out += '\\';
    }
    out += c;
  }
  return out + '"';
}

// All the entries of a report that have the same labels, since a series may appear only once.
struct Tally {
  BlobCounts blobs;
  std::uint64_t bytes_read = 0;
  std::map<ModelStatus, std::uint64_t> models;
  std::map<Severity, std::uint64_t> findings;
  std::set<std::string> damaged_models;
  std::optional<std::int64_t> started;  // Only in a merged report.

  void add(const StoreReport& store) {
    if (store.started) {
      started = std::min(*store.started, started.value_or(*store.started));
    }
    blobs += store.blobs;
    bytes_read += store.bytes_read;
    for (const ModelReport& model : store.models) {
      ++models[model.status];
      if (model.status == ModelStatus::damaged && damaged_models.size() < kMostModelSeries) {
        damaged_models.insert(label("model", model.name));
      }
    }
    for (const Finding& finding : store.findings) {
      findings[finding.severity()] += finding.repaired ? 0 : 1;
    }
  }
};

std::map<std::string, Tally> tallies_by_labels(const Report& report) {
  const Overview overview(report);
  const std::string shard =
      report.shard ? fmt::format(",shard=\"{}/{}\"", report.shard->index, report.shard->count) : "";
  std::map<std::string, Tally> tallies;
  for (const StoreReport& store : report.stores) {
    std::string labels = label("store", store.path);
    if (overview.many_hosts) {
      labels += ',' + label("host", store.host);
    }
    if (overview.shared_host_names.contains(store.host) && !store.machine.empty()) {
      labels += ',' + label("machine", store.machine);
    }
    tallies[labels + shard].add(store);
  }
  if (tallies.empty()) {  // A run that found no store must still raise an alert.
    tallies[label("store", "") + shard] = {};
  }
  return tallies;
}

// Every series has the store's labels, so that the files of several audits can share a collector.
class MetricWriter {
 public:
  explicit MetricWriter(const Report& report) : tallies_(tallies_by_labels(report)) {}

  template <typename Samples>
  void gauge(std::string_view name, std::string_view help, const Samples& samples) {
    out_ += fmt::format("# HELP blobcheck_{0} {1}\n# TYPE blobcheck_{0} gauge\n", name, help);
    for (auto& [labels, tally] : tallies_) {
      series_ = fmt::format("blobcheck_{}{{{}", name, labels);
      samples(tally);
    }
  }

  template <typename Number>
  void sample(Number value, const std::string& extra_label = "") {
    out_ +=
        fmt::format("{}{}{}}} {}\n", series_, extra_label.empty() ? "" : ",", extra_label, value);
  }

  std::string text() && { return std::move(out_); }

 private:
  std::map<std::string, Tally> tallies_;
  std::string series_;
  std::string out_;
};

}  // namespace

std::string to_prometheus(const Report& report) {
  MetricWriter out(report);
  out.gauge("damaged", "1 if a blob or a manifest of the store is damaged.",
            [&](Tally& tally) { out.sample(tally.findings[Severity::damage] > 0 ? 1 : 0); });
  out.gauge("complete", "1 if everything asked for was checked, and the run had no error.",
            [&](Tally& tally) {
              const bool ran = report.errors.empty() && !report.stores.empty();
              out.sample(ran && tally.findings[Severity::unverified] == 0 ? 1 : 0);
            });
  out.gauge("blobs", "Blobs, by what the last run learnt of them.", [&](Tally& tally) {
    out.sample(tally.blobs.verified, label("state", "verified"));
    out.sample(tally.blobs.unchanged, label("state", "unchanged"));
    out.sample(tally.blobs.damaged, label("state", "damaged"));
    out.sample(tally.blobs.unverified, label("state", "unverified"));
  });
  out.gauge("models", "Models, by status.", [&](Tally& tally) {
    for (const auto status : {ModelStatus::ok, ModelStatus::damaged, ModelStatus::unverified}) {
      out.sample(tally.models[status], label("state", name_of(status)));
    }
  });
  out.gauge("model_damaged",
            fmt::format("1 for each damaged model, up to {} a store.", kMostModelSeries),
            [&](Tally& tally) {
              for (const std::string& model : tally.damaged_models) {
                out.sample(1, model);
              }
            });
  out.gauge("findings", "Findings that are not repaired, by severity.", [&](Tally& tally) {
    for (const auto severity : {Severity::damage, Severity::unverified, Severity::notice}) {
      out.sample(tally.findings[severity], label("severity", name_of(severity)));
    }
  });
  out.gauge("last_run_read_bytes", "Bytes that the last run read from the store.",
            [&](Tally& tally) { out.sample(tally.bytes_read); });
  out.gauge("last_run_errors",
            "Errors of the last run as a whole, such as a report that it could not read or write.",
            [&](Tally&) { out.sample(report.errors.size()); });
  out.gauge("last_run_duration_seconds", "How long the last run took, for all its stores.",
            [&](Tally&) { out.sample(fmt::format("{:.3f}", report.seconds)); });
  out.gauge("last_run_timestamp_seconds", "When the last run started, in seconds since 1970.",
            [&](Tally& tally) { out.sample(tally.started.value_or(report.started)); });
  return std::move(out).text();
}

}  // namespace blobcheck::report
