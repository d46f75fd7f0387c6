#include "platform/posix/accounts.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace blobcheck::platform {
namespace {

struct Account {
  std::string name;
  Path home;
  std::uint32_t group;
};

std::optional<Account> account_of(std::uint32_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  if (getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) {
    return std::nullopt;
  }
  return Account{entry.pw_name, entry.pw_dir, entry.pw_gid};
}

}  // namespace

std::uint32_t current_user() {
  return geteuid();
}

std::string user_name(std::uint32_t user) {
  const auto account = account_of(user);
  return account ? account->name : fmt::format("#{}", user);
}

std::optional<Path> home_of(std::uint32_t user) {
  const auto account = account_of(user);
  return account ? std::optional(account->home) : std::nullopt;
}

std::vector<std::uint32_t> groups_of(std::uint32_t user) {
  const auto account = account_of(user);
  if (!account) {
    return {};
  }
  int count = NGROUPS_MAX;
  std::vector<std::uint32_t> groups(NGROUPS_MAX);
  if (getgrouplist(account->name.c_str(), account->group, groups.data(), &count) < 0) {
    return {account->group};
  }
  return {groups.begin(), groups.begin() + count};
}

}  // namespace blobcheck::platform
