#include "state/store_state.h"

#include <fmt/core.h>

#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "base/text.h"
#include "state/digest_name.h"
#include "state/envelope.h"

namespace blobcheck::state {
namespace {

constexpr std::size_t kNameDigits = 32;
constexpr std::string_view kTurnPrefix = "turn-";

std::string name_for(std::string_view path) {
  return hash::sha256(path).hex.substr(0, kNameDigits);
}

std::string turn_name_for(std::string_view part) {
  return std::string(kTurnPrefix) + name_for(part);
}

bool is_stamp_or_turn_name(std::string_view name) {
  name.remove_prefix(name.starts_with(kTurnPrefix) ? kTurnPrefix.size() : 0);
  return name.size() == kNameDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

StoreState::StoreState(const std::string& state_folder, const std::string& store_root)
    : checkpoints_(state_folder, {"checkpoints"}, {is_digest_name, signature_of(kCheckpointsKind)}),
      stamps_(state_folder, {"stamps", name_for(platform::resolved_path(store_root))},
              {is_stamp_or_turn_name, ""}) {}

void StoreState::note_problem(std::string problem) {
  const std::lock_guard lock(mutex_);
  if (!first_problem_) {
    first_problem_ = std::move(problem);
  }
}

template <typename Action>
void StoreState::attempt(const Action& action) {
  try {
    action();
  } catch (const platform::Error& error) {
    note_problem(error.what());
  }
}

template <typename Value>
std::optional<Value> StoreState::load(StateDir& shelf, const std::string& name,
                                      Value (*decode)(std::string_view)) {
  std::optional<std::string> file;
  attempt([&] { file = shelf.read(name); });
  try {
    return file ? std::optional(decode(*file)) : std::nullopt;
  } catch (const FormatError& error) {
    note_problem(fmt::format("cannot use {}: {}", shelf.path_to(name), error.what()));
    attempt([&] { shelf.erase(name); });
    return std::nullopt;
  }
}

std::optional<Checkpoints> StoreState::checkpoints(const Digest& digest) {
  return load(checkpoints_, digest.file_name(), decode_checkpoints);
}

void StoreState::keep_checkpoints(const Digest& digest) {
  attempt([&] { checkpoints_.has(digest.file_name()); });
}

void StoreState::save(const Digest& digest, const Checkpoints& checkpoints) {
  attempt([&] { checkpoints_.write(digest.file_name(), encode(checkpoints)); });
}

std::optional<Stamp> StoreState::stamp(const std::string& blob_path) {
  bool has_none = true;
  attempt([&] { has_none = stamps_.is_empty(); });
  auto found = has_none ? std::nullopt : load(stamps_, name_for(blob_path), decode_stamp);
  if (found && !stamps_.is_writable()) {
    // A check that failed since could not have erased it.
    note_problem(
        fmt::format("cannot write to {}, so its stamps are not used", stamps_.path_to("")));
    return std::nullopt;
  }
  return found;
}

void StoreState::save(const std::string& blob_path, const Stamp& stamp) {
  if (stamp.trouble != Trouble::none) {
    // A full disk or a power cut must not leave the old stamp vouching for this file.
    erase_stamp(blob_path);
  }
  attempt([&] { stamps_.write(name_for(blob_path), encode(stamp)); });
}

void StoreState::erase_stamp(const std::string& blob_path) {
  attempt([&] { stamps_.erase(name_for(blob_path)); });
}

ResumeCursor StoreState::turn(const std::string& part) {
  return load(stamps_, turn_name_for(part), decode_cursor).value_or(ResumeCursor{});
}

void StoreState::save(const std::string& part, const ResumeCursor& turn) {
  attempt([&] { stamps_.write(turn_name_for(part), encode(turn)); });
}

void StoreState::clear_out() {
  attempt([&] { checkpoints_.clear_out(); });
  attempt([&] { stamps_.clear_out(); });
}

std::optional<std::string> StoreState::first_problem() {
  const std::lock_guard lock(mutex_);
  return first_problem_;
}

std::optional<std::string> default_state_folder() {
  if (auto folder = platform::environment("BLOBCHECK_STATE_DIR")) {
    return folder;
  }
  if (const auto folders = platform::environment("STATE_DIRECTORY")) {
    return std::string(split(*folders, ':').front());
  }
  // The XDG specification says to ignore a relative path.
  if (const auto base = platform::environment("XDG_STATE_HOME"); base && base->starts_with('/')) {
    return join_path(*base, "blobcheck");
  }
  const auto home = platform::home_folder();
  return home ? std::optional(join_path(*home, ".local/state/blobcheck")) : std::nullopt;
}

}  // namespace blobcheck::state
