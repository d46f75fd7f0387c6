#include "formats/gguf_types.h"

#include <algorithm>
#include <array>

namespace blobcheck::formats {
namespace {

constexpr auto kLonger = TensorType::Doubt::may_be_longer;
constexpr auto kAnyLength = TensorType::Doubt::any_length;

// 4, 5 and 36 to 38 are left out: ggml withdrew them, and Ollama and BitNet use them otherwise.
constexpr auto kTensorTypes = std::to_array<TensorType>({
    {0, 1, 4},       // F32
    {1, 1, 2},       // F16
    {2, 32, 18},     // Q4_0
    {3, 32, 20},     // Q4_1
    {6, 32, 22},     // Q5_0
    {7, 32, 24},     // Q5_1
    {8, 32, 34},     // Q8_0
    {10, 256, 84},   // Q2_K
    {11, 256, 110},  // Q3_K
    {12, 256, 144},  // Q4_K
    {13, 256, 176},  // Q5_K
    {14, 256, 210},  // Q6_K
    {24, 1, 1},      // I8
    {25, 1, 2},      // I16
    {26, 1, 4},      // I32
    {27, 1, 8},      // I64
    {28, 1, 8},      // F64
    {30, 1, 2},      // BF16
    {39, 32, 17},    // MXFP4

    // Meant for use in memory, and not of one size everywhere.
    {9, 32, 36, kLonger},     // Q8_1
    {15, 256, 292, kLonger},  // Q8_K

    // Wider types had these numbers first: the integers were at 16 and moved up as these came.
    {16, 256, 66, kLonger},   // IQ2_XXS
    {17, 256, 74, kLonger},   // IQ2_XS
    {18, 256, 98, kLonger},   // IQ3_XXS
    {19, 256, 50, kLonger},   // IQ1_S
    {20, 32, 18, kLonger},    // IQ4_NL
    {21, 256, 110, kLonger},  // IQ3_S
    {22, 256, 82, kLonger},   // IQ2_S
    {23, 256, 136, kLonger},  // IQ4_XS
    {29, 256, 56, kLonger},   // IQ1_M

    // A fork numbers its own types from the first free number, so these may have two meanings.
    {31, 32, 18, kAnyLength},   // Q4_0_4_4
    {32, 32, 18, kAnyLength},   // Q4_0_4_8
    {33, 32, 18, kAnyLength},   // Q4_0_8_8
    {34, 256, 54, kAnyLength},  // TQ1_0
    {35, 256, 66, kAnyLength},  // TQ2_0
    {40, 64, 36, kAnyLength},   // NVFP4
    {41, 128, 18, kAnyLength},  // Q1_0
    {42, 64, 18, kAnyLength},   // Q2_0
});

static_assert(std::all_of(kTensorTypes.begin(), kTensorTypes.end(),
                          [](const TensorType& type) { return type.number < kTensorTypeLimit; }));

}  // namespace

std::optional<TensorType> tensor_type(std::uint32_t number) {
  for (const TensorType& type : kTensorTypes) {
    if (type.number == number) {
      return type;
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::formats
