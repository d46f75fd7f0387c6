#include "fuzz/targets.h"
#include "hash/sha256.h"
#include "state/checkpoints.h"
#include "state/envelope.h"
#include "state/stamp.h"

namespace blobcheck::fuzz {
namespace {

template <typename Value>
std::optional<Value> decoded(Value (*decode)(std::string_view), std::string_view file) {
  try {
    return decode(file);
  } catch (const state::FormatError&) {
    return std::nullopt;
  }
}

// The input is a state file less its checksum, which no fuzzer could guess.
template <typename Value>
bool state_file(Value (*decode)(std::string_view), std::string_view input) {
  std::string file = std::string(input) + hash::sha256(input).hex;
  const auto value = decoded(decode, file);
  if (!value) {
    return false;
  }
  const std::string written = state::encode(*value);
  require(written.size() <= file.size(), "nothing is read that the file does not hold");
  require(state::encode(decode(written)) == written, "what is written reads back");
  file[input.size() - 1] ^= 1;
  require(!decoded(decode, file), "a flipped bit is noticed");
  require(!decoded(decode, written.substr(0, written.size() - 1)), "a lost byte is noticed");
  return true;
}

}  // namespace

bool checkpoints(std::string_view input) {
  return state_file(state::decode_checkpoints, input);
}

bool stamp(std::string_view input) {
  return state_file(state::decode_stamp, input);
}

bool turn(std::string_view input) {
  return state_file(state::decode_cursor, input);
}

}  // namespace blobcheck::fuzz
