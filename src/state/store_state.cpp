#include "state/store_state.h"

#include "base/text.h"
#include "base/units.h"
#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/file.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "state/checkpoints.h"
#include "state/envelope.h"

namespace blobcheck::state {
namespace {

constexpr std::uint64_t kLargestCheckpointsFile = 4 * kMiB;
constexpr std::size_t kNameDigits = 32;
constexpr std::string_view kCursorPrefix = "turn-";

std::string name_for(std::string_view path) {
  return hash::sha256(path).hex.substr(0, kNameDigits);
}

std::string cursor_name_for(std::string_view part) {
  return std::string(kCursorPrefix) + name_for(part);
}

bool is_stamp_or_cursor_name(std::string_view name) {
  name.remove_prefix(name.starts_with(kCursorPrefix) ? kCursorPrefix.size() : 0);
  return name.size() == kNameDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

StoreState::StoreState(const Path& state_directory, const Path& store_root)
    : checkpoints_(state_directory, "checkpoints",
                   {is_digest_name, signature_of(kCheckpointsKind)}),
      stamps_(state_directory,
              StorePath("stamps") / name_for(platform::resolved_path(store_root).string()),
              {is_stamp_or_cursor_name, ""}) {}

void StoreState::note_problem(std::string problem) {
  const std::lock_guard lock(mutex_);
  if (first_problem_.empty()) {
    first_problem_ = std::move(problem);
  }
}

template <typename Work>
void StoreState::attempt(const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    note_problem(failure.message());
  }
}

template <typename Value>
std::optional<Value> StoreState::load(StateDir& dir, const std::string& name,
                                      Value (*decode)(std::string_view)) {
  std::optional<std::string> file;
  attempt([&] { file = dir.read(name); });
  if (!file) {
    return std::nullopt;
  }
  try {
    Value value = decode(*file);
    attempt([&] { dir.keep(name); });
    return value;
  } catch (const FormatError& error) {
    note_problem(fmt::format(
        "cannot use {}: {}", dir.path_to(name),
        error.flaw() == Flaw::damaged ? "it is damaged" : "another version of blobcheck wrote it"));
    attempt([&] { dir.erase(name); });
    return std::nullopt;
  }
}

std::optional<Checkpoints> StoreState::checkpoints(const Digest& digest) {
  return load(checkpoints_, digest.file_name(), decode_checkpoints);
}

void StoreState::keep_checkpoints(const Digest& digest) {
  attempt([&] { checkpoints_.keep(digest.file_name()); });
}

void StoreState::save(const Digest& digest, const Checkpoints& checkpoints) {
  attempt([&] { checkpoints_.write(digest.file_name(), encode(checkpoints)); });
}

bool StoreState::may_have_stamp(const StorePath& blob) {
  std::call_once(stamps_are_listed_, [&] {
    attempt([&] {
      const std::vector<std::string> names = stamps_.names();
      stamps_were_read_only_ = !names.empty() && !stamps_.is_writable();
      const std::lock_guard lock(mutex_);
      stamp_names_.insert(names.begin(), names.end());
    });
  });
  std::unique_lock lock(mutex_);
  if (stamp_names_.empty()) {
    return false;
  }
  lock.unlock();  // Other threads would sleep while this one hashes.
  const std::string name = name_for(blob.text());
  lock.lock();
  return stamp_names_.contains(name);
}

std::optional<Stamp> StoreState::stamp(const StorePath& blob) {
  auto found =
      may_have_stamp(blob) ? load(stamps_, name_for(blob.text()), decode_stamp) : std::nullopt;
  if (found && stamps_were_read_only_) {
    // A check that failed since could not have erased it.
    note_problem(
        fmt::format("cannot write to {}, so its stamps are not used", stamps_.path_to("")));
    return std::nullopt;
  }
  return found;
}

void StoreState::save(const StorePath& blob, const Stamp& stamp) {
  if (stamp.trouble != Trouble::none) {
    // A full disk or a power cut must not leave the old stamp vouching for this file.
    erase_stamp(blob);
  }
  std::string name = name_for(blob.text());
  attempt([&] { stamps_.write(name, encode(stamp)); });
  const std::lock_guard lock(mutex_);
  stamp_names_.insert(std::move(name));
}

bool StoreState::any_stamp_records_trouble(const std::set<std::string>* names) {
  std::vector<std::string> wanted;
  if (names != nullptr) {
    wanted.assign(names->begin(), names->end());
  } else {
    attempt([&] { wanted = stamps_.names(); });
  }
  return std::ranges::any_of(wanted, [&](const std::string& name) {
    const bool is_stamp = is_stamp_or_cursor_name(name) && !name.starts_with(kCursorPrefix);
    const auto found = is_stamp ? load(stamps_, name, decode_stamp) : std::nullopt;
    return found && found->trouble != Trouble::none;
  });
}

void StoreState::erase_stamp(const StorePath& blob) {
  attempt([&] { stamps_.erase(name_for(blob.text())); });
}

ResumeCursor StoreState::cursor(const std::string& part) {
  return load(stamps_, cursor_name_for(part), decode_cursor).value_or(ResumeCursor());
}

void StoreState::save_cursor(const std::string& part, const ResumeCursor& cursor) {
  attempt([&] { stamps_.write(cursor_name_for(part), encode(cursor)); });
}

void StoreState::clear_out_stamps() {
  attempt([&] { stamps_.clear_out(); });
}

void StoreState::clear_out_checkpoints() {
  attempt([&] { checkpoints_.clear_out(); });
}

void StoreState::close() {
  checkpoints_.close();
  stamps_.close();
}

std::string StoreState::first_problem() {
  const std::lock_guard lock(mutex_);
  return first_problem_;
}

std::optional<Checkpoints> borrowed_checkpoints(const Digest& digest,
                                                const std::optional<Path>& kept_in) {
  std::vector<Path> files;
  if (kept_in) {
    files.push_back(*kept_in / name_of_kept_checkpoints(digest));
  }
  files.push_back(platform::system_state_directory() / "blobcheck" / "checkpoints" /
                  digest.file_name());
  for (const Path& path : files) {
    try {
      if (const auto file = platform::read_if_possible(path, kLargestCheckpointsFile)) {
        return decode_checkpoints(*file);
      }
    } catch (const FormatError&) {
      continue;
    }
  }
  return std::nullopt;
}

std::optional<Path> default_state_directory() {
  if (const auto directory = platform::environment("BLOBCHECK_STATE_DIR")) {
    return *directory;
  }
  if (const auto directories = platform::environment("STATE_DIRECTORY")) {
    return std::string(split(*directories, ':').front());
  }
  const auto users = platform::user_state_directory();
  return users ? std::optional(*users / "blobcheck") : std::nullopt;
}

}  // namespace blobcheck::state
