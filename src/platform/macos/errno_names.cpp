#include <algorithm>
#include <cerrno>

#include "platform/posix/extensions.h"

namespace blobcheck::platform {

// The C library has no names. These are the codes that calls on files give.
const char* errno_name(int code) {
  struct Named {
    int code;
    const char* name;
  };
  static constexpr Named kNames[]{{EACCES, "EACCES"},
                                  {EAGAIN, "EAGAIN"},
                                  {EAUTH, "EAUTH"},
                                  {EBADF, "EBADF"},
                                  {EBUSY, "EBUSY"},
                                  {ECANCELED, "ECANCELED"},
                                  {ECONNRESET, "ECONNRESET"},
                                  {EDEADLK, "EDEADLK"},
                                  {EDEVERR, "EDEVERR"},
                                  {EDQUOT, "EDQUOT"},
                                  {EEXIST, "EEXIST"},
                                  {EFAULT, "EFAULT"},
                                  {EFBIG, "EFBIG"},
                                  {EFTYPE, "EFTYPE"},
                                  {EHOSTDOWN, "EHOSTDOWN"},
                                  {EHOSTUNREACH, "EHOSTUNREACH"},
                                  {EILSEQ, "EILSEQ"},
                                  {EINTR, "EINTR"},
                                  {EINVAL, "EINVAL"},
                                  {EIO, "EIO"},
                                  {EISDIR, "EISDIR"},
                                  {ELOOP, "ELOOP"},
                                  {EMFILE, "EMFILE"},
                                  {EMLINK, "EMLINK"},
                                  {ENAMETOOLONG, "ENAMETOOLONG"},
                                  {ENETDOWN, "ENETDOWN"},
                                  {ENFILE, "ENFILE"},
                                  {ENODEV, "ENODEV"},
                                  {ENOENT, "ENOENT"},
                                  {ENOLCK, "ENOLCK"},
                                  {ENOMEM, "ENOMEM"},
                                  {ENOSPC, "ENOSPC"},
                                  {ENOSYS, "ENOSYS"},
                                  {ENOTCONN, "ENOTCONN"},
                                  {ENOTDIR, "ENOTDIR"},
                                  {ENOTEMPTY, "ENOTEMPTY"},
                                  {ENOTSUP, "ENOTSUP"},
                                  {ENOTTY, "ENOTTY"},
                                  {ENXIO, "ENXIO"},
                                  {EOPNOTSUPP, "EOPNOTSUPP"},
                                  {EOVERFLOW, "EOVERFLOW"},
                                  {EPERM, "EPERM"},
                                  {EPIPE, "EPIPE"},
                                  {EPWROFF, "EPWROFF"},
                                  {EROFS, "EROFS"},
                                  {ESPIPE, "ESPIPE"},
                                  {ESTALE, "ESTALE"},
                                  {ETIMEDOUT, "ETIMEDOUT"},
                                  {ETXTBSY, "ETXTBSY"},
                                  {EXDEV, "EXDEV"}};
  const Named* const found = std::ranges::find(kNames, code, &Named::code);
  return found != std::end(kNames) ? found->name : nullptr;
}

}  // namespace blobcheck::platform
