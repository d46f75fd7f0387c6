#include "platform/windows/security.h"

#include <sddl.h>

#include <array>
#include <bit>
#include <mutex>
#include <set>
#include <vector>

#include "platform/ownership.h"

namespace blobcheck::platform {
namespace {

// The pointer is split, since an Ownership is three words.
struct PackedSecurity {
  std::array<std::uint32_t, 2> descriptor;
  std::uint16_t is_hidden;
  std::uint16_t is_read_only;
};

// A volume has few different descriptors, so each is kept once, and never freed.
PSECURITY_DESCRIPTOR kept(std::string descriptor) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  return const_cast<char*>(known->insert(std::move(descriptor)).first->data());
}

template <typename Facts>
Facts facts_of_own_token(TOKEN_INFORMATION_CLASS kind, void* room, DWORD size) {
  HANDLE handle = nullptr;
  check(Operation::examine, {},
        code_of_call(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &handle)));
  const File token = adopt(handle, {});
  check(Operation::examine, {}, code_of_call(GetTokenInformation(handle, kind, room, size, &size)));
  return *static_cast<Facts*>(room);
}

PSID this_user() {
  alignas(TOKEN_USER) static std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> room;
  static const auto kUser = facts_of_own_token<TOKEN_USER>(TokenUser, room.data(), room.size());
  return kUser.User.Sid;
}

// As in "S-1-5-18".
std::string text_of_account(PSID account) {
  wchar_t* text = nullptr;
  if (ConvertSidToStringSidW(account, &text) == FALSE) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<void, decltype(&LocalFree)> owned(text, LocalFree);
  return narrow(text);
}

bool is_well_known(PSID account, WELL_KNOWN_SID_TYPE type) {
  return IsWellKnownSid(account, type) != FALSE;
}

bool stands_for_all_users(PSID account) {
  return is_well_known(account, WinWorldSid) || is_well_known(account, WinAuthenticatedUserSid) ||
         is_well_known(account, WinBuiltinUsersSid);
}

ACCESS_MASK rights_for(Access access) {
  switch (access) {
    case Access::enter:
      return 0;  // Windows lets every user pass through any directory.
    case Access::read:
      return FILE_READ_DATA;
    case Access::write:
      return FILE_WRITE_DATA;
    case Access::change:
      return FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | DELETE;
  }
  return FILE_ALL_ACCESS;
}

bool list_grants(PACL list, PSID account, ACCESS_MASK wanted) {
  void* found = nullptr;
  for (DWORD i = 0; wanted != 0 && GetAce(list, i, &found) != FALSE; ++i) {
    auto* const entry = static_cast<ACCESS_ALLOWED_ACE*>(found);
    if ((entry->Header.AceFlags & INHERIT_ONLY_ACE) != 0 || (entry->Mask & wanted) == 0) {
      continue;
    }
    if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE) {
      return false;
    }
    if (EqualSid(&entry->SidStart, account) != FALSE || stands_for_all_users(&entry->SidStart)) {
      wanted &= ~entry->Mask;
    }
  }
  return wanted == 0;
}

}  // namespace

Ownership ownership_from(const Security& security) {
  return std::bit_cast<Ownership>(
      PackedSecurity{std::bit_cast<std::array<std::uint32_t, 2>>(security.descriptor),
                     security.is_hidden, security.is_read_only});
}

Security security_of(const FileInfo& file) {
  const auto packed = std::bit_cast<PackedSecurity>(file.ownership);
  return {std::bit_cast<PSECURITY_DESCRIPTOR>(packed.descriptor), packed.is_hidden != 0,
          packed.is_read_only != 0};
}

Ownership ownership_of(const File& file, bool is_read_only) {
  std::string bytes;
  DWORD size = 512;
  Code code = ERROR_INSUFFICIENT_BUFFER;
  while (code == ERROR_INSUFFICIENT_BUFFER && size > bytes.size()) {
    bytes.resize(size);
    code = code_of_call(GetKernelObjectSecurity(
        handle_of(file), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, bytes.data(), size,
        &size));
  }
  if (code != ERROR_SUCCESS) {
    return ownership_from({nullptr, !means_unsupported(code), is_read_only});
  }
  return ownership_from({kept(std::move(bytes)), false, is_read_only});
}

PSID owner_of(const FileInfo& file) {
  PSID owner = nullptr;
  if (BOOL is_default = FALSE; security_of(file).descriptor != nullptr) {
    GetSecurityDescriptorOwner(security_of(file).descriptor, &owner, &is_default);
  }
  return owner;
}

std::string name_of_account(PSID account) {
  if (account == nullptr) {
    return "an unknown user";
  }
  std::array<wchar_t, 257> name{};
  std::array<wchar_t, 257> domain{};
  DWORD name_size = name.size();
  DWORD domain_size = domain.size();
  SID_NAME_USE use{};
  const bool is_known = LookupAccountSidW(nullptr, account, name.data(), &name_size, domain.data(),
                                          &domain_size, &use) != FALSE;
  return is_known ? narrow(name.data()) : text_of_account(account);
}

bool is_another_users(const FileInfo& file) {
  PSID owner = owner_of(file);
  if (owner == nullptr) {
    return security_of(file).is_hidden;
  }
  // FAT gives everything to everyone.
  return EqualSid(owner, this_user()) == FALSE && !is_well_known(owner, WinWorldSid) &&
         !is_well_known(owner, WinBuiltinAdministratorsSid) &&
         !is_well_known(owner, WinLocalSystemSid);
}

bool may_owner_of(const FileInfo& theirs, Access access, const FileInfo& file) {
  PSID account = owner_of(theirs);
  const Security security = security_of(file);
  if (account == nullptr || security.is_hidden) {
    return false;
  }
  if (PSID owner = owner_of(file); owner != nullptr && EqualSid(owner, account) != FALSE) {
    return true;  // An owner can change the list.
  }
  PACL list = nullptr;
  if (BOOL is_present = FALSE, is_default = FALSE; security.descriptor != nullptr) {
    GetSecurityDescriptorDacl(security.descriptor, &is_present, &list, &is_default);
  }
  return list == nullptr || list_grants(list, account, rights_for(access));
}

PSECURITY_DESCRIPTOR owner_only_security() {
  static PSECURITY_DESCRIPTOR only = [] {
    // A server outside a domain does not know this user's SID, but honours Owner Rights (OW).
    const std::wstring rules = widen(fmt::format(
        "D:P(A;;FA;;;{})(A;;FA;;;OW)(A;;FA;;;BA)(A;;FA;;;SY)", text_of_account(this_user())));
    PSECURITY_DESCRIPTOR made = nullptr;
    check(Operation::set_mode, {},
          code_of_call(ConvertStringSecurityDescriptorToSecurityDescriptorW(
              rules.c_str(), SDDL_REVISION_1, &made, nullptr)));
    return made;
  }();
  return only;
}

bool is_administrator() {
  static const bool kIsElevated = [] {
    TOKEN_ELEVATION room{};
    return facts_of_own_token<TOKEN_ELEVATION>(TokenElevation, &room, sizeof room)
               .TokenIsElevated != 0;
  }();
  return kIsElevated;
}

}  // namespace blobcheck::platform
