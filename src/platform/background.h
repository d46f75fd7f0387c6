#pragma once

// For work that nobody waits for.

namespace blobcheck::platform {

// From now on this thread gets a core and the disk only when nothing else wants them, as far as the
// system can arrange that. It cannot be undone, so it is for a thread that ends with its work.
void make_thread_idle();

// False where the system does not say.
bool is_on_battery();

}  // namespace blobcheck::platform
