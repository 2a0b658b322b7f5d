// The inputs of one case, and a plain GEMM in double precision to judge its outputs by.
#pragma once

#include <map>
#include <random>

#include "emulator/state/memory.h"
#include "gemm/runtime/problem.h"

namespace kw::gemm {

class Reference {
 public:
  // Adds the problem's inputs and outputs to `memory`, with `suffix` after their names. The same
  // problem always gets the same values.
  Reference(const GemmProblem& problem, std::string suffix, emulator::Memory& memory);

  // The first thing that is wrong in or around the outputs.
  std::optional<std::string> Complaint(const emulator::Memory& memory) const;

 private:
  struct Input {
    const char* name;
    Type stored;
    Type multiplied_as;  // Its values are exact in this too.
    int64_t rows = 1;
    int64_t columns = 1;
    int64_t batch = 1;
    Strides strides;
    bool is_scale = false;
  };

  // For one element of D.
  struct Expected {
    double before_activation = 0;
    double value = 0;
    double tolerance = 0;  // Before rounding to the output's type.
  };

  void AddInput(const Input& input, std::mt19937_64& random, emulator::Memory& memory);
  void AddOutput(const char* name, Type type, Strides strides, emulator::Memory& memory) const;

  // Element `i` of a vector, or a scalar for any `i`. 1 if the problem has no such input.
  double Factor(const char* name, int64_t i) const;
  std::vector<Expected> Compute() const;

  // Judges the `bytes` of an output by `member` of what is expected.
  std::optional<std::string> Compare(const char* name, Type type, Strides strides,
                                     const std::vector<Expected>& expected,
                                     double Expected::* member, std::string_view bytes) const;

  const GemmProblem& problem_;
  std::string suffix_;
  std::map<std::string, std::vector<double>, std::less<>> values_;  // With no padding.
};

}  // namespace kw::gemm
