#pragma once

#include "base/path.h"

namespace blobcheck::platform {

// `supplies` is laid out as /sys/class/power_supply is.
bool is_on_battery_by(const Path& supplies);

}  // namespace blobcheck::platform
