#include "repair/copy/survey.h"

#include "platform/paths.h"
#include "repair/copy/source_file.h"
#include "repair/damaged_blob.h"
#include "repair/own_directories.h"
#include "verify/diagnosis.h"

namespace blobcheck::repair {
namespace {

using Other = FileToCopy::Other;

// The destination's list gives its name to other bytes than those of the source.
bool is_listed_as_another(const FileToCopy& file, const CopyTarget& target) {
  const Blob* const there = file.listed_there;
  if (there == nullptr || (file.blob != nullptr && there->digest == file.blob->digest)) {
    return false;
  }
  return there->digest != target.digest;
}

// Whether the file at the destination would decay or go with the source. Throws Refusal if it is
// the source's very entry, which cannot be replaced.
bool leans_on_source(const CopyJob& job, const FileToCopy& file) {
  const Path path = job.destination.path_to(file.to);
  const Path original = job.source.path_to(file.from);
  const auto lies_in = [](const Inventory& store, const Path& real) {
    return StorePath::within(platform::resolved_path(store.root), real).has_value();
  };
  const auto lies_in_source = [&](const Path& real) {
    return job.is_whole_directory && lies_in(job.source, real);
  };
  const Path real = platform::resolved_path(path);
  const Path entry = platform::resolved_path(path.parent_path()) / path.filename();
  const bool is_one_file = real == platform::resolved_path(original);
  if (!is_one_file && !lies_in_source(real)) {
    const auto theirs = platform::info_of(path);
    const auto ours = theirs && theirs->hard_links > 1 ? platform::info_of(original) : std::nullopt;
    return ours && theirs->is_same_file(*ours);
  }
  if (lies_in(job.destination, real) && !lies_in_source(real)) {
    return false;  // It is the source that has the symlink.
  }
  if (entry == real || lies_in_source(entry)) {
    throw Refusal(
        fmt::format("{} is the source's own file, since a symlink leads from its directory to {}",
                    path, entry.parent_path()));
  }
  return true;
}

// Gives whether the file at the destination must be read, and compared with the target's digest.
bool look_at_both_ends(const CopyJob& job, const FileToCopy& file, CopyTarget& target) {
  const Path path = job.destination.path_to(file.to);
  const auto entry = platform::link_info_of(path);
  const auto there = entry ? platform::info_if_known(path) : std::nullopt;
  // An intact blob at the destination needs no source.
  if (there && file.recorded == FileToCopy::Recorded::in_name) {
    target.digest = file.blob->digest;
    return true;
  }
  target.source = screen_source(job, file);
  target.size = target.source.size();
  if (digest_stands_for_source(file, target)) {
    target.digest = file.blob->digest;
  }
  if (there && file.other == Other::will_do && !leans_on_source(job, file)) {
    target.is_due = false;
    return false;
  }
  const bool may_be_it = there && there->size() == target.size;
  if (!target.digest && (may_be_it || file.listed_there != nullptr)) {
    read_source(job, file, target);
  }
  target.is_another_model = is_listed_as_another(file, target);
  if (there && target.digest &&
      (may_be_it || file.listed_there != nullptr || file.other == Other::is_damage)) {
    return true;
  }
  if (entry) {
    target.there = {
        .status = there ? engine::Outcome::Status::not_a_file : engine::Outcome::Status::absent,
        .info = there.value_or(*entry)};
    target.is_another_model |= file.other == Other::is_another_model;
  }
  return false;
}

void judge_what_is_there(const CopyJob& job, const FileToCopy& file, CopyTarget& target) {
  using Status = engine::Outcome::Status;
  if (target.there.status == Status::not_reached) {
    throw Stopped();
  }
  if (target.there.is_intact()) {
    target.size = target.there.info.size();
    target.is_due = leans_on_source(job, file);
    if (target.is_due) {
      target.link_to_source = platform::link_info_of(job.destination.path_to(file.to));
      target.source = screen_source(job, file);
    }
    return;
  }
  const Blob stand_in{.digest = *target.digest, .path = file.to};
  const Blob& blob = file.listed_there != nullptr ? *file.listed_there : stand_in;
  const std::optional<Finding> finding = verify::diagnose(job.destination, blob, target.there);
  if (target.there.status != Status::mismatch && finding && !calls_for_repair(*finding)) {
    throw Refusal(fmt::format("{}: {}", job.destination.path_to(file.to), finding->message));
  }
  const bool is_decayed = file.listed_there != nullptr && finding && !finding->modified &&
                          !verify::rests_on_sidecar_alone(blob);
  target.is_another_model |= file.other == Other::is_another_model && !is_decayed;
  target.source = screen_source(job, file);
  target.size = target.source.size();
}

// A probe leaves no stamp, which would be wrong for another model. But it does not confirm a
// mismatch, nor show the zeros that tell damage from an edit, so those files are judged too.
std::vector<engine::Outcome> read_from_disk(CopyJob& job, const std::vector<engine::Target>& files,
                                            Meter& meter) {
  const engine::Context& usual = job.context;
  engine::Context from_disk{usual.settings, usual.stop, usual.pool, usual.disk,
                            usual.rate,     meter,      usual.state};
  from_disk.settings.from_disk = true;
  engine::Engine prober(job.destination.root, from_disk);
  std::vector<engine::Outcome> outcomes = prober.inspect(files);
  job.direct_reads_were_refused |= prober.direct_reads_were_refused();
  from_disk.state = nullptr;
  engine::Engine judge(job.destination.root, from_disk);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (outcomes[i].status == engine::Outcome::Status::mismatch) {
      outcomes[i] = judge.inspect({{files[i].path, files[i].digest}}).front();
    }
  }
  return outcomes;
}

// An earlier run, or `cp`, may have left it in the page cache alone.
void sync_what_is_there(const CopyJob& job, const StorePath& path) {
  try {
    job.context.disk.open(job.destination.path_to(path), platform::ReadMode::cached)->sync();
  } catch (const platform::Error& error) {
    if (error.kind() == ErrorKind::device_fault || error.kind() == ErrorKind::no_space) {
      throw;
    }
  }
}

template <typename Work>
void noting_obstacle(CopyTarget& target, const Work& work) {
  try {
    work();
  } catch (const SourceFault& fault) {
    target.fault = fault.finding();
  } catch (const Failure& failure) {
    target.obstacle = failure.message();
  }
}

// Ollama's manifests and a cache's trees give sizes, which no digest protects.
void require_declared_size(const CopyJob& job, const ModelToCopy& model, const FileToCopy& file,
                           CopyTarget& target) {
  for (const Use& use : file.blob->uses) {
    const Referrer& referrer = job.source.referrers[use.referrer];
    if (referrer.model != model.name || !use.declared_size ||
        std::cmp_equal(*use.declared_size, target.size)) {
      continue;
    }
    if (target.is_due) {
      read_source(job, file, target);  // The blob may be what is wrong.
    }
    throw SourceFault(job.source,
                      {FindingKind::manifest_size,
                       referrer.path.text(),
                       fmt::format("it gives the size of {} as {} bytes, but that blob has {}",
                                   file.from, *use.declared_size, target.size),
                       {model.name}});
  }
}

Refusal name_is_taken(const CopyJob& job, const ModelToCopy& model, const StorePath& path) {
  return Refusal(fmt::format("{} {}, and was left alone. With --replace, that goes to quarantine",
                             job.destination.path_to(path),
                             model.kind == ModelToCopy::Kind::model
                                 ? "stands for another model or version"
                                 : "has other content"));
}

void survey(CopyJob& job, const std::vector<const FileToCopy*>& files, Meter& meter) {
  std::vector<const FileToCopy*> present;
  std::vector<engine::Target> to_read;
  for (const FileToCopy* const file : files) {
    if (job.stop().is_met()) {
      throw Stopped();
    }
    CopyTarget& target = job.target_of(*file);
    noting_obstacle(target, [&] {
      if (!look_at_both_ends(job, *file, target)) {
        return;
      }
      if (!job.is_dry_run) {
        sync_what_is_there(job, file->to);
      }
      present.push_back(file);
      to_read.push_back({file->to, *target.digest, engine::Target::Purpose::probe, nullptr,
                         &file->quarantine_parent});
    });
  }
  const std::vector<engine::Outcome> outcomes = read_from_disk(job, to_read, meter);
  for (std::size_t i = 0; i < present.size(); ++i) {
    CopyTarget& target = job.target_of(*present[i]);
    target.there = outcomes[i];
    noting_obstacle(target, [&] { judge_what_is_there(job, *present[i], target); });
  }
}

}  // namespace

void survey_destination(CopyJob& job) {
  std::vector<const FileToCopy*> files;
  for (const ModelToCopy& model : job.plan.models) {
    for (const FileToCopy& file : model.files) {
      if (job.targets.try_emplace(file.to).second) {
        files.push_back(&file);
      }
    }
  }
  survey(job, files, job.context.meter);
}

void survey_newcomers(CopyJob& job, const ModelToCopy& model) {
  std::vector<const FileToCopy*> files;
  for (const FileToCopy& file : model.files) {
    const CopyTarget& target = job.target_of(file);
    if (target.is_due && target.there.status == engine::Outcome::Status::absent &&
        platform::info_if_known(job.destination.path_to(file.to))) {
      files.push_back(&file);
    }
  }
  if (!files.empty()) {
    Meter own_meter;  // The progress bar is for the whole copy.
    survey(job, files, own_meter);
  }
}

void require_copyable(CopyJob& job, const ModelToCopy& model) {
  if (!model.faults.empty()) {
    throw SourceFault(job.source, model.faults.front());
  }
  for (const FileToCopy& file : model.files) {
    CopyTarget& target = job.target_of(file);
    if (target.fault) {
      throw SourceFault(job.source, *target.fault);
    }
    if (!target.obstacle.empty()) {
      throw Refusal(target.obstacle);
    }
    if (file.blob != nullptr && !file.blob->plain) {
      require_declared_size(job, model, file, target);
    }
    if (target.is_another_model && !job.replaces) {
      throw name_is_taken(job, model, file.to);
    }
  }
  if (!model.rivals.empty() && !job.replaces) {
    throw name_is_taken(job, model, model.rivals.front());
  }
}

}  // namespace blobcheck::repair
