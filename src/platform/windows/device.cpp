#include "platform/device.h"

#include <array>

#include "platform/file_system_probe.h"
#include "platform/windows/opening.h"
#include "platform/windows/volume.h"
#include "platform/writers.h"

namespace blobcheck::platform {
namespace {

// MinGW's headers lack these.
constexpr DWORD kRemoteDevice = 0x10;                // FILE_REMOTE_DEVICE
constexpr DWORD kSupportsPosixUnlinkRename = 0x400;  // FILE_SUPPORTS_POSIX_UNLINK_RENAME

template <typename Descriptor>
Descriptor property_of(const File& volume, STORAGE_PROPERTY_ID property) {
  STORAGE_PROPERTY_QUERY question{property, PropertyStandardQuery};
  Descriptor answer{};
  DWORD size = 0;
  DeviceIoControl(handle_of(volume), IOCTL_STORAGE_QUERY_PROPERTY, &question, sizeof question,
                  &answer, sizeof answer, &size, nullptr);
  return answer;
}

bool lies_on_rotating_disk(const File& file) {
  const Opened volume = open_path(name_of_volume_under(file), {});
  if (!volume) {
    return false;
  }
  // Virtual disks claim to rotate too, and sit on a SCSI or SAS bus.
  const auto bus =
      property_of<STORAGE_DEVICE_DESCRIPTOR>(volume.file, StorageDeviceProperty).BusType;
  const auto seeks =
      property_of<DEVICE_SEEK_PENALTY_DESCRIPTOR>(volume.file, StorageDeviceSeekPenaltyProperty);
  if (seeks.Size == 0) {
    return bus == BusTypeUsb;  // Many a bridge does not say, and one reader fills that bus anyway.
  }
  return (bus == BusTypeAta || bus == BusTypeSata || bus == BusTypeUsb || bus == BusTypeRAID) &&
         seeks.IncursSeekPenalty != FALSE;
}

}  // namespace

std::wstring name_of_volume_under(const File& file) {
  const std::wstring path = text_from([&](wchar_t* room, DWORD size) {
    return GetFinalPathNameByHandleW(handle_of(file), room, size, VOLUME_NAME_GUID);
  });
  return path.substr(0, path.find(L'}') + 1);
}

Volume volume_of(const File& file) {
  Volume volume;
  IO_STATUS_BLOCK outcome{};
  if (FILE_FS_DEVICE_INFORMATION device{}; NT_SUCCESS(NtQueryVolumeInformationFile(
          handle_of(file), &outcome, &device, sizeof device, FileFsDeviceInformation))) {
    volume.is_remote = (device.Characteristics & kRemoteDevice) != 0;
  }
  DWORD flags = 0;
  std::array<wchar_t, MAX_PATH + 1> format{};
  if (!volume.is_remote &&
      GetVolumeInformationByHandleW(handle_of(file), nullptr, 0, nullptr, nullptr, &flags,
                                    format.data(), format.size()) != FALSE) {
    const std::wstring_view name = format.data();
    volume.tracks_files = name == L"NTFS" || name == L"ReFS";
    volume.has_32_bit_sizes = name.starts_with(L"FAT");
    volume.is_fat = volume.has_32_bit_sizes || name == L"exFAT";
    volume.has_posix_renames = (flags & kSupportsPosixUnlinkRename) != 0;
  }
  return volume;
}

bool can_grow_to(const File& file, std::uint64_t size) {
  return size <= UINT32_MAX || !volume_of(file).has_32_bit_sizes;
}

Device device_under(const Path& path, std::uint64_t /*device_number*/) {
  const Opened opened = open_path(path, {});
  const Volume volume = opened ? volume_of(opened.file) : Volume();
  if (volume.is_remote) {
    return {.is_remote = true};
  }
  return {.rotates = lies_on_rotating_disk(opened.file), .hides_changes = !volume.tracks_files};
}

// Windows promises correct times only once the last writer has closed the file.
bool file_hides_changes(const Path& path) {
  return writers_of(path) != Writers::none;
}

}  // namespace blobcheck::platform
