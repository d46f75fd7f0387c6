#pragma once

#include <string>
#include <string_view>

#include "domain/quarantine.h"

namespace blobcheck::repair {

constexpr const char* kDamagedRecord = "its record is damaged";

std::string encode(const QuarantineRecord& record);
// Throws Refusal, with the cause.
QuarantineRecord decode_record(std::string_view file);

}  // namespace blobcheck::repair
