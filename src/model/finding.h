#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/field.h"

namespace kw {

enum class Severity : uint8_t { kError, kWarning, kNote };
template <>
inline constexpr auto kEnumNames<Severity> = Names("error", "warning", "note");
template <>
inline constexpr bool kEnumIsRanked<Severity> = true;

struct Finding {
  std::string id;
  Severity severity = Severity::kNote;
  std::string message;
  Value evidence;  // An object with the numbers behind the message.
  std::string suggestion;

  static RecordFields<Finding> Fields();
};

// Keeps `findings` with the most severe first.
void AddFinding(std::vector<Finding>& findings, Finding finding);

std::vector<std::string> FindingIds(std::span<const Finding> findings,
                                    std::span<const Finding> more = {});

// Words for `corpus search`, where the manuals say more than a finding can. Otherwise empty.
std::string_view SearchWordsFor(std::string_view finding_id);

}  // namespace kw
