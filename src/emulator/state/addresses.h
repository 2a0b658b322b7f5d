// Where things lie among a kernel's 64-bit addresses.
#pragma once

#include <cstdint>

namespace kw::emulator {

// The code object, as the loader lays it out.
inline constexpr uint64_t kCodeBase = uint64_t{0x4000} << 32;

// Nothing lies here. It is what a kernel gets for the runtime's services, such as printf and
// malloc, so that their use is known for what it is and not taken for a stray pointer.
inline constexpr uint64_t kRuntimeServicesBase = uint64_t{0x4100} << 32;

// The base in the buffer resource through which gfx90a reaches scratch.
inline constexpr uint64_t kScratchResourceBase = uint64_t{0x4200} << 32;

// No buffer lies from kCodeBase to here.
inline constexpr uint64_t kEndOfOwnRegions = uint64_t{0x4201} << 32;

// The flat addresses that lead to LDS and to scratch. Each aperture spans 4 GiB.
inline constexpr uint64_t kSharedAperture = uint64_t{1} << 48;
inline constexpr uint64_t kPrivateAperture = uint64_t{2} << 48;

constexpr bool IsInRegion(uint64_t address, uint64_t base) { return address >> 32 == base >> 32; }

}  // namespace kw::emulator
