#include "platform/mapping.h"

#include <sys/mman.h>

#include <algorithm>

#include "platform/posix/calls.h"
#include "platform/posix/child_process.h"
#include "platform/signals.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("a mapping shows the file's bytes, and once the file shrinks is lost and kills nobody") {
  constexpr std::size_t kBytes = 256 << 10;
  const test::Scratch directory;
  directory.write("blob", std::string(kBytes, 'x'));
  catch_mapping_faults();
  const auto mapping = Mapping::of(File::open_to_read(directory.path("blob")), {0, kBytes});
  if (!mapping) {
    WARN_MESSAGE(false, "NOT RUN: this kernel or $TMPDIR's file system gives no mappings");
    return;
  }
  const auto count_of = [&](char letter) {
    return std::count(mapping->bytes().begin(), mapping->bytes().end(),
                      static_cast<std::byte>(letter));
  };
  CHECK(count_of('x') == kBytes);
  CHECK_FALSE(mapping->was_lost());

  directory.write("blob", "");
  CHECK(count_of('\0') == kBytes);
  CHECK(mapping->was_lost());
}

TEST_CASE("nothing is mapped unless faults are caught") {
  const test::Scratch directory;
  directory.write("blob", "x");
  const File file = File::open_to_read(directory.path("blob"));
  CHECK(test::fate_of([&] { return Mapping::of(file, {0, 1}) ? 1 : 0; }) == 0);
}

// How a process ends that had this action for SIGBUS, and then faults in a mapping of its own.
int fate_of_foreign_fault(const struct sigaction& earlier) {
  const test::Scratch directory;
  directory.write("empty", "");
  const File file = File::open_to_read(directory.path("empty"));
  return test::fate_of([&] {
    sigaction(SIGBUS, &earlier, nullptr);
    catch_mapping_faults();
    catch_mapping_faults();
    void* const page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, descriptor_of(file), 0);
    return int{*static_cast<volatile char*>(page)};
  });
}

TEST_CASE("a fault in a foreign mapping goes to the earlier handler, of either form") {
  struct sigaction earlier {};
  earlier.sa_handler = [](int /*number*/) { _exit(41); };
  CHECK(fate_of_foreign_fault(earlier) == 41);
  earlier.sa_flags = SA_SIGINFO;
  earlier.sa_sigaction = [](int /*number*/, siginfo_t* info, void* /*context*/) {
    _exit(info->si_code == BUS_ADRERR ? 42 : 1);
  };
  CHECK(fate_of_foreign_fault(earlier) == 42);
}

TEST_CASE("with no earlier handler, a foreign SIGBUS still kills") {
  for (const auto disposition : {SIG_DFL, SIG_IGN}) {
    struct sigaction earlier {};
    earlier.sa_handler = disposition;
    CHECK(fate_of_foreign_fault(earlier) == -SIGBUS);
  }
  CHECK(test::fate_of([] {
          catch_mapping_faults();
          return std::raise(SIGBUS);
        }) == -SIGBUS);
}

}  // namespace
}  // namespace blobcheck::platform
