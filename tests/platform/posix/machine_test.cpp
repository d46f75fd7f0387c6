#include "platform/linux/machine_id.h"

#include "platform/linux/power_supplies.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("a machine has an id only if the file holds 32 hex digits that are not all zero") {
  const test::Scratch scratch;
  const std::string id = "0123456789abcdef0123456789abcdef";
  const auto id_in = [&](const std::string& text) {
    scratch.write("id", text);
    return platform::machine_id_in(scratch.path("id"));
  };
  CHECK(id_in(id + '\n').value_or("") == id);
  for (const std::string& text :
       Texts{"", "uninitialized\n", std::string(32, '0'), std::string(32, 'x'), id + id + id}) {
    CHECK_FALSE(id_in(text).has_value());
  }
  CHECK_FALSE(platform::machine_id_in(scratch.path("absent")).has_value());
}

TEST_CASE("a machine is on battery only if its own battery discharges and no charger is online") {
  const test::Scratch scratch;
  const auto is_on_battery = [&] { return platform::is_on_battery_by(scratch.path("supplies")); };
  CHECK_FALSE(is_on_battery());
  scratch.write("supplies/mouse/type", "Battery\n");
  scratch.write("supplies/mouse/scope", "Device\n");
  scratch.write("supplies/mouse/status", "Discharging\n");
  scratch.write("supplies/BAT0/type", "Battery\n");
  scratch.write("supplies/BAT0/status", "Full\n");
  scratch.write("supplies/AC/type", "Mains\n");
  scratch.write("supplies/AC/online", "0\n");
  CHECK_FALSE(is_on_battery());
  scratch.write("supplies/BAT0/status", "Discharging\n");
  CHECK(is_on_battery());
  scratch.write("supplies/AC/online", "1\n");
  CHECK_FALSE(is_on_battery());
}

}  // namespace
}  // namespace blobcheck
