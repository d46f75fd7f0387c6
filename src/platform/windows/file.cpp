#include "platform/file.h"

#include <algorithm>
#include <array>

#include "base/units.h"
#include "platform/safe_path_walk.h"
#include "platform/windows/opening.h"

// MinGW declares it only for drivers.
extern "C" NTSTATUS NTAPI NtReadFile(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine,
                                     void* context, IO_STATUS_BLOCK* outcome, void* buffer,
                                     ULONG length, LARGE_INTEGER* offset, ULONG* key);

namespace blobcheck::platform {
namespace {

// A file server may refuse more in one call.
DWORD bytes_for_one_call(std::size_t wanted) {
  return static_cast<DWORD>(std::min<std::size_t>(wanted, 32 * kMiB));
}

OVERLAPPED position_at(std::uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return position;
}

// As by `compact /exe`. To open such a file for writing would unpack it, so it holds no new bytes.
bool is_packed(const File& file) {
  constexpr DWORD kGetExternalBacking = 0x90310;  // MinGW lacks FSCTL_GET_EXTERNAL_BACKING.
  std::array<DWORD, 16> backing{};
  DWORD size = 0;
  return DeviceIoControl(handle_of(file), kGetExternalBacking, nullptr, 0, backing.data(),
                         sizeof backing, &size, nullptr) != FALSE;
}

}  // namespace

File::~File() {
  if (is_open(*this)) {
    CloseHandle(handle_of(*this));
  }
}

File File::open_to_read(const Path& path) {
  return open_path(path, {FILE_GENERIC_READ}).or_throw(Operation::open);
}

std::size_t File::read_some(std::span<std::byte> buffer, std::uint64_t offset) const {
  // ReadFile would also ask for a notice of completion, which costs Wine a call to its server.
  LARGE_INTEGER position{};
  position.QuadPart = static_cast<LONGLONG>(offset);
  IO_STATUS_BLOCK outcome{};
  const Code code = code_of_status(NtReadFile(handle_of(*this), nullptr, nullptr, nullptr, &outcome,
                                              buffer.data(), bytes_for_one_call(buffer.size()),
                                              &position, nullptr));
  if (code == ERROR_HANDLE_EOF || code == ERROR_BROKEN_PIPE) {
    return 0;
  }
  check(Operation::read, path_, code);
  return outcome.Information;
}

void File::write(std::span<const std::byte> bytes, std::uint64_t offset) const {
  while (!bytes.empty()) {
    OVERLAPPED position = position_at(offset);
    DWORD count = 0;
    check(Operation::write, path_,
          code_of_call(WriteFile(handle_of(*this), bytes.data(), bytes_for_one_call(bytes.size()),
                                 &count, &position)));
    if (count == 0) {
      throw Error(Operation::write, path_, usual_error(ErrorKind::no_space));
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::resize(std::uint64_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  check(Operation::resize, path_,
        code_of_call(
            SetFileInformationByHandle(handle_of(*this), FileEndOfFileInfo, &end, sizeof end)));
}

void File::sync() const {
  Code code = code_of_call(FlushFileBuffers(handle_of(*this)));
  if (code == ERROR_ACCESS_DENIED) {
    if (is_packed(*this)) {
      return;
    }
    // Only a writer may flush. Permission to append will do, and can overwrite nothing.
    const File writer = reopen(*this, {FILE_APPEND_DATA}).or_throw(Operation::sync);
    code = code_of_call(FlushFileBuffers(handle_of(writer)));
  }
  check(Operation::sync, path_, code);
}

// A pipe ignores the offset of a read.
std::optional<std::string> read_file_or_pipe(const Path& path, std::uint64_t limit) {
  return open_guarded(path).read_all(limit);
}

}  // namespace blobcheck::platform
