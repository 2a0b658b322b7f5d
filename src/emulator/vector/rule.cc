#include "emulator/vector/rule.h"

#include "support/text.h"

namespace kw::emulator {

void RuleTable::Add(std::span<const Rule> rows) {
  for (const Rule& row : rows) {
    for (const std::string_view mnemonic : Split(row.mnemonics, ' ')) rows_.emplace(mnemonic, &row);
  }
}

const Rule* RuleTable::Find(std::string_view mnemonic, int generation) const {
  const auto [first, end] = rows_.equal_range(mnemonic);
  for (auto entry = first; entry != end; ++entry) {
    const RuleTraits& traits = entry->second->traits;
    if (generation >= traits.first_generation && generation <= traits.last_generation)
      return entry->second;
  }
  return nullptr;
}

const Rule* FindRule(std::string_view mnemonic, int generation) {
  static const RuleTable kTable = [] {
    RuleTable table;
    AddIntegerRules(table);
    AddBitRules(table);
    AddFloatRules(table);
    return table;
  }();
  if (mnemonic.starts_with("v_cmp")) return FindComparisonRule(mnemonic);
  return kTable.Find(mnemonic, generation);
}

}  // namespace kw::emulator
