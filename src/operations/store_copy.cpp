#include "operations/store_copy.h"

#include <algorithm>

#include "domain/history.h"
#include "platform/file_system_probe.h"
#include "platform/safe_path_walk.h"
#include "repair/copy/arrival.h"
#include "repair/copy/carried_protection.h"
#include "repair/copy/survey.h"
#include "repair/copy/transfer.h"

namespace blobcheck::operations {
namespace {

using CopyFate = CopiedModel::Fate;

// What a failing disk hides there may be another model of the same name.
void require_readable(const Inventory& destination) {
  for (const Finding& finding : destination.findings) {
    if (finding.kind == FindingKind::unreadable && !finding.has_error(ErrorKind::denied) &&
        platform::info_of(destination.root)) {
      throw Failure(repair::SourceFault(destination, finding).message());
    }
  }
}

}  // namespace

StoreCopy::StoreCopy(stores::CopyRoute route, const CopyRequest& request,
                     const engine::Context& context, CopyResult& result)
    : route_(std::move(route)), request_(request), context_(context), result_(result) {
  verify::narrow(stores::Store{.rules = route_.source.rules}, route_.listing,
                 {.ignores_absent = request.ignores_absent});
  wanted_ = route_.listing;
  verify::narrow(route_.source, wanted_, {.models = request.models});
}

void StoreCopy::plan(repair::RoomByMount& room) {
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
  ends.part = route_.part;
  ends.other_roots = route_.other_roots;
  plan_ = route_.plan(ends);
  std::ranges::copy(plan_.notes, std::back_inserter(report().notes));
  std::ranges::copy(plan_.errors, std::back_inserter(report().errors));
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
  job_->is_whole_directory = route_.is_whole_directory;
  repair::survey_destination(*job_);
  repair::apply_limits(*job_);
  for (const ModelToCopy& model : plan_.models) {
    if (attempt(model, [&] { repair::require_copyable(*job_, model); })) {
      ready_.push_back(&model);
    }
  }
  repair::add_room_needed(*job_, ready_, room);
}

std::uint64_t StoreCopy::bytes_due() const {
  std::uint64_t bytes = 0;
  std::set<StorePath> counted;
  for (const ModelToCopy* const model : ready_) {
    bytes += bytes_due(*model, counted);
  }
  return bytes;
}

void StoreCopy::run() {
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
    if (model->kind == ModelToCopy::Kind::list_of_contents && lacks_files_beside(*model)) {
      continue;
    }
    if (!request_.dry_run && !attempt(*model, [&] { begin_one(*model); })) {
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
    lock_->release();
    compare_with_listing();
  }
  if (job_->direct_reads_were_refused) {
    report().warnings.push_back(
        fmt::format("the file system of {} may have answered the read-back from a cache. To be "
                    "sure, mount it again and run `blobcheck` on it",
                    destination_.root));
  }
}

void StoreCopy::add_findings() {
  add_findings_of(route_.source, route_.listing.kind, std::move(damage_));
  add_findings_of(route_.destination, destination_.kind, std::move(repaired_));
}

std::uint64_t StoreCopy::bytes_due(const ModelToCopy& model, std::set<StorePath>& counted) const {
  std::uint64_t bytes = 0;
  for (const FileToCopy& file : model.files) {
    const repair::CopyTarget& target = job_->targets.at(file.to);
    bytes +=
        target.is_due && !file.symlink_target && counted.insert(file.to).second ? target.size : 0;
  }
  return bytes;
}

CopyFate StoreCopy::fate_of(const ModelToCopy& model) const {
  CopyFate fate = model.rivals.empty() ? CopyFate::was_there : CopyFate::copied;
  for (const FileToCopy& file : model.files) {
    const repair::CopyTarget& target = job_->targets.at(file.to);
    const bool is_absent = target.there.status == engine::Outcome::Status::absent;
    if (target.is_another_model || (target.is_due && (is_absent || target.link_to_source))) {
      return CopyFate::copied;
    }
    fate = target.is_due ? CopyFate::repaired : fate;
  }
  return fate;
}

bool StoreCopy::lacks_files_beside(const ModelToCopy& list) const {
  const StorePath directory = list.files.front().to.parent();
  return std::ranges::any_of(
      left_behind_, [&](const StorePath& path) { return path.within(directory).has_value(); });
}

void StoreCopy::add_to_report(const ModelToCopy& model, CopyFate fate, std::uint64_t bytes,
                              std::string why_not) {
  const auto below = StorePath::within(request_.destination, destination_.root);
  const bool is_nested = destination_.kind == "files" && below && !below->is_top();
  std::string name = model.name;
  if (is_nested) {
    name = model.is_whole_directory ? below->text() : below->text() + '/' + name;
  }
  report().models.push_back(
      {std::move(name), model.kind == ModelToCopy::Kind::model, fate, bytes, std::move(why_not)});
}

template <typename Work>
bool StoreCopy::attempt(const ModelToCopy& model, const Work& work) {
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

void StoreCopy::begin_one(const ModelToCopy& model) {
  if (context_.stop.is_met()) {
    throw Stopped();
  }
  repair::require_same_disk(*job_);
  lock_->take();  // For the rest of the run, or a watch could take it between two models.
  repair::survey_newcomers(*job_, model);
  repair::require_copyable(*job_, model);  // An earlier model may have had the same blob.
}

void StoreCopy::copy_one(const ModelToCopy& model, std::uint64_t bytes) {
  // Each sealing rewrites the whole list, so small files wait for one another.
  constexpr std::uint64_t kBytesBetweenSealings = 64 * kMiB;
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
  if (has_replaced || unrecorded_bytes_ >= kBytesBetweenSealings || destination_.kind != "files") {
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

void StoreCopy::record_arrivals() {
  if (unrecorded_.empty()) {
    return;
  }
  unrecorded_bytes_ = 0;
  try {
    repair::require_same_disk(*job_);
    record_digests(*job_, std::exchange(unrecorded_, {}));
  } catch (const Failure& failure) {
    report().errors.push_back("the digests of the copies were not recorded: " + failure.message());
  } catch (const Stopped&) {
    report().errors.emplace_back(kCopyStopped);
  }
}

// Another list or a sidecar at the destination may still call what has arrived damaged.
void StoreCopy::compare_with_listing() {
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

void StoreCopy::add_findings_of(const stores::Store& store, const std::string& kind,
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

}  // namespace blobcheck::operations
