#include "platform/machine.h"

#include <array>

#include "base/text.h"
#include "platform/windows/calls.h"

namespace blobcheck::platform {

std::optional<std::string> machine_id() {
  std::array<wchar_t, 64> id{};
  DWORD bytes = sizeof id;
  if (RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Microsoft\Cryptography)", L"MachineGuid",
                   RRF_RT_REG_SZ, nullptr, id.data(), &bytes) != ERROR_SUCCESS ||
      id[0] == L'\0') {
    return std::nullopt;
  }
  return lower_case(narrow(id.data()));
}

}  // namespace blobcheck::platform
