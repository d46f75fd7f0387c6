#include "platform/posix/accounts.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

namespace blobcheck::platform {
namespace {

// Linux's limit. macOS puts its own at 16, and has accounts with more.
constexpr int kMostGroups = 65536;
#ifdef __APPLE__
using GroupId = int;
#else
using GroupId = gid_t;
#endif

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
  int count = kMostGroups;
  std::vector<GroupId> groups(kMostGroups);
  if (getgrouplist(account->name.c_str(), static_cast<GroupId>(account->group), groups.data(),
                   &count) < 0) {
    return {account->group};
  }
  return {groups.begin(), groups.begin() + count};
}

}  // namespace blobcheck::platform
