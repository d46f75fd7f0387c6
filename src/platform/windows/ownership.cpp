#include "platform/ownership.h"

#include "platform/windows/file_facts.h"
#include "platform/windows/security.h"

namespace blobcheck::platform {
namespace {

enum class Inheritance : std::uint8_t { as_in_source, none };

// Does nothing where the file system has no lists, or a share forbids changing them. The file then
// has what its directory passed on when it was made.
void copy_access_list(const File& file, PSECURITY_DESCRIPTOR source, Inheritance inheritance) {
  BOOL is_present = FALSE;
  BOOL is_default = FALSE;
  PACL list = nullptr;
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision = 0;
  GetSecurityDescriptorDacl(source, &is_present, &list, &is_default);
  GetSecurityDescriptorControl(source, &control, &revision);
  SECURITY_DESCRIPTOR wanted{};
  InitializeSecurityDescriptor(&wanted, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorDacl(&wanted, TRUE, list, FALSE);
  if (inheritance == Inheritance::none || (control & SE_DACL_PROTECTED) != 0) {
    wanted.Control |= SE_DACL_PROTECTED;
  }
  if ((control & SE_DACL_AUTO_INHERITED) != 0) {
    wanted.Control |= SE_DACL_AUTO_INHERITED | SE_DACL_AUTO_INHERIT_REQ;
  }
  const Opened target = reopen(file, {WRITE_DAC});
  const Code code = target ? code_of_call(SetKernelObjectSecurity(
                                 handle_of(target.file), DACL_SECURITY_INFORMATION, &wanted))
                           : target.code;
  if (code != ERROR_ACCESS_DENIED && !means_unsupported(code)) {
    check(Operation::set_mode, file.path(), code);
  }
}

// As if it had been made in that directory.
void inherit_from_directory(const File& file, PSECURITY_DESCRIPTOR directory) {
  HANDLE handle = nullptr;
  check(Operation::set_mode, file.path(),
        code_of_call(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &handle)));
  const File token = adopt(handle, {});
  GENERIC_MAPPING rights{FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE,
                         FILE_ALL_ACCESS};
  // CREATOR OWNER must become the owner that the file has: a server may not know the token's SID.
  SECURITY_DESCRIPTOR creator{};
  InitializeSecurityDescriptor(&creator, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorOwner(&creator, owner_of(file.info()), FALSE);
  constexpr ULONG kFlags = SEF_DACL_AUTO_INHERIT | SEF_AVOID_OWNER_CHECK;
  PSECURITY_DESCRIPTOR inherited = nullptr;
  check(Operation::set_mode, file.path(),
        code_of_call(CreatePrivateObjectSecurityEx(directory, &creator, &inherited, nullptr, FALSE,
                                                   kFlags, handle, &rights)));
  const std::unique_ptr<PSECURITY_DESCRIPTOR, decltype(&DestroyPrivateObjectSecurity)> owned(
      &inherited, DestroyPrivateObjectSecurity);
  copy_access_list(file, inherited, Inheritance::as_in_source);
}

}  // namespace

// The file stays this user's. On Windows it is the list that says who may use it.
void inherit_access(const File& file, const FileInfo& directory,
                    const std::optional<FileInfo>& replaced) {
  const bool replaces_file = replaced && replaced->type == FileType::regular;
  const Security old = replaces_file ? security_of(*replaced) : Security();
  if (old.descriptor != nullptr) {
    copy_access_list(file, old.descriptor, Inheritance::as_in_source);
  } else if (PSECURITY_DESCRIPTOR around = security_of(directory).descriptor) {
    inherit_from_directory(file, around);
  }
  if (old.is_read_only) {
    check(Operation::set_mode, file.path(), set_read_only(file, true));
  }
}

// A closed directory on the way keeps nobody from a file, so the original's own list decides.
void keep_as_private_as(const File& copy, const File& original) {
  const Security security = security_of(original.info());
  if (security.descriptor != nullptr || security.is_hidden) {
    copy_access_list(copy, security.is_hidden ? owner_only_security() : security.descriptor,
                     Inheritance::none);
  }
}

void keep_private_like_cp(const File& /*copy*/, const FileInfo& /*original*/,
                          const std::vector<FileInfo>& /*directories*/) {}

void keep_executable(const File& /*copy*/, const FileInfo& /*original*/) {}

// A file keeps its own access list when it is moved, and users may pass through any directory.
bool keep_private_outside(const File& /*file*/, const Path& /*origin*/,
                          const Path& /*destination*/) {
  return true;
}

bool keep_private_outside(const Directory& /*origin*/, const std::string& /*name*/,
                          const Path& /*destination*/) {
  return true;
}

bool may_copy_into(const FileInfo& directory, const FileInfo& file) {
  return !is_administrator() || !is_another_users(directory) ||
         may_owner_of(directory, Access::read, file);
}

bool may_change_on_word_of(const FileInfo& author, const FileInfo& directory) {
  const Access access = directory.type == FileType::directory ? Access::change : Access::write;
  return !is_administrator() || !is_another_users(author) ||
         may_owner_of(author, access, directory);
}

// No service that setup installs here has more rights than its user.
bool others_can_replace(const Path& /*path*/) {
  return false;
}

// Windows has no word for it that works everywhere: a user opens an elevated console instead.
std::vector<std::string> command_prefix_as_owner_of(const Path& /*path*/) {
  return {};
}

}  // namespace blobcheck::platform
