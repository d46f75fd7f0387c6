#pragma once

#include <chrono>
#include <stop_token>

// What changes how the whole process takes signals. Only a program's `main` should call these.
namespace blobcheck::platform {

// From now on, SIGINT and SIGTERM request a stop through the token, which must be polled and get no
// callback. The same signal ends the process if it comes again.
std::stop_token stop_on_interrupts();
// Lets those signals end the process again, unless one has come.
void end_on_interrupts();

// Turns a closed pipe and a file size limit from signals into errors.
void ignore_write_signals();

// Lets files be hashed through mappings, by catching the fault that a shrinking file causes. Any
// other such fault goes to the handler that was there before. Without this, files are only read.
void catch_mapping_faults();

// Ends the process with this status after that long, wherever it then hangs.
void exit_after(std::chrono::seconds delay, int status);

}  // namespace blobcheck::platform
