#include "repair/blob_repair.h"

#include <fmt/core.h>

#include <algorithm>

#include "hash/hasher.h"
#include "platform/error.h"
#include "platform/process.h"
#include "platform/route.h"
#include "base/text.h"
#include "repair/install.h"
#include "repair/own_folders.h"

namespace blobcheck::repair {

using Status = engine::Outcome::Status;

BlobRepair::BlobRepair(RepairSession& workshop, const Inventory& store, const Blob& blob,
               const engine::Outcome& judged, Finding& finding)
    : shop_(workshop), store_(store), blob_(blob), judged_(judged), finding_(finding) {
  if (blob.digest == hash::digest_of(blob.digest.algorithm, "")) {
    size_ = 0;
  } else if (const auto declared = Inventory::declared_size(blob); declared > 0) {
    size_ = *declared;
  }
}

// Newest first.
std::vector<std::string> BlobRepair::quarantined_copies(bool of_this_blob) const {
  std::vector<std::string> paths;
  for (auto held = shop_.quarantined.rbegin(); held != shop_.quarantined.rend(); ++held) {
    if (!held->file || (held->digest == blob_.digest) != of_this_blob) {
      continue;
    }
    const std::string path = store_.path_to(held->path());
    // A link is not followed out of quarantine: the store's owner could have planted it.
    if (held->file->type == platform::FileType::regular &&
        (of_this_blob || held->file->size() == size_)) {
      paths.push_back(path);
    }
  }
  return paths;
}

std::optional<LocalSource> BlobRepair::find_locally() {
  std::vector<std::string> own;
  if (!finding_.found_at.empty()) {
    own.push_back(store_.path_to(finding_.found_at));
  }
  if (size_ && judged_.status == Status::wrong && judged_.info.size() > *size_) {
    own.push_back(own_path());
  }
  for (const std::string& twin : blob_.manifest_aliases) {
    own.push_back(store_.path_to(twin));
  }
  for (const bool of_this_blob : {true, false}) {
    const auto copies = quarantined_copies(of_this_blob);
    own.insert(own.end(), copies.begin(), copies.end());
  }
  for (const std::string& path : store_.loose_files) {
    const auto info = platform::info_if_known(store_.path_to(path));
    if (info && info->size() == size_.value_or(judged_.info.size())) {
      own.push_back(store_.path_to(path));
    }
  }
  for (const Blob& other : store_.blobs) {
    if (other.digest == blob_.digest && &other != &blob_) {
      own.push_back(store_.path_to(other.path));
    }
  }
  return shop_.local.find(blob_, own, size_, judged_.info.size());
}

std::optional<std::string> BlobRepair::base_to_patch() const {
  const bool has_bytes = judged_.status == Status::unreadable ||
                         (judged_.status == Status::wrong && !judged_.evidence->zeros.all_zero);
  std::optional<std::string> base = has_bytes ? std::optional(own_path()) : std::nullopt;
  const auto useful_length = [&](const platform::FileInfo& file) {
    return std::min(file.size(), size_.value_or(file.size()));
  };
  std::uint64_t most = has_bytes ? useful_length(judged_.info) : 0;
  for (auto held = shop_.quarantined.rbegin(); held != shop_.quarantined.rend(); ++held) {
    const bool is_blank = held->record && held->record->kind == name_of(FindingKind::zero_filled);
    if (held->digest == blob_.digest && held->file && held->file->type == platform::FileType::regular &&
        !is_blank && useful_length(*held->file) > most) {
      most = useful_length(*held->file);
      base = store_.path_to(held->path());
    }
  }
  return base;
}

std::optional<platform::File> BlobRepair::open_base(platform::Owner receiver) {
  const auto path = base_to_patch();
  auto base = path ? shop_.local.open(*path) : std::nullopt;
  // No digest vouches for these bytes, so they could be those of any file.
  if (base && platform::is_root() && !platform::may(receiver, platform::Access::read, base->info())) {
    return std::nullopt;
  }
  return base;
}

Ranges BlobRepair::bad_segments_of(const std::string& path) {
  state::StoreState* const state = shop_.engine.context().state;
  if (state == nullptr || !state->checkpoints(blob_.digest)) {
    return {};
  }
  const engine::Outcome outcome = shop_.engine.probe(path, blob_.digest);
  return outcome.evidence ? outcome.evidence->bad_segments : Ranges();
}

std::vector<Address> BlobRepair::usable_addresses() const {
  std::vector<Address> addresses = addresses_of(store_, blob_);
  const std::string local = shop_.options.from.empty()
                                ? "nothing in the store has its bytes"
                                : "neither the store nor --from has its bytes";
  if (addresses.empty()) {
    throw SourceFailed(local + ", and nothing says where it came from");
  }
  if (shop_.options.offline) {
    throw SourceFailed(local + ", and --offline rules out " + addresses.front().shown);
  }
  return addresses;
}

bool BlobRepair::is_right(const StagedCopy& copy) {
  last_verdict_ = shop_.engine.probe(copy.path(), blob_.digest);
  if (last_verdict_.status == Status::not_reached) {
    throw Interrupted();
  }
  if (last_verdict_.status == Status::unreadable) {
    throw platform::Error("read back", copy.path(), last_verdict_.error);
  }
  if (!last_verdict_.info.is_unchanged(copy.file().info()) ||
      last_verdict_.status == Status::unstable) {
    throw Refusal(fmt::format("{} did not read back as it was written", copy.path()));
  }
  return last_verdict_.status == Status::verified;
}

Ranges BlobRepair::prepare_patch(StagedCopy& copy, std::uint64_t size) {
  if (copy.adopt(size)) {
    if (is_right(copy)) {
      return {};
    }
    return plan_patch(survey(copy.file(), size, shop_.engine), last_verdict_.evidence->bad_segments,
                      size);
  }
  const auto base = open_base(copy.folder().info().owner);
  if (!base) {
    copy.start_empty(size);
    return {{0, size}};
  }
  // A reflink would share a bad sector.
  const Survey found =
      copy.copy_from(*base, size, shop_.engine, judged_.status != Status::unreadable);
  const bool check_has_located =
      base->path() == own_path() && judged_.evidence && judged_.info.size() == size;
  return plan_patch(
      found, check_has_located ? judged_.evidence->bad_segments : bad_segments_of(copy.path()),
      size);
}

void BlobRepair::rebuild_from(const Address& address, StagedCopy& copy) {
  Download download(shop_.remote, address, shop_.engine.context(), shop_.bytes_fetched);
  const std::uint64_t size = size_ ? *size_ : download.ask_size();
  const std::uint64_t fetched_before = shop_.bytes_fetched;
  if (blob_.is_manifest && size > kMaxManifestBytes) {
    throw SourceFailed(
        fmt::format("it offers {}, past the limit for a manifest", format_size(size)));
  }
  const auto is_mended_by = [&](const Ranges& ranges) {
    copy.require_room(total_length(ranges));
    download.fetch(ranges, size,
                   [&](auto bytes, std::uint64_t offset) { copy.write_fetched(bytes, offset); });
    return is_right(copy);
  };

  const Ranges first = prepare_patch(copy, size);
  const bool was_right = first.empty() && last_verdict_.status == Status::verified;
  bool is_mended = was_right || (!first.empty() && is_mended_by(first));
  if (!is_mended && total_length(first) < size) {
    // A segment may have had other damage beside the zeros that seemed to explain it.
    const Ranges rest =
        first.empty() ? Ranges() : without(joined(last_verdict_.evidence->bad_segments), first);
    is_mended = !rest.empty() && is_mended_by(rest);
    if (!is_mended) {
      copy.start_empty(size);
      is_mended = is_mended_by({{0, size}});
    }
  }
  if (!is_mended) {
    copy.discard();
    throw SourceFailed("the bytes that it sent have the wrong digest");
  }
  how_ =
      fmt::format("fetched {} of its {} from {}", format_size(shop_.bytes_fetched - fetched_before),
                  format_size(size), address.shown);
}

void BlobRepair::rebuild_from_network(StagedCopy& copy) {
  std::vector<std::string> causes;
  for (const Address& address : usable_addresses()) {
    try {
      rebuild_from(address, copy);
      return;
    } catch (const SourceFailed& failure) {
      causes.push_back(fmt::format("{}: {}", address.shown, failure.what()));
    }
  }
  causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
  throw SourceFailed(join(causes, "; "));
}

engine::Outcome BlobRepair::mend() {
  const auto source = size_ == 0U ? std::nullopt : find_locally();
  if (!source && size_ != 0U) {
    (void)usable_addresses();  // Refuses before anything is written.
  }
  StagedCopy copy(store_, blob_);
  if (size_ == 0U) {
    copy.start_empty(0);
    how_ = "written anew, since it is the empty file";
  } else if (source) {
    copy.copy_from(platform::open_guarded(source->path), source->length, shop_.engine, true);
    how_ =
        source->path == own_path() ? "cut back to its right length" : "copied from " + source->path;
  } else {
    rebuild_from_network(copy);
  }
  if (last_verdict_.status != Status::verified && !is_right(copy)) {
    throw Refusal("its new copy did not read back as it was written");
  }
  finding_.action = how_;
  install(store_, blob_, copy, judged_, finding_);
  return last_verdict_;
}

void BlobRepair::tell_plan() {
  if (size_ == 0U) {
    finding_.action = "would write it anew, since it is the empty file";
    return;
  }
  if (const auto source = find_locally()) {
    finding_.action = source->path == own_path() ? "would cut a copy back to its right length"
                                                 : "would copy it from " + source->path;
    return;
  }
  const std::string from = usable_addresses().front().shown;
  const auto home =
      platform::info_of(store_.path_to(parent_near(store_, blob_.quarantine_parent, blob_.path)));
  const auto base = open_base(home.value_or(platform::FileInfo()).owner);
  Ranges plan;
  if (base && size_) {
    plan = plan_patch(survey(*base, *size_, shop_.engine), bad_segments_of(base->path()), *size_);
  }
  const std::string whole = size_ ? "its " + format_size(*size_) : "it";
  finding_.action =
      plan.empty() || total_length(plan) == size_
          ? fmt::format("would fetch all of {} from {}", whole, from)
          : fmt::format("would fetch {} of {} from {}, and all of it if that is not enough",
                        format_size(total_length(plan)), whole, from);
}

}  // namespace blobcheck::repair
