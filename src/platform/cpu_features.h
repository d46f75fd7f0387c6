#pragma once

// What only the operating system knows of the CPU. On x86, a program asks the CPU itself.
namespace blobcheck::platform {

bool has_arm_sha2();

}  // namespace blobcheck::platform
