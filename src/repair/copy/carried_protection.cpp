#include "repair/copy/carried_protection.h"

#include "hash/hasher.h"
#include "platform/safe_path_walk.h"
#include "repair/damage_scan.h"
#include "repair/protection/layout.h"
#include "repair/protection/protection_directories.h"
#include "repair/sources/parity.h"

namespace blobcheck::repair {
namespace {

bool lacks(const CopyJob& job, const FileToCopy& file, const std::string& name) {
  return platform::is_absent(job.destination.path_to(protection_in(file.quarantine_parent) / name));
}

std::optional<Path> protection_to_carry(const CopyJob& job, const FileToCopy& file) {
  if (file.blob == nullptr) {
    return std::nullopt;
  }
  for (const Path& directory : protection_directories_of(job.source, *file.blob)) {
    for (const std::string& name :
         {name_of_copy(file.blob->digest), name_of_parity(file.blob->digest)}) {
      if (platform::is_regular_file(directory / name) && lacks(job, file, name)) {
        return directory / name;
      }
    }
  }
  return std::nullopt;
}

class ProtectionCarrier {
 public:
  explicit ProtectionCarrier(CopyJob& job)
      : job_(job),
        directories_(job.destination, job.destination.root, std::nullopt, job.stop(),
                     job.lock_share) {}

  void carry_for(const FileToCopy& file) {
    if (const auto path = protection_to_carry(job_, file)) {
      carry_file(file, *path);
    }
    if (const auto& digest = job_.target_of(file).digest; digest && !file.symlink_target) {
      carry_checkpoints(file, *digest);
    }
    const std::string name = name_of_manifest_copy(file.to);
    if (file.metadata != nullptr && has_protection(job_.source, file.from) &&
        (lacks(job_, file, name) || job_.target_of(file).is_another_model)) {
      const auto bytes =
          platform::read_if_possible(job_.destination.path_to(file.to), kMaxManifestBytes);
      if (bytes) {
        publish_bytes(file, name, encode_manifest_copy(file.to, *bytes));
      }
    }
  }

  void finish() { directories_.sync(); }

 private:
  // It gets the owner of the file that it protects.
  void publish(const FileToCopy& file, const std::string& name,
               const std::function<void(const platform::File&)>& fill) {
    directories_.publish(file.quarantine_parent, name,
                         platform::open_guarded(job_.destination.path_to(file.to)), fill);
  }

  void publish_bytes(const FileToCopy& file, const std::string& name, const std::string& bytes) {
    publish(file, name,
            [&](const platform::File& copy) { copy.write(std::as_bytes(std::span(bytes)), 0); });
  }

  void carry_file(const FileToCopy& file, const Path& path) {
    const std::string name = path.filename().string();
    const Digest& digest = file.blob->digest;
    const platform::File kept = platform::open_guarded(path);
    publish(file, name, [&](const platform::File& copy) {
      Meter own_meter;
      engine::Engine engine(job_.source.root,
                            {job_.context.settings, job_.stop(), job_.context.pool,
                             job_.context.disk, job_.context.rate, own_meter});
      scan_for_damage(kept, kept.info().size(), engine,
                      [&](auto bytes, std::uint64_t offset) { copy.write(bytes, offset); });
      if (!is_intact(copy, digest, name == name_of_parity(digest))) {
        throw Refusal(fmt::format("{} is damaged", path));
      }
    });
  }

  [[nodiscard]] bool is_intact(const platform::File& kept, const Digest& digest,
                               bool is_parity) const {
    if (!is_parity) {
      return hash::digest_of(digest.algorithm, kept.read_all(kMaxManifestBytes).value_or("")) ==
             digest;
    }
    const auto parity = open_parity(platform::open_guarded(kept.path()), digest);
    return parity && parity->is_intact(job_.context.threads());
  }

  void carry_checkpoints(const FileToCopy& file, const Digest& digest) {
    const std::string name = state::name_of_kept_checkpoints(digest);
    if (job_.target_of(file).size <= job_.context.settings.stride || !lacks(job_, file, name)) {
      return;
    }
    state::StoreState* const state = job_.context.state;
    auto checkpoints = state != nullptr ? state->checkpoints(digest) : std::nullopt;
    if (!checkpoints && file.blob != nullptr) {
      checkpoints = state::borrowed_checkpoints(
          digest, job_.source.path_to(protection_in(file.blob->quarantine_parent)));
    }
    if (checkpoints) {
      publish_bytes(file, name, state::encode(*checkpoints));
    }
  }

  CopyJob& job_;
  ProtectionDirectories directories_;
};

}  // namespace

std::uint64_t size_of_carried_protection(CopyJob& job, const FileToCopy& file) {
  const auto path = protection_to_carry(job, file);
  return path ? platform::info_if_known(*path).value_or(platform::FileInfo()).size() : 0;
}

void carry_protection(CopyJob& job, const ModelToCopy& model) {
  ProtectionCarrier carrier(job);
  std::exception_ptr first_failure;
  for (const FileToCopy& file : model.files) {
    try {
      carrier.carry_for(file);
    } catch (const Failure&) {
      first_failure = first_failure ? first_failure : std::current_exception();
    }
  }
  carrier.finish();
  if (first_failure) {
    std::rethrow_exception(first_failure);
  }
}

}  // namespace blobcheck::repair
