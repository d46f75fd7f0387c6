#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"

namespace blobcheck::platform {

constexpr std::uint32_t kRootUser = 0;

std::uint32_t current_user();
inline bool is_root() {
  return current_user() == kRootUser;
}

// "#1000" for a user with no name, as sudo takes it.
std::string user_name(std::uint32_t user);
std::optional<Path> home_of(std::uint32_t user);
// Empty for a user with no account.
std::vector<std::uint32_t> groups_of(std::uint32_t user);

}  // namespace blobcheck::platform
