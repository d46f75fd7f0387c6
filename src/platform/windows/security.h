#pragma once

#include <string>

#include "platform/permission.h"
#include "platform/windows/calls.h"

// Owners and access lists.
namespace blobcheck::platform {

// What an Ownership stands for here.
struct Security {
  // It lasts as long as the process. Null if the file system keeps none, or hides it.
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  bool is_hidden = false;
  bool is_read_only = false;
};

Ownership ownership_of(const File& file, bool is_read_only);
Ownership ownership_from(const Security& security);
Security security_of(const FileInfo& file);

// Null if it is unknown.
PSID owner_of(const FileInfo& file);
std::string name_of_account(PSID account);
// Whether it belongs to someone other than this user, the administrators and Windows itself.
bool is_another_users(const FileInfo& file);

// Whether the owner of `theirs` has this access to `file`. Their groups are unknown, so it counts
// only what is granted to them or to all users, and every denial.
bool may_owner_of(const FileInfo& theirs, Access access, const FileInfo& file);

// For a file that only this user, the administrators and Windows itself may use.
PSECURITY_DESCRIPTOR owner_only_security();

}  // namespace blobcheck::platform
