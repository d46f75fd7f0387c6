#include "operations/copy.h"

#include <algorithm>
#include <list>
#include <set>

#include "domain/history.h"
#include "operations/recording.h"
#include "operations/store_job.h"
#include "platform/file_system_probe.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"
#include "repair/copy/arrival.h"
#include "repair/copy/carried_protection.h"
#include "repair/copy/limits.h"
#include "repair/copy/survey.h"
#include "repair/copy/transfer.h"
#include "stores/copying.h"

namespace blobcheck::operations {
namespace {

using CopyFate = CopiedModel::Fate;

constexpr const char* kCopyStopped = "the run was stopped; run it again to go on from there";

struct CopyResult {
  CopyReport report;
  Report findings;  // For the history.
};

// What a failing disk hides there may be another model of the same name.
void require_readable(const Inventory& destination) {
  for (const Finding& finding : destination.findings) {
    if (finding.kind == FindingKind::unreadable && !finding.has_error(ErrorKind::denied) &&
        platform::info_of(destination.root)) {
      throw Failure(repair::SourceFault(destination, finding).message());
    }
  }
}

// The copy of one store.
class StoreCopy {
 public:
  StoreCopy(stores::CopyRoute route, const CopyRequest& request, const engine::Context& context,
            CopyResult& result)
      : route_(std::move(route)), request_(request), context_(context), result_(result) {
    verify::narrow(stores::Store{.rules = route_.source.rules}, route_.listing,
                   {.ignores_absent = request.ignores_absent});
    wanted_ = route_.listing;
    verify::narrow(route_.source, wanted_, {.models = request.models});
  }

  // Changes nothing.
  void plan(repair::RoomByMount& room) {
    destination_ = route_.destination.read(context_.stop);
    require_readable(destination_);
    stores::CopyEnds ends{route_.listing, wanted_, destination_,
                          request_.models.empty() && route_.source.is_whole()};
    {
      const platform::FileSystemProbe probe(repair::nearest_directory(destination_.root));
      ends.has_symlinks = probe.has_symlinks();
      ends.has_colons = probe.try_name(0, "a:b") == platform::FileSystemProbe::Fit::fits;
    }
    ends.stop = context_.stop;
    plan_ = route_.plan(ends);
    std::ranges::copy(plan_.notes, std::back_inserter(report().notes));
    if (!ends.wants_everything) {
      std::erase_if(wanted_.findings, [](const Finding& one) { return one.models.empty(); });
    }
    for (const Finding& finding : wanted_.findings) {
      if (stores::stands_in_way_of_copy(finding) && wanted_.may_hide_a_model(finding)) {
        report().errors.push_back(repair::SourceFault(wanted_, finding).message());
      }
    }
    job_.emplace(repair::CopyJob{route_.listing, destination_, route_.destination.rules, plan_,
                                 context_, request_.replaces, request_.dry_run});
    repair::survey_destination(*job_);
    repair::apply_limits(*job_);
    for (const ModelToCopy& model : plan_.models) {
      if (attempt(model, [&] { repair::require_copyable(*job_, model); })) {
        ready_.push_back(&model);
      }
    }
    repair::add_room_needed(*job_, ready_, room);
  }

  [[nodiscard]] std::uint64_t bytes_due() const {
    std::uint64_t bytes = 0;
    std::set<StorePath> counted;
    for (const ModelToCopy* const model : ready_) {
      bytes += bytes_due(*model, counted);
    }
    return bytes;
  }

  void run() {
    if (!request_.dry_run && !ready_.empty()) {
      job_->device = platform::SafePathWalk(destination_.root,
                                            platform::SafePathWalk::Missing::becomes_directory)
                         .open_directory(platform::Access::change)
                         .info()
                         .device;
      platform::Directory::open(destination_.root.parent_path()).sync();
      lock_.emplace(destination_, context_.stop, job_->lock_share);
    }
    std::set<StorePath> counted;
    for (const ModelToCopy* const model : ready_) {
      if (model->kind == ModelToCopy::Kind::checksum_list && lacks_files_beside(*model)) {
        continue;
      }
      const std::uint64_t done = context_.meter.done;
      const std::uint64_t bytes = bytes_due(*model, counted);
      const CopyFate fate = fate_of(*model);
      if (request_.dry_run || attempt(*model, [&] { copy_one(*model, bytes); })) {
        add_to_report(*model, fate, bytes, {});
      }
      context_.meter.done = done + bytes;
    }
    if (lock_) {
      record_arrivals();
      compare_with_listing();
    }
    if (job_->direct_reads_were_refused) {
      report().warnings.push_back(
          fmt::format("the file system of {} may have answered the read-back from a cache. To be "
                      "sure, mount it again and run `blobcheck` on it",
                      destination_.root));
    }
  }

  // For the history.
  void add_findings() {
    add_findings_of(route_.source, route_.listing.kind, std::move(damage_));
    add_findings_of(route_.destination, destination_.kind, std::move(repaired_));
  }

 private:
  CopyReport& report() { return result_.report; }

  [[nodiscard]] std::uint64_t bytes_due(const ModelToCopy& model,
                                        std::set<StorePath>& counted) const {
    std::uint64_t bytes = 0;
    for (const FileToCopy& file : model.files) {
      const repair::CopyTarget& target = job_->targets.at(file.to);
      bytes +=
          target.is_due && !file.symlink_target && counted.insert(file.to).second ? target.size : 0;
    }
    return bytes;
  }

  [[nodiscard]] CopyFate fate_of(const ModelToCopy& model) const {
    CopyFate fate = model.rivals.empty() ? CopyFate::was_there : CopyFate::copied;
    for (const FileToCopy& file : model.files) {
      const repair::CopyTarget& target = job_->targets.at(file.to);
      const bool is_absent = target.there.status == engine::Outcome::Status::absent;
      if (target.is_another_model || (target.is_due && is_absent)) {
        return CopyFate::copied;
      }
      fate = target.is_due ? CopyFate::repaired : fate;
    }
    return fate;
  }

  [[nodiscard]] bool lacks_files_beside(const ModelToCopy& list) const {
    const StorePath directory = list.files.front().to.parent();
    return std::ranges::any_of(
        left_behind_, [&](const StorePath& path) { return path.within(directory).has_value(); });
  }

  void add_to_report(const ModelToCopy& model, CopyFate fate, std::uint64_t bytes,
                     std::string why_not) {
    const auto below = StorePath::within(request_.destination, destination_.root);
    const bool is_nested = destination_.kind == "files" && below && !below->is_top();
    report().models.push_back({(is_nested ? below->text() + '/' : "") + model.name,
                               model.kind == ModelToCopy::Kind::model, fate, bytes,
                               std::move(why_not)});
  }

  template <typename Work>
  bool attempt(const ModelToCopy& model, const Work& work) {
    std::string why_not = kCopyStopped;
    try {
      work();
      return true;
    } catch (const repair::SourceFault& fault) {
      why_not = fault.message();
      if (fault.finding().severity() == Severity::damage) {
        damage_.push_back(fault.finding());
        report().damaged_sources.push_back(route_.source.root);
      }
    } catch (const Failure& failure) {
      why_not = failure.message();
    } catch (const Stopped&) {
    }
    for (const FileToCopy& file : model.files) {
      left_behind_.push_back(file.to);
    }
    add_to_report(model, CopyFate::not_copied, 0, std::move(why_not));
    return false;
  }

  void copy_one(const ModelToCopy& model, std::uint64_t bytes) {
    // Each sealing rewrites the whole list, so small files wait for one another.
    constexpr std::uint64_t kBytesBetweenSealings = 64 * kMiB;
    if (context_.stop.is_met()) {
      throw Stopped();
    }
    repair::require_copyable(*job_, model);  // An earlier model may have had the same blob.
    repair::require_same_disk(*job_);
    lock_->take();
    std::ranges::move(repair::copy_model(*job_, model), std::back_inserter(repaired_));
    bool has_replaced = false;
    for (const FileToCopy& file : model.files) {
      if (arrived_.emplace(file.to, &file).second) {
        unrecorded_.push_back(&file);
        has_replaced |=
            job_->target_of(file).there.status != engine::Outcome::Status::absent && bytes > 0;
      }
    }
    unrecorded_bytes_ += bytes;
    if (has_replaced || unrecorded_bytes_ >= kBytesBetweenSealings ||
        destination_.kind != "files") {
      record_arrivals();
    }
    try {
      repair::carry_protection(*job_, model);
    } catch (const Failure& failure) {
      report().warnings.push_back(
          fmt::format("some of the recovery data of {} was not copied: {}. Run `blobcheck "
                      "protect` on the copy",
                      model.name, failure.message()));
    }
  }

  void record_arrivals() {
    if (unrecorded_.empty()) {
      return;
    }
    unrecorded_bytes_ = 0;
    lock_->release();
    try {
      repair::require_same_disk(*job_);
      record_digests(*job_, std::exchange(unrecorded_, {}));
    } catch (const Failure& failure) {
      report().errors.push_back("the digests of the copies were not recorded: " +
                                failure.message());
    } catch (const Stopped&) {
      report().errors.emplace_back(kCopyStopped);
    }
  }

  // Another list or a sidecar at the destination may still call what has arrived damaged.
  void compare_with_listing() {
    if (!report().errors.empty() || arrived_.empty()) {
      return;
    }
    const Inventory now = route_.destination.read(context_.stop);
    for (const Finding& finding : now.findings) {
      if (stores::stands_in_way_of_copy(finding) &&
          arrived_.contains(StorePath::parse_or_top(finding.path))) {
        report().errors.push_back(repair::SourceFault(now, finding).message());
      }
    }
    for (const Blob& blob : now.blobs) {
      const FileToCopy* const file = stores::find_in(arrived_, blob.path);
      if (file != nullptr && blob.plain && blob.digest != job_->target_of(*file).digest &&
          (file->blob == nullptr || file->blob->digest != blob.digest)) {
        report().errors.push_back(fmt::format("{} was copied, but {} has another digest for it",
                                              now.path_to(blob.path), blob.plain->list));
      }
    }
  }

  void add_findings_of(const stores::Store& store, const std::string& kind,
                       std::vector<Finding> findings) {
    if (!findings.empty()) {
      result_.findings.stores.push_back(
          {.path = store.root.string(),
           .kind = kind,
           .findings = std::move(findings),
           .facts = std::make_shared<const StoreFacts>(StoreFacts{
               .real_root = store.real_root, .coverage = Coverage::part, .began_ns = began_ns_})});
    }
  }

  stores::CopyRoute route_;
  const CopyRequest& request_;
  const engine::Context& context_;
  CopyResult& result_;
  const std::int64_t began_ns_ = platform::nanoseconds_since_1970();
  Inventory wanted_;
  Inventory destination_;
  CopyPlan plan_;
  std::optional<repair::CopyJob> job_;
  std::optional<repair::StoreLock> lock_;
  std::vector<const ModelToCopy*> ready_;
  std::vector<StorePath> left_behind_;
  std::map<StorePath, const FileToCopy*> arrived_;
  std::vector<const FileToCopy*> unrecorded_;
  std::uint64_t unrecorded_bytes_ = 0;
  std::vector<Finding> damage_;
  std::vector<Finding> repaired_;
};

void require_apart(const Path& source, const Path& destination) {
  if (const auto inner = StorePath::within(platform::resolved_path(source),
                                           platform::resolved_path(destination))) {
    throw BadRequest(fmt::format("the destination {} is {} the source {}", destination,
                                 inner->is_top() ? "the same as" : "inside", source));
  }
}

void require_models(const std::vector<stores::CopyRoute>& routes, const CopyRequest& request) {
  for (const std::string& name : request.models) {
    if (std::ranges::none_of(routes, [&](const stores::CopyRoute& route) {
          return verify::has_model(route.source, route.listing, name);
        })) {
      throw BadRequest(fmt::format("there is no model {} in {}", name, request.source));
    }
  }
}

void copy_stores(const CopyRequest& request, const engine::Context& context, CopyResult& result) {
  require_apart(request.source, request.destination);
  std::vector<stores::CopyRoute> routes =
      stores::find_copy_routes(request.source, request.destination, context.stop);
  require_models(routes, request);
  if (routes.size() == 1) {
    result.report.destination = routes.front().destination.root;
  }
  std::list<StoreCopy> copies;
  for (stores::CopyRoute& route : routes) {
    if (route.source.is_whole()) {
      require_apart(route.source.root, request.destination);
    }
    copies.emplace_back(std::move(route), request, context, result);
  }
  repair::RoomByMount room;
  std::uint64_t bytes = 0;
  for (StoreCopy& copy : copies) {
    copy.plan(room);
    bytes += copy.bytes_due();
  }
  repair::require_room(room);
  context.meter.begin(Activity::copying, bytes);
  for (StoreCopy& copy : copies) {
    copy.run();
    copy.add_findings();
  }
}

}  // namespace

CopyReport copy(const Runtime& runtime, const CopyRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  const auto state = std::make_shared<CallState>(runtime, supervisor,
                                                 Request{.reading = request.reading}, StoreWork());
  auto result = supervisor.run([state, asked = request] {
    CopyRequest absolute = asked;
    absolute.source = platform::absolute_path(asked.source);
    absolute.destination = platform::absolute_path(asked.destination);
    CopyResult done{{.destination = absolute.destination, .is_dry_run = asked.dry_run}};
    const Runtime::Parts& parts = state->parts;
    std::optional<state::StoreState> saved;
    if (parts.state_directory) {
      saved.emplace(*parts.state_directory, absolute.source);
    }
    try {
      copy_stores(absolute,
                  {state->settings, state->stop, *parts.pool, *parts.disk, state->rate,
                   *state->meter, saved ? &*saved : nullptr},
                  done);
    } catch (const BadRequest&) {
      throw;
    } catch (const Failure& failure) {
      done.report.errors.push_back(failure.message());
    } catch (const Stopped&) {
      done.report.errors.emplace_back(kCopyStopped);
    }
    sort_unique(done.report.damaged_sources);
    return done;
  });
  if (!result) {
    return {.destination = request.destination,
            .errors = {"the run ended while a file system had not answered; check that both drives "
                       "or mounts are working, and run it again to go on from there"}};
  }
  if (runtime.parts().state_directory && !request.dry_run) {
    if (std::string problem = record_run(runtime, supervisor, {}, result->findings);
        !problem.empty()) {
      result->report.warnings.push_back(std::move(problem));
    }
  }
  return std::move(result->report);
}

}  // namespace blobcheck::operations
